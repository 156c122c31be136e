import { button, element, setChildren } from "./dom.js";
import { Field } from "./field.js";

/** A finished plan's parameters as text boxes, and the button that runs it with them. */
export class ParameterForm {
  node = element("div", "parameters", { role: "group", "aria-label": "Parameters" });
  /** @type {Map<string, {field: Field, row: HTMLElement, saved: string}>} */
  #rows = new Map();
  #run = button("Run again", () => this.#runAgain());
  #problem = element("div", "problem", { role: "alert" });
  #stale = false;

  /** @param {import("./connection.js").Connection} connection */
  constructor(connection) {
    this.connection = connection;
    this.#run.title = "Run the steps that depend on what has changed, or all if nothing has";
  }

  /** @param {import("./types.js").Parameters} parameters */
  update({ fields, stale }) {
    this.#stale = stale;
    const rows = fields.map(([name, value]) => {
      const known = this.#rows.get(name) ?? this.#add(name);
      if (known.field.value === value) known.field.typed = false;
      known.saved = value;
      known.field.update(value);
      return [name, known];
    });
    this.#rows = new Map(rows);
    setChildren(this.node, [...rows.map(([, { row }]) => row), this.#run, this.#problem]);
    this.#highlight();
  }

  #add(name) {
    const label = `Parameter ${name}`;
    const field = new Field("boxed mono value", { label, onEnter: () => this.#runAgain() });
    field.input.addEventListener("input", () => this.#highlight());
    const row = element("label", "parameter", {}, element("code", "", {}, name), field.node);
    return { field, row, saved: "" };
  }

  /** The values that the user has typed, by name. */
  #changed() {
    const typed = [...this.#rows].filter(([, { field, saved }]) => field.value !== saved);
    return Object.fromEntries(typed.map(([name, { field }]) => [name, field.value]));
  }

  #highlight() {
    const changed = this.#changed();
    for (const [name, { row }] of this.#rows) row.classList.toggle("jpp-changed", name in changed);
    this.#run.classList.toggle("jpp-primary", this.#stale || Object.keys(changed).length > 0);
  }

  async #runAgain() {
    const parameters = this.#changed();
    try {
      await this.connection.ask({ kind: "commands", commands: [["Rerun", { parameters }]] });
      this.#problem.textContent = "";
      // The kernel's own spelling of each value takes over, once it has run with them.
      for (const name of Object.keys(parameters)) this.#rows.get(name).field.typed = false;
    } catch (error) {
      this.#problem.textContent = error.message;
    }
  }
}
