const INPUTS = ["keydown", "input", "pointerdown", "wheel", "touchmove"];
const SCROLLS = ["wheel", "touchmove"];
/** For how many frames to keep the target in view, since Run All scrolls too. */
const FRAMES_HELD = 60;

/** Scrolls to what the plan needs from the user, unless they have turned to something else. */
export class Attention {
  #checklist;
  #notebook;
  #need = "";
  /** The user has scrolled, or acted outside the checklist, since they last sent a command. */
  #isElsewhere = false;
  /** The user's last act was a command, so any scroll since then was the notebook's own. */
  #isFollowing = false;
  #listening = new AbortController();
  #frame = 0;
  /** @type {ResizeObserver | null} */
  #resizes = null;

  /** @param {HTMLElement} checklist @param {import("./notebook.js").Notebook} notebook */
  constructor(checklist, notebook) {
    this.#checklist = checklist;
    this.#notebook = notebook;
    const options = { capture: true, passive: true, signal: this.#listening.signal };
    for (const name of INPUTS) {
      document.addEventListener(name, (event) => this.#hear(event), options);
    }
  }

  /** The user has sent a command, and so is following the plan again. */
  regain() {
    this.#isElsewhere = false;
    this.#isFollowing = true;
  }

  /**
   * @param {string} need Names what the plan waits for, so that each is shown once. May be empty.
   * @param {HTMLElement} target Where the user can give it.
   */
  show(need, target) {
    if (need === this.#need) return;
    this.#need = need;
    this.#letGo();
    if (!need || this.#isBusy()) return;
    // Outputs get their height late, which would push the target out of view again.
    this.#resizes = new ResizeObserver(() => this.#hold(target, FRAMES_HELD));
    this.#resizes.observe(this.#checklist);
    this.#hold(target, FRAMES_HELD);
  }

  dispose() {
    this.#listening.abort();
    this.#letGo();
  }

  #letGo() {
    cancelAnimationFrame(this.#frame);
    this.#resizes?.disconnect();
  }

  #hear(event) {
    this.#letGo();
    this.#isFollowing = false;
    const isOutside = !event.composedPath().includes(this.#checklist);
    if (isOutside || SCROLLS.includes(event.type)) this.#isElsewhere = true;
  }

  #isBusy() {
    const focused = document.activeElement;
    const isTyping = this.#checklist.contains(focused) && focused.matches("textarea");
    return this.#isElsewhere || (isTyping && focused.value !== "");
  }

  #hold(target, frames) {
    cancelAnimationFrame(this.#frame);
    const isWatching = this.#isFollowing || this.#notebook.isWatching(this.#checklist);
    if (isWatching) this.#notebook.scrollTo(target);
    if (frames > 0) this.#frame = requestAnimationFrame(() => this.#hold(target, frames - 1));
  }
}
