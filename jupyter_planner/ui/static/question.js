import { button, element, setHtml } from "./dom.js";
import { Field } from "./field.js";

/** The form for one question. It is built once, so nothing that the user chose or typed is lost. */
export class QuestionForm {
  #code = new Field("mono source", { label: "Code to run" });
  #words;
  #answered = false;

  /**
   * @param {import("./types.js").Question} question
   * @param {(...commands: import("./types.js").Command[]) => Promise<any>} send
   */
  constructor(question, send) {
    this.id = question.id;
    this.send = send;
    const lead = element("div");
    setHtml(lead, question.lead);
    const diff = element("div");
    setHtml(diff, question.diff);
    const controls =
      question.kind === "code" ? this.#forCode(question, diff) : this.#forChoice(question, diff);
    const attributes = { role: "group", "aria-label": "Question" };
    this.node = element("div", "question", attributes, lead, ...controls);
  }

  /** Words that were typed here, and that no answer has carried. */
  get unsent() {
    return this.#answered ? "" : this.#words.value.trim();
  }

  /** The code may have been edited in another view. */
  update({ code, highlighted }) {
    if (code === this.#code.value) this.#code.typed = false;
    this.#code.update(code, highlighted);
  }

  /** The edit that has not reached the kernel. @returns {import("./types.js").Command[]} */
  edits() {
    return this.#code.typed && !this.#answered ? [["EditCode", { text: this.#code.value }]] : [];
  }

  async #answer(...commands) {
    const edits = this.edits();
    this.#answered = true;
    this.#answered = Boolean(await this.send(...edits, ...commands));
  }

  /** Words that are typed beside a chosen option go to the agent as a message. */
  #choose(choice) {
    const text = this.unsent;
    const message = text && text !== choice ? [["Say", { text }]] : [];
    this.#answer(...message, ["Answer", { choice, question: this.id }]);
  }

  #forCode({ options, diffSaysAll }, diff) {
    const reject = () => this.#answer(["Reject", { reason: this.unsent }]);
    const label = "Reason for rejecting";
    const placeholder = "If not, say why, and the agent tries again";
    this.#words = new Field("boxed message", { label, placeholder, onEnter: reject });
    this.#code.input.addEventListener("blur", () => {
      if (this.edits().length && this.node.isConnected) this.send(...this.edits());
    });
    const buttons = options.map(({ label, description }, index) => {
      const onClick = index === options.length - 1 ? reject : () => this.#choose(label);
      const node = button(label, onClick, index === 0 ? "primary" : "");
      node.title = description;
      return node;
    });
    const last = element("div", "buttons", {}, ...buttons, this.#words.node);
    if (!diffSaysAll) return [this.#code.node, diff, last];
    const summary = element("summary", "", {}, "Edit the code");
    this.#code.input.addEventListener("input", () => diff.classList.add("jpp-outdated"));
    return [diff, element("details", "fold", {}, summary, this.#code.node), last];
  }

  #forChoice(question, diff) {
    const group = `jpp-${Math.random().toString(36).slice(2)}`;
    const rows = question.options.map((option, index) => optionRow(option, group, index));
    const radios = rows.map((row) => row.querySelector("input"));
    let chosen = question.preselected;
    const submit = () => {
      const checked = radios.findIndex((radio) => radio.checked);
      const choice = question.options[checked]?.label ?? this.unsent;
      if (choice) this.#choose(choice);
      else this.#words.input.focus();
    };
    const label = radios.length ? "Another answer" : "Your answer";
    this.#words = new Field("boxed message", { label, placeholder: label, onEnter: submit });
    // Typing an answer clears the options.
    const check = () => {
      for (const [index, radio] of radios.entries()) {
        radio.checked = index === chosen && !this.unsent;
      }
    };
    check();
    this.#words.input.addEventListener("input", check);
    for (const [index, radio] of radios.entries()) {
      radio.addEventListener("change", () => {
        chosen = index;
      });
      radio.addEventListener("keydown", (event) => event.key === "Enter" && submit());
    }
    const options = element("div", "options", { role: "radiogroup", "aria-label": question.text });
    options.append(...rows);
    const last = element("div", "buttons", {}, button("Answer", submit, "primary"));
    if (question.kind === "model") last.prepend(this.#words.node);
    return [diff, rows.length && options, last].filter(Boolean);
  }
}

function optionRow({ label, description, recommended }, group, index) {
  const id = `${group}-${index}`;
  const attributes = { type: "radio", name: group, "aria-label": label, "aria-describedby": id };
  const about = element("span", "", { id });
  if (recommended) about.append(" ", element("span", "badge", {}, "recommended"));
  if (description) about.append(element("span", "description", { dir: "auto" }, description));
  const words = element("span", "", {}, element("span", "", { dir: "auto" }, label), about);
  return element("label", "option", {}, element("input", "", attributes), words);
}
