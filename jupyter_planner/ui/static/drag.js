/**
 * Let a list item be dragged by its grip. Pointer events serve touch too, and unlike native
 * dragging they are not taken over by the notebook.
 * @param {HTMLElement} grip
 * @param {HTMLElement} item
 * @param {(position: number) => void} onDrop Called with the item's new index.
 */
export function makeDraggable(grip, item, onDrop) {
  grip.addEventListener("pointerdown", (start) => {
    if (start.button !== 0) return;
    start.preventDefault();
    grip.setPointerCapture(start.pointerId);
    const items = [...item.parentElement.children];
    const others = items.filter((other) => other !== item);
    const from = items.indexOf(item);
    let position = from;
    const dragging = new AbortController();
    const listen = (type, handler) =>
      grip.addEventListener(type, handler, { signal: dragging.signal });
    const clearMarks = () => {
      for (const other of items) delete other.dataset.drag;
    };

    listen("pointermove", ({ clientY }) => {
      position = others.filter((other) => {
        const { top, height } = other.getBoundingClientRect();
        // A step takes another's place as soon as the pointer is well inside that one.
        const edge = items.indexOf(other) < from ? 0.75 : 0.25;
        return clientY > top + height * edge;
      }).length;
      clearMarks();
      item.dataset.drag = "lifted";
      if (position !== from) items[position].dataset.drag = position < from ? "above" : "below";
    });
    listen("pointerup", () => position !== from && onDrop(position));
    listen("lostpointercapture", () => {
      clearMarks();
      dragging.abort();
    });
  });
}
