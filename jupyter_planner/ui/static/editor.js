import { button, drawing, element, setName, setText } from "./dom.js";
import { makeDraggable } from "./drag.js";
import { Field } from "./field.js";

/** The fields and tools of a step that can be edited. */
export class StepEditor {
  #note = element("div", "note");
  #code = element("details", "fold", {}, element("summary", "", {}, "Code"));
  #wantsChecks = false;
  #unfolded = false;

  /** @param {import("./step.js").StepRow} row */
  constructor(row) {
    this.row = row;
    this.view = row.list.view;
    this.fields = {
      title: new Field("step-title", { onEnter: () => this.#commit() }),
      details: new Field("details", { placeholder: "Add details" }),
      checks: new Field("mono boxed", {
        placeholder: 'What must be true afterwards, one a line: df["id"].is_unique',
      }),
      code: new Field("mono source"),
    };
    for (const field of Object.values(this.fields)) {
      field.input.addEventListener("blur", () => this.#commit());
    }
    this.#code.append(this.fields.code.node);
    this.checks = element("div", "own-checks", {}, "Checks", this.fields.checks.node);

    this.grip = element("span", "grip", { title: "Drag to reorder" });
    this.grip.append(drawing("M6 4v.1M10 4v.1M6 8v.1M10 8v.1M6 12v.1M10 12v.1"));
    makeDraggable(this.grip, row.node, (position) => this.#moveTo(position));
    this.fields.title.input.addEventListener("keydown", (event) => {
      const tool = event.altKey && { ArrowUp: this.up, ArrowDown: this.down }[event.key];
      if (!tool) return;
      event.preventDefault();
      tool.click();
    });

    this.check = iconButton("M2 8.5 5 11.5 11 4.5M12.5 9v5M10 11.5h5", () => {
      this.#wantsChecks = true;
      row.list.update();
      this.fields.checks.input.focus();
    });
    this.up = iconButton("M8 13V3M4 7l4-4 4 4", () => this.#moveTo(row.step.number - 2));
    this.down = iconButton("M8 3v10M4 9l4 4 4-4", () => this.#moveTo(row.step.number));
    this.remove = iconButton("M4 4l8 8M12 4l-8 8", () => row.list.remove(row), "");
    this.tools = element("span", "tools", {}, this.check, this.up, this.down, this.remove);
  }

  /** The elements that go under the title. */
  get under() {
    const { note, checks, code } = this.row.step.fields;
    this.#wantsChecks ||= Boolean(checks);
    const details = this.fields.details.node;
    return [note && this.#note, details, this.#wantsChecks && this.checks, code && this.#code];
  }

  /** @param {import("./types.js").Step} step */
  update({ number, fields }) {
    for (const [name, field] of Object.entries(this.fields)) {
      setName(field.input, `Step ${number} ${name}`);
      field.update(fields[name], name === "code" ? fields.highlighted : "");
    }
    setText(this.#note, fields.note);
    if (fields.unfolded && !this.#unfolded) this.#code.open = true;
    this.#unfolded = fields.unfolded;
    setName(this.check, `Add a check to step ${number}`);
    setName(this.up, `Move step ${number} up`);
    setName(this.down, `Move step ${number} down`);
    setName(this.remove, `Remove step ${number}`);
  }

  updateMoves() {
    // Not `disabled`, which would drop the focus when a step reaches the end.
    const { list, step } = this.row;
    this.up.setAttribute("aria-disabled", String(!list.isEditable(step.number - 2)));
    this.down.setAttribute("aria-disabled", String(!list.isEditable(step.number)));
  }

  /** What was typed and has not reached the kernel. @returns {import("./types.js").Command[]} */
  edits() {
    const typed = Object.entries(this.fields).filter(([, field]) => field.typed);
    const { code, ...edit } = Object.fromEntries(typed.map(([name, field]) => [name, field.value]));
    if ("checks" in edit) edit.checks = edit.checks.split("\n").filter((line) => line.trim());
    const step = this.row.step.id;
    // The code goes first, since new words alone would have the model write it anew.
    const commands = code === undefined ? [] : [["EditCode", { step, text: code }]];
    if (Object.keys(edit).length) commands.push(["EditStep", { step, ...edit }]);
    return commands;
  }

  async #commit() {
    const edits = this.edits();
    const sent = Object.values(this.fields).map((field) => [field, field.value]);
    if (!edits.length || !(await this.view.send(...edits))) return;
    for (const [field, value] of sent) if (field.value === value) field.typed = false;
    if (this.row.editor === this) this.update(this.row.step);
  }

  #moveTo(position) {
    this.view.send(["MoveStep", { step: this.row.step.id, position }]);
  }
}

function iconButton(path, onClick, styles = "repeats") {
  const node = button("", onClick, `quiet tool ${styles}`);
  node.append(drawing(path));
  return node;
}
