// Parts of a screen that follow the project's status. They are changed in place, so that the focus,
// a selection and an open section all survive. Forms stay outside them.
import { element } from "../parts.js";
import { MissingError, session, watch } from "./session.js";
import { note, paragraph } from "./widgets.js";

const kindOf = (node) => `${node.nodeName} ${node.dataset?.key ?? node.getAttribute?.("class") ?? ""}`;

function update(node, wanted) {
  if (node.nodeType === Node.TEXT_NODE) {
    if (node.data !== wanted.data) node.data = wanted.data;
    return;
  }
  for (const name of node.getAttributeNames()) {
    if (name !== "open" && !wanted.hasAttribute(name)) node.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  }
  node.onclick = wanted.onclick;
  patch(node, [...wanted.childNodes]);
}

// Gives the parent these children, and keeps those of its own that are of the same kind or key.
export function patch(parent, children) {
  const spare = [...parent.childNodes];
  const nodes = children
    .flat()
    .filter(Boolean)
    .map((wanted) => {
      const index = spare.findIndex((node) => kindOf(node) === kindOf(wanted));
      if (index < 0) return wanted;
      const [kept] = spare.splice(index, 1);
      update(kept, wanted);
      return kept;
    });
  for (const node of spare) node.remove();
  nodes.forEach((node, index) => {
    if (parent.childNodes[index] !== node) parent.insertBefore(node, parent.childNodes[index] ?? null);
  });
}

// A node whose children are render()'s, now and after each poll.
export function live(render, className = "stack") {
  const node = element("div", { className }, [render()].flat(2));
  watch(() => {
    try {
      if (session.status) patch(node, [render()].flat());
    } catch (error) {
      if (!(error instanceof MissingError)) throw error;
      patch(node, [note("warn", paragraph(error.message))]); // Somebody has just removed it.
    }
  });
  return node;
}
