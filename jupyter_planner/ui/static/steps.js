import { button, drawing, element, setChildren } from "./dom.js";
import { StepRow } from "./step.js";

/** The list of steps. A row lives as long as its step, wherever that moves. */
export class StepList {
  node = element("ol", "steps", { "aria-label": "Steps" });
  /** @type {Map<string, StepRow>} */
  #rows = new Map();
  #ids = [];
  #guests = [];

  /** @param {import("./view.js").View} view */
  constructor(view) {
    this.view = view;
    this.add = button("Add step", () => this.#add(), "quiet add");
    this.add.prepend(drawing("M8 3v10M3 8h10"));
  }

  /** @param {HTMLElement[]} guests What to show under the step in progress. */
  update(guests = this.#guests) {
    const { parts } = this.view.connection;
    const { active } = parts.get("state");
    const before = this.#rows;
    this.#guests = guests;
    this.#ids = parts.get("steps").ids;
    this.#rows = new Map(this.#ids.map((id) => [id, before.get(id) ?? new StepRow(this)]));
    for (const [id, row] of before) if (!this.#rows.has(id)) row.blocks.update([]);
    for (const [id, row] of this.#rows) {
      row.update(parts.get(`step:${id}`), id === active ? guests : []);
    }
    const nodes = [...this.#rows.values()].map((row) => row.node);
    setChildren(this.node, nodes);
  }

  get length() {
    return this.#ids.length;
  }

  /** The Retry and Skip buttons of the first step that has failed. */
  get firstRemedies() {
    const failed = ({ step }) => step.stuck && step.status === "failed";
    return [...this.#rows.values()].find(failed)?.remedies;
  }

  /** @param {number} index */
  isEditable(index) {
    return Boolean(this.view.connection.parts.get(`step:${this.#ids[index]}`)?.fields);
  }

  /** @returns {import("./types.js").Command[]} */
  edits() {
    return [...this.#rows.values()].flatMap((row) => row.editor?.edits() ?? []);
  }

  /** @param {StepRow} row */
  async remove(row) {
    const index = row.step.number - 1;
    if (!(await this.view.send(["RemoveStep", { step: row.step.id }]))) return;
    // The button that had the focus is gone, and a keyboard user must not lose their place.
    const next = this.#rows.get(this.#ids[index])?.editor?.remove ?? this.add;
    if (this.view.node.matches(":focus")) next.focus({ preventScroll: true });
  }

  async #add() {
    if (!(await this.view.send(["AddStep", { title: "New step" }]))) return;
    const title = this.#rows.get(this.#ids.at(-1))?.editor?.fields.title.input;
    if (!this.add.matches(":focus")) return;
    title?.focus();
    title?.select();
  }
}
