// Pages are built from nodes and never from markup, so text stays text.
function el(spec, ...children) {
  const [tag, ...classes] = spec.split(".").filter(Boolean);
  const node = document.createElement(tag);
  node.classList.add(...classes);
  return fill(node, ...children);
}

function fill(node, ...children) {
  node.replaceChildren();
  for (const child of children.flat(Infinity)) if (child) node.append(child);
  return node;
}

const set = Object.assign;
const one = (selector, within = document) => within.querySelector(selector);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const number = (value) => value.toLocaleString("en");
const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

// The record's messages put names between backticks.
const prose = (text) => text.split(/`([^`]+)`/).map((piece, index) => (index % 2 ? el("code", piece) : piece));
