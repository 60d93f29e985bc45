// Building elements and wording numbers. Text is only ever set as text, never parsed as markup.

export const byId = (id) => document.getElementById(id);
export const all = (selector, root = document) => [...root.querySelectorAll(selector)];

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

export function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export const swatch = (color) => html("i", { class: "swatch", style: `background:${color}` });

const wholeFormat = new Intl.NumberFormat("en-US");
const roughFormat = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });

export const whole = (count) => wholeFormat.format(count);
export const rough = (value) => (Number.isInteger(value) ? wholeFormat : roughFormat).format(value).replace("-", "−");
export const cellCount = (count) => `${whole(count)} ${count === 1 ? "cell" : "cells"}`;
export const percent = (share) => (share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`);
export const clamp = (value, low, high) => Math.min(high, Math.max(low, value));

export function download(name, text) {
  const url = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
  html("a", { href: url, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}
