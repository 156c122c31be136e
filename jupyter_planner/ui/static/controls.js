import { button, element, setChildren, setName, setText } from "./dom.js";
import { Field } from "./field.js";
import { QueuedNotes } from "./notes.js";

const UNSENT_FEEDBACK =
  "Your feedback has not been sent. Press Revise to send it, or clear it to approve this plan.";

/** The buttons that apply now, and the box for saying something to the agent. */
export class Controls {
  #buttons = element("div", "buttons");
  #box = element("div", "buttons say");
  #copy = element("div", "to-copy");
  #sending = false;
  node = element("div", "controls");
  notes = new QueuedNotes();
  /** Stop was clicked, but a kernel that is running code has not heard it yet. */
  stopSent = false;

  /** @param {import("./view.js").View} view */
  constructor(view) {
    this.view = view;
    this.approve = button("Approve", () => this.#approve({}), "primary");
    this.stepwise = button("Approve step by step", () => this.#approve({ step_by_step: true }));
    this.resume = button("Resume", () => this.#resume(), "primary");
    this.reject = button("Reject", () => this.#withWords((reason) => [["Reject", { reason }]]));
    this.again = button("Plan again", () => view.send(["PlanAgain", {}]));
    this.rewrite = button("Write the answer again", () => view.send(["RewriteAnswer", {}]));
    this.rewrite.title = "Have the model answer from the results as they are now";
    this.stop = button("Stop", () => this.#stop());
    this.interrupt = button("Interrupt", () => this.#interrupt(), "danger");
    this.interrupt.title = "Interrupt the running code, and roll back what it changed";
    this.replace = button("Replace with cells", () => this.#replace());
    this.replace.title = "Put the steps into this notebook as ordinary cells";
    this.free = button("Free the kernel", () => view.ask({ kind: "free" }), "quiet");
    this.free.title = "End this cell so that you can run others. The plan stays as it is.";

    this.words = new Field("boxed message", { onEnter: () => this.#say() });
    this.submit = button("Send", () => this.#say());
    this.#box.append(this.words.node, this.submit);
  }

  /** @param {import("./types.js").State} state @param {boolean} asking */
  update(state, asking) {
    this.state = state;
    const { status } = state;
    const review = status === "review" && !asking;
    const halted = (status === "stopped" || status === "failed") && !asking && !state.busy;
    const completed = status === "completed" && !asking && !state.busy;
    const working = state.busy || status === "waiting";
    const stopping = this.stopSent || state.stopping;
    this.stop.setAttribute("aria-disabled", String(stopping));
    setChildren(this.#buttons, [
      ...(review ? [this.approve, this.stepwise, this.reject] : []),
      halted && this.resume,
      working && (stopping && state.codeRuns ? this.interrupt : this.stop),
      completed && state.answerIsStale && this.rewrite,
      completed && state.hasCode && this.replace,
      (halted || (completed && state.replay)) && this.again,
      state.holding && this.free,
    ]);

    const [label, placeholder] = review
      ? ["Feedback on the plan", "What should change?"]
      : completed
        ? ["Follow-up", "Ask a follow-up"]
        : ["Message to the agent", halted ? "Say what to do instead" : "Steer the next step"];
    setName(this.words.input, label);
    this.words.input.placeholder = placeholder;
    setText(this.submit, review ? "Revise" : "Send");
    const steers = status === "running" && !asking && !state.replay;
    const listens = review || completed || halted || steers;
    const inUse = this.words.value || this.words.input.matches(":focus");
    setChildren(this.node, [
      this.#buttons.childElementCount > 0 && this.#buttons,
      (listens || inUse) && this.#box,
      completed && this.#copy.childElementCount > 0 && this.#copy,
    ]);
  }

  async #stop() {
    this.stopSent = true;
    this.view.update();
    await this.view.send(...(this.view.question?.edits() ?? []), ["Stop", {}]);
    this.stopSent = false;
    this.view.update();
  }

  #interrupt() {
    this.view.send(["Interrupt", {}]);
    // Code that blocks keeps that message waiting. At any other time, a signal would hit the
    // user's own cell.
    if (this.state.codeRuns) this.view.connection.notebook.interrupt();
  }

  /** Set the plan going, and send any message that is typed along with that. */
  goOn(command) {
    this.#withWords((text) => (text ? [command, ["Say", { text }]] : [command]));
  }

  /** Keep text whose own box has gone. */
  keep(text) {
    this.words.append(text);
  }

  #approve(how) {
    if (!this.words.value.trim()) return this.view.go(["Approve", how]);
    this.view.showProblem(UNSENT_FEEDBACK);
    this.words.input.focus();
  }

  #resume() {
    this.#withWords((text) => [text ? ["Say", { text }] : ["Resume", {}]]);
  }

  #say() {
    if (!this.words.value.trim()) return this.words.input.focus();
    if (this.state.busy) return this.#queueNote();
    this.#withWords((text) => [["Say", { text }]]);
  }

  /** A kernel that is running code hears nothing until it ends, so the box is cleared at once. */
  async #queueNote() {
    const text = this.words.value.trim();
    this.words.reset();
    const reply = this.notes.showWhile(text, () => this.view.go(["Say", { text }]));
    this.view.update();
    if (!(await reply)) this.keep(text);
    this.view.update();
  }

  /** Send the commands that the typed text makes, and clear the box once they are taken. */
  async #withWords(commandsFor) {
    if (this.#sending) return;
    const text = this.words.value.trim();
    this.#sending = true;
    const heard = await this.view.go(...commandsFor(text));
    this.#sending = false;
    if (heard && this.words.value.trim() === text) this.words.reset();
  }

  async #replace() {
    const reply = await this.view.ask({ kind: "cells" });
    if (!reply || this.view.connection.notebook.replaceCell(reply.result.cells)) return;
    const code = new Field("mono source", { label: "Code to copy" });
    code.update(reply.result.code);
    code.input.readOnly = true;
    const hint = "This front end does not let a widget add cells. Here is the code to copy.";
    this.#copy.replaceChildren(element("div", "muted", {}, hint), code.node);
    this.view.update();
    code.input.focus();
    code.input.select();
  }
}
