const INPUTS = ["keydown", "input", "pointerdown", "wheel", "touchmove"];
const SCROLLS = ["wheel", "touchmove"];
/** For how many frames to hold a place: outputs get their height late, and Run All scrolls too. */
const FRAMES_HELD = 60;

/** Scrolls to what the plan needs from the user, unless they have turned to something else. */
export class Attention {
  #checklist;
  #notebook;
  #need = "";
  /** The user has scrolled, or acted outside the checklist, since they last sent a command. */
  #isElsewhere = false;
  #listening = new AbortController();
  #frame = 0;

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
  }

  /**
   * @param {string} need Names what the plan waits for, so that each is shown once. May be empty.
   * @param {HTMLElement} target Where the user can give it.
   */
  show(need, target) {
    if (need === this.#need) return;
    this.#need = need;
    cancelAnimationFrame(this.#frame);
    if (need && !this.#isBusy()) this.#hold(target, FRAMES_HELD);
  }

  dispose() {
    this.#listening.abort();
    cancelAnimationFrame(this.#frame);
  }

  #hear(event) {
    cancelAnimationFrame(this.#frame);
    const isOutside = !event.composedPath().includes(this.#checklist);
    if (isOutside || SCROLLS.includes(event.type)) this.#isElsewhere = true;
  }

  #isBusy() {
    const focused = document.activeElement;
    const isTyping = this.#checklist.contains(focused) && focused.matches("textarea");
    return this.#isElsewhere || (isTyping && focused.value !== "");
  }

  #hold(target, frames) {
    if (this.#notebook.isWatching(this.#checklist)) this.#notebook.scrollTo(target);
    if (frames > 0) this.#frame = requestAnimationFrame(() => this.#hold(target, frames - 1));
  }
}
