import { Notebook } from "./notebook.js";
import { answerAbout } from "./page.js";

const PATIENCE_MS = 2500;
const EARLY_PATCHES = 50;

/** The browser's copy of the run, and its way to ask things of the kernel. Views share one. */
export class Connection {
  /** @type {Map<string, any>} */
  parts = new Map();
  /** The kernel's clock less ours, in seconds. */
  skew = 0;
  alive = true;
  /** @type {Set<() => void>} */
  listeners = new Set();

  #model;
  #page = Math.random().toString(36).slice(2);
  #requests = 0;
  #waiting = new Map();
  #nextPatch = 0;
  #greeting = false;
  #looking = false;
  /** The kernel has answered this page, so snapshots are of no more use. */
  #greeted = false;
  /** Patches that came after a gap, which the next snapshot may close. */
  #early = [];

  /** @param {any} model The anywidget model. */
  constructor(model) {
    this.#model = model;
    this.notebook = new Notebook(model);
    model.on("msg:custom", (message) => this.#receive(message));
    model.on("comm_live_update", () => this.#checkKernel());
    model.on("change:snapshot", () => this.#takeSnapshot());
    this.#greet();
    if (model.get("snapshot")?.parts) {
      this.#takeSnapshot();
      this.notebook.showAfresh(model.get("snapshot").bundle);
    }
    setTimeout(async () => {
      if (this.#greeted) return;
      await this.notebook.unblockMessages();
      this.#greet();
    }, PATIENCE_MS);
  }

  /** Resolves once the parts show the request's effect. Rejects with a line to show. */
  ask(request) {
    const serial = `${this.#page}-${this.#requests++}`;
    return new Promise((resolve, reject) => {
      this.#waiting.set(serial, { resolve, reject });
      this.#model.send({ ...request, serial, page: this.#page });
    });
  }

  /** A file can change with no cell run, so the kernel looks when the user turns to the plan. */
  async lookForChanges() {
    if (this.#looking || !this.alive || this.parts.get("state")?.busy) return;
    this.#looking = true;
    await this.ask({ kind: "look" }).finally(() => {
      this.#looking = false;
    });
  }

  async #greet() {
    this.#greeting = true;
    const toRestore = await this.ask({ kind: "hello" });
    this.#greeting = false;
    this.#greeted = true;
    this.#early = [];
    if (toRestore) this.notebook.restore(toRestore);
  }

  /** Start from what `beacon.js` has brought, since a blocked kernel cannot answer a greeting. */
  #takeSnapshot() {
    const { next, parts, now } = this.#model.get("snapshot");
    if (this.#greeted || next <= this.#nextPatch) return;
    this.parts.clear();
    this.#apply(next, parts, now);
    for (const patch of this.#early.splice(0)) if (patch.serial >= next) this.#patch(patch);
  }

  #receive(message) {
    if (message.kind === "patch") {
      this.#patch(message);
    } else if (message.kind === "saved") {
      this.notebook.updateSaved(message.bundle);
    } else if (message.kind === "ask") {
      if (message.page !== this.#page) return;
      const answer = answerAbout(this.notebook, message);
      this.#model.send({ kind: "answer", to: message.serial, answer });
    } else if (this.#waiting.has(message.to)) {
      const { resolve, reject } = this.#waiting.get(message.to);
      this.#waiting.delete(message.to);
      if (message.error) reject(new Error(message.error));
      else resolve(message.result);
    }
  }

  #patch({ serial, parts, now }) {
    if (serial === 0) {
      this.parts.clear();
    } else if (serial !== this.#nextPatch) {
      // Some were lost, as when the connection drops or the server limits their rate.
      if (!this.#greeting) this.#greet();
      this.#early = [...this.#early.slice(-EARLY_PATCHES), { serial, parts, now }];
      return;
    }
    this.#apply(serial + 1, parts, now);
  }

  #apply(nextPatch, parts, now) {
    this.#nextPatch = nextPatch;
    this.skew = now - Date.now() / 1000;
    for (const [name, part] of Object.entries(parts)) {
      if (part === null) this.parts.delete(name);
      else this.parts.set(name, part);
    }
    for (const listener of this.listeners) listener();
  }

  async #checkKernel() {
    this.alive = await this.notebook.isConnected();
    for (const listener of this.listeners) listener();
  }
}
