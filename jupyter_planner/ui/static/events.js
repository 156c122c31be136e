import { element, setHtml, setText } from "./dom.js";

/** The run's events. Their lines are fetched while it is open, and their details one by one. */
export class EventLog {
  #count = element("span", "count", { "aria-hidden": "true" });
  #list = element("div", "events");
  node = element("details", "fold log", {}, element("summary", "", {}, "Events", this.#count));
  #total = 0;
  #fetching = false;

  /** @param {import("./connection.js").Connection} connection */
  constructor(connection) {
    this.connection = connection;
    this.node.append(this.#list);
    this.node.addEventListener("toggle", () => this.#fetch());
  }

  /** @param {number} total */
  update(total) {
    this.#total = total;
    setText(this.#count, String(total));
    this.#fetch();
  }

  async #fetch() {
    const start = this.#list.childElementCount;
    if (!this.node.open || this.#fetching || start >= this.#total) return;
    this.#fetching = true;
    const lines = await this.connection.ask({ kind: "events", start });
    this.#fetching = false;
    this.#list.append(...lines.map((line, offset) => this.#row(start + offset, ...line)));
    if (lines.length) this.#fetch();
  }

  #row(index, html, hasDetails) {
    const line = hasDetails ? element("summary") : element("div", "event");
    setHtml(line, html);
    if (!hasDetails) return line;
    const details = element("div", "long from-top", { tabindex: "0" });
    const row = element("details", "fold", {}, line, details);
    const load = async () => setHtml(details, await this.connection.ask({ kind: "event", index }));
    row.addEventListener("toggle", load, { once: true });
    return row;
  }
}
