// Building the page. Text only ever goes in as text nodes, so names and notes cannot become markup.

export const $ = (selector, within = document) => within.querySelector(selector);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// The second click of a double click is dropped: by then another alarm's button may lie under the pointer.
export const button = (label, action, className = "") =>
  element("button", { onclick: (event) => event.detail > 1 || action(), className }, label);

// Keeps each item's element from one refresh to the next, so that no button is replaced under a finger.
export function keepInStep(parent, items, keyOf, make) {
  const old = new Map([...parent.children].map((child) => [child.dataset.key, child]));
  const wanted = items.map((item) => {
    const child = old.get(keyOf(item)) ?? make(item);
    child.dataset.key = keyOf(item);
    child.update?.(item);
    return child;
  });
  for (const child of old.values()) if (!wanted.includes(child)) child.remove();
  wanted.forEach((child, index) => {
    if (parent.children[index] !== child) parent.insertBefore(child, parent.children[index] ?? null);
  });
}

export function place(box, [left, top, right, bottom]) {
  const shares = { left, top, width: right - left, height: bottom - top };
  for (const [side, share] of Object.entries(shares)) box.style[side] = `${100 * share}%`;
  return box;
}

export const boxAt = (corners, className, label = "") => place(element("div", { className: `box ${className}` }, label), corners);

let toastTimer;
export function toast(text) {
  const shown = $("#toast");
  shown.textContent = text;
  shown.showPopover();
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => shown.hidePopover(), 8000);
}
