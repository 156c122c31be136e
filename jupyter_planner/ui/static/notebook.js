/**
 * All that we use of JupyterLab and Notebook 7 beyond the widget protocol. None of it is promised
 * to a widget, so each method does nothing, or says that it could not, in another front end.
 */

const WIDGET_VIEW = "application/vnd.jupyter.widget-view+json";
/** In pixels, as `controls.css` has it below what we scroll to. */
const SCROLL_MARGIN = 56;

export class Notebook {
  /** @param {any} model The anywidget model. */
  constructor(model) {
    this.manager = model.widget_manager;
    /** @type {{key: string, cell: string, model: string}} */
    this.facts = model.get("facts");
    // The kernel knows only the name that the notebook had when the kernel started:
    // https://github.com/jupyter-server/jupyter_server/pull/1341
    const path = this.manager?.context?.localPath;
    if (path) model.send({ kind: "notebook", path });
  }

  get #document() {
    return this.manager?.context?.model?.sharedModel;
  }

  /** The models of the notebook's cells. */
  get cells() {
    return [...(this.manager?.context?.model?.cells ?? [])];
  }

  #cell(id) {
    return this.cells.find((cell) => cell.id === id);
  }

  sourceOf(cell) {
    return cell.sharedModel.getSource();
  }

  /** Change a cell's text as one edit, which the notebook's Undo takes back. Says if it could. */
  setSource(cell, source) {
    const shared = cell.sharedModel;
    if (shared.getSource() === source) return true;
    if (this.manager.context.model.readOnly || cell.getMetadata("editable") === false) return false;
    shared.undoManager?.stopCapturing();
    shared.setSource(source);
    shared.undoManager?.stopCapturing();
    return true;
  }

  /** Show under a cell what this kernel gave for its code. */
  setOutputs(cell, outputs, count) {
    const counted = (output) =>
      output.output_type === "execute_result" ? { ...output, execution_count: count } : output;
    cell.outputs.clear(); // First, so that nothing from the file comes to be trusted.
    cell.trusted = true;
    cell.sharedModel.setOutputs(outputs.map(counted));
    cell._setDirty?.(false); // The mark of a cell that is edited and has not run.
    return true;
  }

  /**
   * Whether the page shows this node's cell, or the last cell, where Run All leaves it. False in
   * a front end that keeps outputs in frames, where we cannot tell what the user is doing.
   */
  isWatching(node) {
    const cell = node.closest(".jp-Cell");
    const frame = frameAround(node);
    if (!frame?.height) return false;
    const isOnScreen = (other) => {
      const { top, bottom, height } = other?.getBoundingClientRect() ?? {};
      return height > 0 && top < frame.bottom && bottom > frame.top;
    };
    if (isOnScreen(cell)) return true;
    const isEditing = document.activeElement?.matches("input, textarea, [contenteditable=true]");
    const last = `.jp-mod-active[data-windowed-list-index="${this.cells.length - 1}"]`;
    return !isEditing && isOnScreen(cell.parentNode.querySelector(last));
  }

  /** Unless it is all on screen, put a node at the bottom, below what leads up to it. */
  scrollTo(node) {
    const frame = frameAround(node);
    const { top, bottom, height } = node.getBoundingClientRect();
    if (!frame || (top >= frame.top && bottom <= frame.bottom)) return;
    node.scrollIntoView({ block: height + SCROLL_MARGIN > frame.height ? "start" : "end" });
  }

  interrupt() {
    this.manager?.kernel?.interrupt?.().catch(console.warn);
  }

  /** Have a link to a file open it in this application. @param {HTMLAnchorElement} anchor */
  async adoptLink(anchor) {
    const { resolver, linkHandler } = this.manager?.rendermime ?? {};
    if (!resolver || !linkHandler) return;
    const url = await resolver.resolveUrl(anchor.getAttribute("href"));
    anchor.href = await resolver.getDownloadUrl(url);
    linkHandler.handleLink(anchor, decodeURIComponent(url));
  }

  /**
   * Show an output as a cell would, in place of what the host holds.
   * @param {HTMLElement} host It has to be in the page.
   * @param {import("./types.js").Rich} rich
   * @returns {(() => void) | undefined} What to call before the host is removed.
   */
  showRich(host, rich) {
    const registry = this.manager?.rendermime;
    const kind = registry?.preferredMimeType(rich.data, rich.trusted ? "any" : "ensure");
    if (!kind || kind === "text/plain") return undefined;
    const renderer = registry.createRenderer(kind);
    const fallback = [...host.childNodes];
    host.replaceChildren();
    renderer.constructor.attach(renderer, host);
    renderer.renderModel(registry.createModel(rich)).catch(() => host.replaceChildren(...fallback));
    return () => {
      // Lumino refuses to dispose of a widget that has already left the page.
      if (renderer.node.isConnected) renderer.dispose();
    };
  }

  /** The cell that shows this checklist, and the place of the static one among its outputs. */
  #locate() {
    const marker = `jpp-saved-${this.facts.key}`;
    for (const [index, cell] of (this.#document?.cells ?? []).entries()) {
      const outputs = cell.getOutputs?.() ?? [];
      const at = outputs.findIndex((output) => `${output.data?.["text/html"]}`.includes(marker));
      if (at >= 0) return { cell, index, at };
    }
    return undefined;
  }

  /** Replace the static checklist, which is what gets saved. */
  updateSaved(bundle) {
    const found = this.#locate();
    if (found) {
      const shown = [found.cell.getOutputs()[found.at].data["text/html"]].flat().join("");
      if (shown === bundle["text/html"]) return;
      found.cell.updateOutputs(found.at, found.at + 1, [displayData(bundle)]);
    }
  }

  /**
   * A reload drops outputs that were not saved, and shows no widget in a notebook that is not
   * trusted. A plan that is under way needs its buttons, so put this kernel's outputs back.
   */
  restore(bundle) {
    if (!this.#cell(this.facts.cell)?.trusted || !this.#locate()) this.showAfresh(bundle);
  }

  /** Make the widget and the static checklist the cell's outputs, whatever it had. */
  showAfresh(bundle) {
    const cell = this.#cell(this.facts.cell);
    if (cell?.type !== "code") return;
    const view = { version_major: 2, version_minor: 1, model_id: this.facts.model };
    const widget = displayData({ [WIDGET_VIEW]: view, "text/plain": "" });
    cell.outputs.clear(); // First, so that nothing from the file comes to be trusted.
    cell.trusted = true;
    cell.sharedModel.setOutputs([widget, displayData(bundle)]);
  }

  /** Give a cell an output, unless it has one. */
  refill(id, bundle) {
    const cell = this.#cell(id);
    if (cell?.type !== "code" || cell.outputs.length > 0) return;
    cell.trusted = true; // The kernel has sanitised it.
    cell.sharedModel.setOutputs([displayData(bundle)]);
  }

  /** Put cells in the place of the `%%plan` cell, as one edit. Says whether it could. */
  replaceCell(cells) {
    const found = this.#locate();
    if (!found || this.manager.context.model.readOnly) return false;
    // A cell that opened the plan with `%plan` may hold other code too, so it stays.
    const replaces = /^\s*%%plan\b/.test(found.cell.getSource());
    this.#document.transact(() => {
      this.#document.insertCells(found.index + 1, cells);
      if (replaces) this.#document.deleteCell(found.index);
    });
    return true;
  }

  /** False once the kernel has restarted. */
  async isConnected() {
    return Boolean((await this.#model())?.comm_live);
  }

  /** The real model, of which anywidget shows only a part. */
  #model() {
    return this.manager?.get_model?.(this.facts.model).catch(() => undefined);
  }

  /**
   * anywidget drops every message to a model that took over 2 s to load, which a busy page can.
   * This hands the messages to the base class, past that check.
   */
  async unblockMessages() {
    const model = await this.#model();
    const base = model && Object.getPrototypeOf(Object.getPrototypeOf(model));
    if (base?._handle_comm_msg) model.comm?.on_msg(base._handle_comm_msg.bind(model));
  }
}

/** The part of the window in which the notebook scrolls. */
function frameAround(node) {
  return node.closest(".jp-WindowedPanel-outer")?.getBoundingClientRect();
}

function displayData(data) {
  return { output_type: "display_data", data, metadata: {} };
}
