import { element, setChildren, setHtml } from "./dom.js";

/** What goes under a step: code, changes and outputs. A block that stays is never drawn again. */
export class Blocks {
  node = element("div", "blocks");
  /** @type {Map<string, {node: HTMLElement, dispose: () => void}>} */
  #shown = new Map();

  /** @param {import("./connection.js").Connection} connection */
  constructor(connection) {
    this.connection = connection;
  }

  /** @param {string[]} names */
  update(names) {
    const before = this.#shown;
    this.#shown = new Map();
    for (const name of names) {
      const block = this.connection.parts.get(name);
      let key = block.standsIn ? `${name}?` : name;
      while (this.#shown.has(key)) key += "+";
      this.#shown.set(key, before.get(key) ?? this.#make(block));
      before.delete(key);
    }
    for (const block of before.values()) block.dispose();
    const nodes = [...this.#shown.values()].map((block) => block.node);
    setChildren(this.node, nodes);
  }

  /** @param {import("./types.js").Block} block */
  #make({ html, rich }) {
    const node = element("div", "block");
    setHtml(node, html);
    if (!rich) return { node, dispose() {} };
    node.classList.add("jpp-rich");
    let release;
    // Renderers measure their host, and a cell that is off screen has no size yet.
    const observer = new ResizeObserver(() => {
      if (!node.offsetWidth) return;
      observer.disconnect();
      release = this.connection.notebook.showRich(node, rich);
      if (release) node.tabIndex = 0;
    });
    observer.observe(node);
    return {
      node,
      dispose() {
        observer.disconnect();
        release?.();
      },
    };
  }
}
