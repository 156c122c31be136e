import { Blocks } from "./blocks.js";
import { button, drawing, element, setChildren, setHtml, setName, setText } from "./dom.js";
import { StepEditor } from "./editor.js";

/** One row of the checklist, with all that goes under it. */
export class StepRow {
  /** @type {import("./types.js").Step} */
  step;
  /** @type {StepEditor | null} */
  editor = null;

  #icon = element("span", "icon-slot");
  #number = element("span", "number");
  #label = element("span", "label");
  #time = element("span", "time");
  #row = element("div", "row");
  #under = element("div", "under");
  node = element("li", "step", {}, this.#row, this.#under);

  /** @param {import("./steps.js").StepList} list */
  constructor(list) {
    this.list = list;
    this.blocks = new Blocks(list.view.connection);
    this.undo = button("Undo", () => list.view.send(["Undo", { step: this.step.id }]), "quiet");
    const force = (name) => () => list.view.controls.goOn([name, { step: this.step.id }]);
    this.retry = button("Retry", force("Retry"));
    this.skip = button("Skip", force("Skip"));
    this.remedies = element("div", "buttons", {}, this.retry, this.skip);
    this.undo.prepend(drawing("M5.5 3 2.5 6l3 3M3 6h6.5a3.5 3.5 0 0 1 0 7H7"));
  }

  /**
   * @param {import("./types.js").Step} step
   * @param {HTMLElement[]} guests The activity and the question, if they belong to this step.
   */
  update(step, guests) {
    if (step !== this.step) this.#draw(step);
    this.editor?.updateMoves();
    const fields = this.editor?.under ?? [];
    setChildren(this.#under, [...fields, this.blocks.node, step.stuck && this.remedies, ...guests]);
  }

  #draw(step) {
    this.step = step;
    this.node.className = `jpp-step jpp-is-${step.status}`;
    this.editor = step.fields ? (this.editor ?? new StepEditor(this)) : null;
    this.editor?.update(step);
    setHtml(this.#icon, step.icon);
    setText(this.#number, `${step.number}.`);
    setHtml(this.#label, step.label);
    setText(this.#time, step.time);
    setName(this.undo, `Undo step ${step.number}`);
    setText(this.retry, `Retry step ${step.number}`);
    setText(this.skip, `Skip step ${step.number}`);
    this.blocks.update(step.blocks);
    setChildren(this.#row, [
      this.editor?.grip,
      this.#icon,
      this.#number,
      this.editor?.fields.title.node ?? this.#label,
      step.time && this.#time,
      step.undoable && this.undo,
      this.editor?.tools,
    ]);
  }
}
