import { element, setHtml } from "./dom.js";

/** A text box that grows with its text, and that no update can overwrite once it is typed in. */
export class Field {
  /** The user has typed something that the kernel does not have yet. */
  typed = false;
  #known = "";
  #highlighted = "";

  /**
   * @param {string} styles
   * @param {{label?: string, placeholder?: string, onEnter?: () => void}} options
   *   With `onEnter`, a new line takes Shift+Enter.
   */
  constructor(styles, { label = "", placeholder = "", onEnter } = {}) {
    const attributes = { rows: "1", dir: "auto", placeholder, "aria-label": label };
    /** @type {HTMLTextAreaElement} */
    this.input = element("textarea", "", attributes);
    this.input.spellcheck = !styles.includes("mono");
    // The copy behind the box gives it its height, and colours code that is as it came.
    this.copy = element("div", "copy", { "aria-hidden": "true" });
    this.node = element("div", `field ${styles}`, {}, this.copy, this.input);
    this.input.addEventListener("input", () => {
      this.typed = true;
      this.#mirror();
    });
    this.input.addEventListener("keydown", (event) => {
      if (event.isComposing) return;
      if (event.key === "Enter" && onEnter && !event.shiftKey) {
        event.preventDefault();
        onEnter();
      } else if (event.key === "Escape" && styles.includes("step-title")) {
        this.reset();
      }
    });
  }

  get value() {
    return this.input.value;
  }

  /** Take the kernel's text. @param {string} text @param {string} highlighted HTML. */
  update(text, highlighted = "") {
    this.#known = text;
    this.#highlighted = highlighted;
    const inUse = this.input.matches(":focus") && this.value.trim() === text.trim();
    if (!this.typed && !inUse && this.value !== text) this.input.value = text;
    this.#mirror();
  }

  /** Add a line, as if it had been typed. */
  append(text) {
    this.typed = true;
    this.input.value = [this.value, text].filter(Boolean).join("\n");
    this.#mirror();
  }

  /** Go back to the kernel's text. */
  reset() {
    this.typed = false;
    this.input.value = this.#known;
    this.#mirror();
  }

  #mirror() {
    const coloured = Boolean(this.#highlighted) && this.value === this.#known;
    this.node.classList.toggle("jpp-coloured", coloured);
    setHtml(this.copy, coloured ? this.#highlighted : "");
    this.copy.dataset.text = coloured ? "" : this.value;
  }
}
