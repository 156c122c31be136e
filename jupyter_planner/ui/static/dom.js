/** Making elements, and changing them no more than needed, so that focus and selection stay. */

/**
 * @param {string} name
 * @param {string} styles Our classes, without their prefix.
 * @param {Record<string, string>} attributes
 * @param {...(Node | string)} children Strings become text.
 * @returns {HTMLElement}
 */
export function element(name, styles = "", attributes = {}, ...children) {
  const node = document.createElement(name);
  if (styles) node.className = styles.replace(/\S+/g, "jpp-$&");
  for (const [key, value] of Object.entries(attributes)) node.setAttribute(key, value);
  node.append(...children);
  return node;
}

/** @param {string} label @param {() => void} onClick */
export function button(label, onClick, styles = "") {
  const node = element("button", `button ${styles}`, { type: "button" }, label);
  const wasCalledOff = followPresses(node);
  node.addEventListener("click", (event) => {
    if (wasCalledOff(event)) return;
    // The second click of a double click would land on whatever took this button's place.
    const repeated = event.detail > 1 && !styles.includes("repeats");
    if (!repeated && node.getAttribute("aria-disabled") !== "true") onClick();
  });
  return node;
}

/**
 * Have a press end as a click on this button, even if the page scrolls or grows under the pointer.
 * @param {HTMLElement} node
 * @returns {(click: MouseEvent) => boolean} Whether the user dragged off it before letting go.
 */
function followPresses(node) {
  let pressedBox = null;
  node.addEventListener("pointerdown", (event) => {
    pressedBox = node.getBoundingClientRect();
    node.setPointerCapture(event.pointerId);
  });
  return ({ detail, clientX: x, clientY: y }) => {
    const isFromKeyboard = detail === 0;
    if (isFromKeyboard || !pressedBox) return false;
    // A click's position is rounded to whole pixels.
    const isInside = ({ left, right, top, bottom }) =>
      x >= left - 1 && x <= right + 1 && y >= top - 1 && y <= bottom + 1;
    return !isInside(pressedBox) && !isInside(node.getBoundingClientRect());
  };
}

/** A line drawing on a 16 × 16 grid. @param {string} path */
export function drawing(path) {
  const namespace = "http://www.w3.org/2000/svg";
  const svg = document.createElementNS(namespace, "svg");
  svg.setAttribute("viewBox", "0 0 16 16");
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(document.createElementNS(namespace, "path")).setAttribute("d", path);
  return svg;
}

/** @param {HTMLElement} node @param {string} label */
export function setName(node, label) {
  node.setAttribute("aria-label", label);
  if (node.tagName === "BUTTON") node.title = label;
}

/** @param {HTMLElement} node @param {string} text */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

const shownHtml = new WeakMap();

/** Only for HTML that the kernel made safe. Says whether it changed. */
export function setHtml(node, html) {
  if (shownHtml.get(node) === html) return false;
  shownHtml.set(node, html);
  node.innerHTML = html;
  return true;
}

/**
 * Make these a parent's children. The one that has the focus never moves: the others go around it.
 * @param {HTMLElement} parent
 * @param {(HTMLElement | false | null | undefined | "")[]} wanted
 */
export function setChildren(parent, wanted) {
  const children = wanted.filter(Boolean);
  const kept = new Set(children);
  for (const child of [...parent.children]) if (!kept.has(child)) child.remove();
  const focused = parent.getRootNode().activeElement;
  let next = parent.firstElementChild;
  for (const child of children) {
    if (child === next || (child.parentNode === parent && child.contains(focused))) {
      next = child.nextElementSibling;
    } else {
      parent.insertBefore(child, next);
    }
  }
}
