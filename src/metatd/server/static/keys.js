// Hands the keyboard to one screen, apart from what is typed into a field.

const CONTROLS = "button, a, summary";

// `actionFor` takes a key's name in lower case, and gives a function or nothing. Returns a function that stops it.
export function listenForKeys(catalogue, actionFor) {
  const catalogueKeys = { "/": () => catalogue.focus(), t: () => catalogue.browse() };

  function onKey(event) {
    const { target } = event;
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || target.closest("dialog")) return;
    if (catalogue.node.contains(target)) return catalogue.onKey(event);
    if (target.matches("textarea, select, input:not([type=checkbox])")) {
      if (event.key === "Escape" || (event.key === "Enter" && target.id === "comment")) target.blur();
      return;
    }
    const key = event.key.toLowerCase();
    if (isForControl(key, target)) return;
    const action = actionFor(key) ?? (catalogue.isShown && catalogueKeys[key]);
    if (!action) return;
    event.preventDefault();
    if (!event.repeat || key === "arrowdown" || key === "arrowup") action();
  }

  const listening = new AbortController();
  document.addEventListener("keydown", onKey, { signal: listening.signal });
  document.addEventListener("click", dropFocus, { signal: listening.signal });
  return () => listening.abort();
}

// A control that was reached by keyboard keeps its usual keys.
function isForControl(key, target) {
  if (!target.matches(":focus-visible")) return false;
  return (key === "enter" && target.matches(CONTROLS)) || (key === " " && target.matches(`${CONTROLS}, input`));
}

// After a click, Enter should accept the row, not press that button again.
function dropFocus(event) {
  if (event.detail) event.target.closest(CONTROLS)?.blur();
}
