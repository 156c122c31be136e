import { Connection } from "./connection.js";
import { View } from "./view.js";

/** The widget's entry point. anywidget calls it once for each model. */
export default function checklist() {
  let connection;
  return {
    // The kernel is greeted from here, because a cell that is off screen may never be rendered.
    initialize({ model }) {
      connection = new Connection(model);
    },

    render({ el }) {
      const view = new View(connection);
      const update = () => {
        if (!connection.parts.size) return;
        view.update();
        if (view.node.parentNode !== el) el.append(view.node);
      };
      connection.listeners.add(update);
      update();
      return () => {
        connection.listeners.delete(update);
        view.dispose();
        view.node.remove();
      };
    },
  };
}
