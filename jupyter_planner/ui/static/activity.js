import { element, setChildren, setText } from "./dom.js";

/** What is happening now. Its clock ticks here, so it moves while the kernel is blocked. */
export class ActivityLine {
  #label = element("span");
  #clock = element("span", "time");
  #bar = element("progress", "share", { max: "1", "aria-label": "Progress of this activity" });
  #spinner = element("span", "spinner");
  #line = element("div", "doing");
  #text = element("div", "", { dir: "auto" });
  #stream = element("div", "stream", {}, this.#text);
  node = element("div", "activity");
  #started = 0;
  #timer = 0;

  /**
   * @param {import("./types.js").Activity | null} activity
   * @param {number} skew The kernel's clock less ours.
   */
  update(activity, skew = 0) {
    clearInterval(this.#timer);
    if (!activity) return;
    const { label, since, text, fraction } = activity;
    this.#started = since - skew;
    setText(this.#label, `${label.charAt(0).toUpperCase()}${label.slice(1)}…`);
    setText(this.#text, text);
    this.#bar.value = fraction ?? 0;
    const bar = fraction !== null && this.#bar;
    setChildren(this.#line, [this.#spinner, this.#label, bar, this.#clock]);
    setChildren(this.node, [this.#line, text && this.#stream]);
    this.#tick();
    this.#timer = setInterval(() => this.#tick(), 500);
  }

  #tick() {
    const seconds = Math.max(0, Math.floor(Date.now() / 1000 - this.#started));
    const minutes = seconds >= 60 ? `${Math.floor(seconds / 60)} min ` : "";
    setText(this.#clock, `${minutes}${seconds % 60} s`);
  }
}
