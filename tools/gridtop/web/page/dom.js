// Builds elements and puts them on the page. A string only ever becomes a text node or an attribute's value.

const SVG_TAGS = new Set(["svg", "path", "line", "circle"]);

function setAttribute(element, name, value) {
  if (name === "style") element.style.cssText = value; // the page's policy forbids the attribute
  else element.setAttribute(name, value);
}

// Children and attributes that are null, undefined or false are left out.
const isPresent = (item) => item !== null && item !== undefined && item !== false;

export function h(tag, attributes = {}, ...children) {
  const element = SVG_TAGS.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) if (isPresent(value)) setAttribute(element, name, value);
  element.append(...children.flat(Infinity).filter(isPresent));
  return element;
}

function patchChildren(parent, wanted) {
  wanted.forEach((node, index) => {
    const old = parent.childNodes[index];
    if (!old) parent.append(node);
    else if (old.nodeName !== node.nodeName) old.replaceWith(node);
    else if (!old.isEqualNode(node)) patch(old, node);
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
}

function patch(old, node) {
  if (node.nodeType === Node.TEXT_NODE) {
    old.data = node.data;
    return;
  }
  for (const name of old.getAttributeNames()) if (!node.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of node.attributes) if (old.getAttribute(name) !== value) setAttribute(old, name, value);
  patchChildren(old, [...node.childNodes]);
}

// Changes only what differs, so that focus, selected text and scrolling outlast a refresh.
export function show(id, ...children) {
  patchChildren(document.getElementById(id), [...h("div", {}, children).childNodes]);
}

export const classes = (...names) => names.filter(Boolean).join(" ");
export const note = (text) => h("p", { class: "faint" }, text);
export const percentOf = (fraction) => `${(100 * Math.min(Math.max(fraction, 0), 1)).toFixed(2)}%`;
