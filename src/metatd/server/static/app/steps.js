// A task in several steps, of which one is shown. The others keep what the user has entered.
import { element } from "../parts.js";
import { box } from "./widgets.js";

export function stepList(names, current) {
  function step(name, index) {
    const properties = { className: index < current ? "done" : "", ariaCurrent: index === current ? "step" : null };
    return element("li", properties, element("span", {}, name));
  }
  return element("ol", { className: "steps", ariaLabel: "Steps" }, names.map(step));
}

export function steps(names, cards) {
  const list = box("");
  function show(current, { moveFocus = true } = {}) {
    list.replaceChildren(stepList(names, current));
    cards.forEach((card, index) => (card.hidden = index !== current));
    if (!moveFocus || !list.isConnected) return;
    scrollTo(0, 0);
    cards[current].querySelector("h2").focus({ preventScroll: true });
  }
  show(0, { moveFocus: false });
  return { node: box("stack", list, cards), show };
}
