const LONGEST_TEXT = 20_000;

/**
 * Answer one of the kernel's questions about the open notebook. `ui/page.py` is the other side.
 * @param {import("./notebook.js").Notebook} notebook
 * @returns {any} Null where the front end does not let us, or the cell is gone.
 */
export function answerAbout(notebook, { what, cell: wanted, source, outputs }) {
  const cells = notebook.cells;
  if (what === "cells") return cells.length ? cells.map(inWords) : null;
  const cell = findCell(cells, wanted);
  if (!cell) return null;
  const isAsExpected = notebook.sourceOf(cell) === wanted.source;
  if (what === "show") return isAsExpected && notebook.setOutputs(cell, outputs, wanted.count);
  if (what === "change" && isAsExpected && !notebook.setSource(cell, source)) return null;
  return notebook.sourceOf(cell);
}

/** A cell that ran before we were loaded has no known id, and old counts are saved in the file. */
function findCell(cells, { id, count, source }) {
  const code = cells.filter((cell) => cell.type === "code");
  if (id) return code.find((cell) => cell.id === id);
  const counted = code.filter((cell) => cell.executionCount === count);
  const same = counted.filter((cell) => cell.sharedModel.getSource() === source);
  const found = same.length ? same : counted;
  return found.length === 1 ? found[0] : undefined;
}

function inWords(cell) {
  const { cell_type, source, execution_count, outputs = [] } = cell.toJSON();
  return { id: cell.id, cell_type, source, execution_count, outputs: outputs.map(withoutBulk) };
}

function withoutBulk({ data = {}, text, metadata: _, ...rest }) {
  const words = ([kind, value]) => [kind, /^text\/(plain|markdown)/.test(kind) ? ends(value) : ""];
  return {
    ...rest,
    text: ends(text ?? ""),
    data: Object.fromEntries(Object.entries(data).map(words)),
  };
}

/** Whole lines from both ends of a long text. */
function ends(value) {
  const text = [value].flat().join("");
  if (text.length <= 2 * LONGEST_TEXT) return text;
  const head = text.slice(0, text.lastIndexOf("\n", LONGEST_TEXT) + 1);
  const tail = text.indexOf("\n", text.length - LONGEST_TEXT);
  return `${head}[... cut ...]${tail < 0 ? "" : text.slice(tail)}`;
}
