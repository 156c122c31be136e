import { element, setChildren } from "./dom.js";

/** The user's messages that the model has not got yet. */
export class QueuedNotes {
  node = element("ul", "queued-notes", { "aria-label": "Queued messages", "aria-live": "polite" });
  /** @type {{text: string}[]} Sent to a kernel that is running code, and cannot hear them yet. */
  #onTheirWay = [];
  #shown = "[]";

  /** Show a message until the kernel has replied. @param {() => Promise<any>} send */
  async showWhile(text, send) {
    const note = { text };
    this.#onTheirWay.push(note);
    const reply = await send();
    this.#onTheirWay = this.#onTheirWay.filter((other) => other !== note);
    return reply;
  }

  /** @param {string[]} inKernel Those that the kernel holds for the model's next turn. */
  update(inKernel) {
    // The kernel lists a message just before it replies.
    const unheard = this.#onTheirWay.map(({ text }) => text).filter((t) => !inKernel.includes(t));
    const texts = [...inKernel, ...unheard];
    if (JSON.stringify(texts) === this.#shown) return;
    this.#shown = JSON.stringify(texts);
    setChildren(this.node, texts.map(noteRow));
  }
}

function noteRow(text) {
  const badge = element("span", "badge", { title: "The model gets it on its next turn" }, "queued");
  return element("li", "", {}, badge, " ", element("span", "", { dir: "auto" }, text));
}
