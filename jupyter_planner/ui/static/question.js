import { button, element, setHtml } from "./dom.js";
import { Field } from "./field.js";

/**
 * The form for one question. It is built once, so nothing that the user chose or typed is lost.
 * @param {import("./types.js").Question} question
 * @param {(command: import("./types.js").Command) => void} send
 * @returns {HTMLElement}
 */
export function questionForm(question, send) {
  const answer = (choice, code = null) => send(["Answer", { choice, question: question.id, code }]);
  const lead = element("div");
  setHtml(lead, question.lead);
  const diff = element("div");
  setHtml(diff, question.diff);
  const build = question.kind === "code" ? codeControls : choiceControls;
  const attributes = { role: "group", "aria-label": "Question" };
  return element("div", "question", attributes, lead, ...build(question, diff, answer));
}

function codeControls(question, diff, answer) {
  const code = new Field("mono source", { label: "Code to run" });
  code.update(question.code, question.highlighted);
  const buttons = question.options.map(({ label, description }, index) => {
    const choose = () => answer(label, code.typed ? code.value : null);
    const node = button(label, choose, index === 0 ? "primary" : "");
    node.title = description;
    return node;
  });
  return [code.node, diff, element("div", "buttons", {}, ...buttons)];
}

function choiceControls(question, diff, answer) {
  const group = `jpp-${Math.random().toString(36).slice(2)}`;
  const rows = question.options.map((option, index) => optionRow(option, group, index));
  const radios = rows.map((row) => row.querySelector("input"));
  let chosen = question.preselected;
  const submit = () => {
    const checked = radios.findIndex((radio) => radio.checked);
    const choice = question.options[checked]?.label ?? other.value.trim();
    if (choice) answer(choice);
    else other.input.focus();
  };
  const label = radios.length ? "Another answer" : "Your answer";
  const other = new Field("boxed message", { label, placeholder: label, onEnter: submit });
  // What is checked is what will be sent: typing an answer clears the options.
  const check = () => {
    for (const [index, radio] of radios.entries()) {
      radio.checked = index === chosen && !other.value.trim();
    }
  };
  check();
  other.input.addEventListener("input", check);
  for (const [index, radio] of radios.entries()) {
    radio.addEventListener("change", () => {
      chosen = index;
    });
    radio.addEventListener("keydown", (event) => event.key === "Enter" && submit());
  }
  const options = element("div", "options", { role: "radiogroup", "aria-label": question.text });
  options.append(...rows);
  const code = element("pre", "code");
  setHtml(code, question.highlighted);
  const last = element("div", "buttons", {}, button("Answer", submit, "primary"));
  if (question.kind === "model") last.prepend(other.node);
  return [question.code && code, diff, rows.length && options, last].filter(Boolean);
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
