import { button, element, setChildren, setName, setText } from "./dom.js";
import { Field } from "./field.js";

/** The buttons that apply now, and the box for saying something to the agent. */
export class Controls {
  #buttons = element("div", "buttons");
  #box = element("div", "buttons say");
  #copy = element("div", "to-copy");
  node = element("div", "controls");
  /** Stop was clicked, but a kernel that is running code has not heard it yet. */
  stopSent = false;

  /** @param {import("./view.js").View} view */
  constructor(view) {
    this.view = view;
    const going = (label, command, styles) => button(label, () => view.go(command()), styles);
    const atStep = (name) => () => [name, { step: this.state.stuck.id }];
    this.approve = going("Approve", () => ["Approve", {}], "primary");
    this.stepwise = going("Approve step by step", () => ["Approve", { step_by_step: true }]);
    this.resume = going("Resume", () => ["Resume", {}], "primary");
    this.retry = going("Retry", atStep("Retry"));
    this.skip = going("Skip", atStep("Skip"));
    this.reject = button("Reject", () => view.send(["Reject", {}]));
    this.again = button("Plan again", () => view.send(["PlanAgain", {}]));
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
    const { status, stuck } = state;
    const review = status === "review" && !asking;
    const halted = (status === "stopped" || status === "failed") && !asking && !state.busy;
    const completed = status === "completed" && !asking && !state.busy;
    const working = state.busy || status === "waiting";
    const stopping = this.stopSent || state.stopping;
    this.stop.setAttribute("aria-disabled", String(stopping));
    setText(this.retry, stuck?.repair ? `Repair from step ${stuck.number}` : "Retry");
    setChildren(this.#buttons, [
      ...(review ? [this.approve, this.stepwise, this.reject] : []),
      ...(halted ? [this.resume, stuck && this.retry, stuck && this.skip] : []),
      working && (stopping && state.codeRuns ? this.interrupt : this.stop),
      completed && state.hasCode && this.replace,
      (halted || (completed && state.replay)) && this.again,
      state.holding && this.free,
    ]);

    const [label, placeholder] = review
      ? ["Feedback on the plan", "What should change?"]
      : completed
        ? ["Follow-up", "Ask a follow-up"]
        : ["Message to the agent", "Steer the next step"];
    setName(this.words.input, label);
    this.words.input.placeholder = placeholder;
    setText(this.submit, review ? "Revise" : "Send");
    const listens = review || completed || (status === "running" && !asking && !state.replay);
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
    await this.view.send(["Stop", {}]);
    this.stopSent = false;
    this.view.update();
  }

  #interrupt() {
    this.view.send(["Interrupt", {}]);
    // Code that blocks keeps that message waiting. At any other time, a signal would hit the
    // user's own cell.
    if (this.state.codeRuns) this.view.connection.notebook.interrupt();
  }

  async #say() {
    const text = this.words.value.trim();
    if (!text) return this.words.input.focus();
    if (this.submit.getAttribute("aria-disabled") === "true") return;
    const review = this.state.status === "review";
    this.submit.setAttribute("aria-disabled", "true");
    const heard = await this.view.go(review ? ["Revise", { feedback: text }] : ["Say", { text }]);
    this.submit.removeAttribute("aria-disabled");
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
