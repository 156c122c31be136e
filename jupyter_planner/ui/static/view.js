import { ActivityLine } from "./activity.js";
import { Attention } from "./attention.js";
import { Blocks } from "./blocks.js";
import { Controls } from "./controls.js";
import { element, setChildren, setHtml, setName, setText } from "./dom.js";
import { EventLog } from "./events.js";
import { ParameterForm } from "./parameters.js";
import { QuestionForm } from "./question.js";
import { StepList } from "./steps.js";

const KERNEL_GONE =
  "The kernel has restarted. To go on from the saved plan, run %load_ext jupyter_planner " +
  "and your other cells above, then this cell.";

/** The whole checklist, in one place in the page. */
export class View {
  // Without the last attribute, a letter typed on a button would be a notebook shortcut.
  node = element("div", "", { role: "group", tabindex: "-1", "data-lm-suppress-shortcuts": "" });
  #slots = {
    header: element("div", "header"),
    notices: element("div", "notices"),
    background: element("div"),
    setup: element("div"),
    ending: element("div", "ending"),
    cancelled: element("div"),
    colophon: element("div", "where"),
  };
  #bar = element("div");
  #progress = element("div", "progress", { role: "progressbar", "aria-label": "Steps done" });
  #body = element("div", "body");
  #problem = element("div", "problem", { role: "alert" });
  #spoken = element("div", "spoken", { role: "status" });
  #activity = new ActivityLine();
  #attention;
  /** @type {QuestionForm | null} */
  question = null;

  /** @param {import("./connection.js").Connection} connection */
  constructor(connection) {
    this.connection = connection;
    this.#attention = new Attention(this.node, connection.notebook);
    this.steps = new StepList(this);
    this.loose = new Blocks(connection);
    this.controls = new Controls(this);
    this.parameters = new ParameterForm(connection);
    this.log = new EventLog(connection);
    this.#progress.append(this.#bar);
    const footer = element("div", "colophon", {}, this.log.node, this.#slots.colophon);
    // The static checklist is hidden for exactly as long as this one is in the page, but not
    // in a copy of the notebook that is open beside it.
    const saved = `.jpp-saved-${connection.notebook.facts.key}`;
    const inACopy = ".jp-OutputArea:not(:has(.jpp-live)) *";
    const rule = `${saved}:not(${inACopy}) { display: none !important; }`;
    const style = element("style", "", {}, rule);
    this.node.className = "jpp jpp-live";
    this.node.append(style, this.#slots.header, this.#progress, this.#body, footer, this.#spoken);
    for (const event of ["pointerenter", "focusin"]) {
      this.node.addEventListener(event, () => connection.lookForChanges());
    }
  }

  /** Make a request, and show why if it is refused. @returns {Promise<{result: any} | null>} */
  async ask(request) {
    try {
      const result = await this.connection.ask(request);
      setText(this.#problem, "");
      return { result };
    } catch (error) {
      setText(this.#problem, error.message);
      return null;
    }
  }

  /** Apply commands in order, up to the first that is refused. */
  send(...commands) {
    if (commands.some(([name]) => !name.startsWith("Edit"))) this.#attention.regain();
    return this.ask({ kind: "commands", commands });
  }

  /** Set the plan going, from exactly the text that the user sees. */
  go(...commands) {
    return this.send(...this.steps.edits(), ...commands);
  }

  showProblem(text) {
    setText(this.#problem, text);
  }

  update() {
    const { parts, alive } = this.connection;
    /** @type {import("./types.js").State} */
    const state = parts.get("state");
    const hadFocus = this.node.matches(":focus-within");
    this.#fill(state);
    const guests = alive ? [this.#updateActivity(state), this.#updateQuestion()] : [];
    const halted = state.status === "stopped" || state.status === "failed";
    const editing = state.status === "review" || (halted && state.progress[1] > 0);
    const slot = (name) => parts.get(name).html && this.#slots[name];
    this.steps.update(guests);
    this.loose.update(parts.get("loose").blocks);
    this.controls.update(state, parts.has("question"));
    this.controls.notes.update(state.queuedNotes);
    const parameters = parts.get("parameters");
    const hasForm = alive && parameters.settable;
    this.parameters.update(parameters);
    this.log.update(state.events);
    setChildren(this.#body, [
      slot("notices"),
      slot("background"),
      !(hasForm && parameters.areAll) && slot("setup"),
      hasForm && this.parameters.node,
      this.steps.length > 0 && this.steps.node,
      editing && this.steps.add,
      parts.get("loose").blocks.length > 0 && this.loose.node,
      ...(state.active ? [] : guests),
      slot("ending"),
      slot("cancelled"),
      this.controls.notes.node.childElementCount > 0 && this.controls.notes.node,
      alive && this.controls.node.childElementCount > 0 && this.controls.node,
      this.#problem,
    ]);
    if (!alive) this.#retire();
    const target = this.question?.node ?? this.steps.firstRemedies ?? this.controls.node;
    this.#attention.show(alive ? needOf(state, parts.get("question")) : "", target);
    // A control that had the focus may be gone. The next Tab should still start from here.
    if (hadFocus && !this.node.matches(":focus-within")) this.node.focus({ preventScroll: true });
  }

  dispose() {
    this.#activity.update(null);
    this.#attention.dispose();
  }

  #fill({ title, status, tone, progress: [done, total] }) {
    const { parts, notebook } = this.connection;
    for (const [name, node] of Object.entries(this.#slots)) {
      const link = setHtml(node, parts.get(name).html) && node.querySelector("a.jpp-link");
      if (link) notebook.adoptLink(link);
    }
    setName(this.node, `Plan: ${title}`);
    setText(this.#spoken, `Plan ${status}${total ? `, ${done}/${total}` : ""}`);
    Object.assign(this.node.dataset, { status, tone });
    this.#progress.setAttribute("aria-valuenow", String(done));
    this.#progress.setAttribute("aria-valuemax", String(total || 1));
    this.#bar.style.width = `${total ? (100 * done) / total : 0}%`;
  }

  #updateActivity(state) {
    let activity = this.connection.parts.get("activity");
    if (state.busy && (state.stopping || this.controls.stopSent)) {
      const label = state.codeRuns ? "stopping once this code has finished" : "stopping";
      activity = { ...activity, label };
    }
    this.#activity.update(activity.label ? activity : null, this.connection.skew);
    return activity.label && this.#activity.node;
  }

  #updateQuestion() {
    const question = this.connection.parts.get("question");
    if (question?.id !== this.question?.id) {
      if (this.question?.unsent) this.controls.keep(this.question.unsent);
      this.question = question && new QuestionForm(question, (...all) => this.send(...all));
    }
    this.question?.update(question);
    return this.question?.node;
  }

  #retire() {
    this.dispose();
    setText(this.#problem, KERNEL_GONE);
    for (const control of this.node.querySelectorAll(".jpp-button, .jpp-field textarea")) {
      control.disabled = true;
    }
  }
}

/** A name for what the plan is waiting for from the user, or "" if it needs nothing. */
function needOf({ status }, question) {
  if (question) return question.id;
  return ["review", "failed", "stopped"].includes(status) ? status : "";
}
