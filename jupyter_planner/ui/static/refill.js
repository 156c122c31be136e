import { Notebook } from "./notebook.js";

/** An invisible widget that gives other cells back the saved results that Run All has cleared. */
export default {
  initialize({ model }) {
    const notebook = new Notebook(model);
    for (const [cell, bundle] of Object.entries(JSON.parse(model.get("facts").results))) {
      notebook.refill(cell, bundle);
    }
  },
};
