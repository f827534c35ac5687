// The plain parts that the app's screens are made of.
import { bdi, element, showNotice } from "../parts.js";

export const box = (className, ...children) => element("div", { className }, ...children);
export const actions = (...children) => box("actions", ...children);
export const paragraph = (...parts) => element("p", {}, ...parts);
export const strong = (...parts) => element("strong", {}, ...parts);
export const link = (href, label, className = "") => element("a", { href, className }, label);

// The tone is "good", "warn", "bad" or none.
export const badge = (text, tone = "") => element("span", { className: `badge ${tone}` }, text);
export const note = (tone, ...children) => box(`note ${tone}`, ...children);

// Tells a live part which node is which.
export function keyed(key, node) {
  node.dataset.key = key;
  return node;
}

export const heading = (level, ...parts) => element(`h${level}`, { tabIndex: -1 }, ...parts);

export function pageHead(name, introduction, ...controls) {
  const words = box("words-of-head", heading(1, bdi(name)), introduction && paragraph(introduction));
  return box("page-head", words, controls.some(Boolean) && actions(...controls));
}

export function card(name, ...children) {
  return element("section", { className: "card" }, name && heading(2, name), ...children);
}

export function disclosure(summary, ...children) {
  return element("details", {}, element("summary", {}, summary), box("stack", ...children));
}

export function deadEnd(message) {
  const wayBack = link("#/", "Go to the overview", "button");
  return card(null, heading(1, "This page cannot be shown"), paragraph(message), actions(wayBack));
}

const busyButtons = new WeakSet();

// A second click is ignored while the first is under way. Disabling the button would lose the focus.
export function actionButton(label, act, className = "") {
  async function onclick({ currentTarget }) {
    if (busyButtons.has(currentTarget)) return;
    busyButtons.add(currentTarget);
    showNotice("");
    try {
      await act();
    } catch (error) {
      showNotice(error.message);
    } finally {
      busyButtons.delete(currentTarget);
    }
  }
  return element("button", { type: "button", className, onclick }, label);
}
