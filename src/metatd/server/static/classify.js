// The classify view of `metatd serve`: a typed text, and its place in the tree.
import { Catalogue } from "./catalogue.js";
import { listenForKeys } from "./keys.js";
import { aside, byId, element, fill, newestOnly, request, showNotice } from "./parts.js";
import { showTree } from "./reasons.js";

const TYPING_PAUSE_MILLISECONDS = 120;

function requestClasses() {
  const text = byId("text").value;
  const cells = [...byId("fields").querySelectorAll("input")].map((input) => [input.name, input.value]);
  const row = Object.fromEntries([[byId("text").name, text], ...cells]);
  return request("classify", { text: cells.length ? row : text, explain: true });
}

function describeOverride({ labels, status, source }) {
  if (status === "uncodable") return "This text cannot be coded.";
  return source && source !== "model" ? `The ${source} gives ${labels.join(", ")}.` : "";
}

function showClasses(result, current = 0) {
  if (byId("classify").hidden) return;
  const { labels, explanations } = result;
  const override = describeOverride(result);
  showNotice("");
  showTree(explanations, { current, labels, onPick: (rank) => showClasses(result, rank) });
  if (override) {
    byId("tree").prepend(element("p", {}, element("strong", {}, override), " The model alone would say:"));
  } else if (!labels.length && byId("text").value.trim()) {
    byId("tree").append(aside("Nothing in the text leads to a class."));
  }
}

const classify = newestOnly(requestClasses, showClasses);

// `info` is the model's, from /info.
export function prepareClassify(info) {
  byId("text").name = info.text_columns[0];
  const field = (name) => element("label", {}, `${name} `, element("input", { name, size: 10 }));
  fill("fields", (info.fields ?? []).map(field));
  let typingTimer;
  byId("typing").oninput = () => {
    clearTimeout(typingTimer);
    typingTimer = setTimeout(classify, TYPING_PAUSE_MILLISECONDS);
  };
}

// `actionFor` gives the keys that lead out of this view.
export function openClassify(actionFor) {
  const catalogue = new Catalogue(() => false);
  byId("side").append(catalogue.node);
  catalogue.show("taxonomy");
  const stopListening = listenForKeys(catalogue, actionFor);
  byId("classify").hidden = false;
  byId("text").focus();
  classify();
  return {
    close() {
      stopListening();
      catalogue.node.remove();
      byId("classify").hidden = true;
    },
  };
}
