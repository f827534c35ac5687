// Hands the keyboard to one screen, apart from what is typed into a field.
// People also type a code or a word without going to the search box. That must reach the box, and decide nothing.

const CONTROLS = "button, a, summary";
const LETTER_MILLISECONDS = 500; // A letter is a shortcut only if no other follows so soon.
const DIGIT_MILLISECONDS = 1500; // Digits that follow each other so soon are a code.
const IMMEDIATE_KEYS = ["j", "k", "x", "c", "f", "/"]; // They decide nothing, and more keys follow at once.

// `screen.actionFor` takes a key's name in lower case, and gives a function or nothing.
// `screen.takesSeveral` says whether digits may choose several classes. Returns a function that stops it.
export function listenForKeys(catalogue, screen) {
  const catalogueKeys = { "/": () => catalogue.focus(), t: () => catalogue.browse() };
  const actionFor = (key) => screen.actionFor(key) ?? (catalogue.isShown && catalogueKeys[key]);
  let letter = ""; // It waits to see whether a word follows.
  let digits = ""; // Each has chosen a suggestion.
  let timer = null;

  function forget() {
    clearTimeout(timer);
    letter = "";
    digits = "";
    delete document.body.dataset.waitingKey;
  }

  function runLetter() {
    const action = letter && actionFor(letter.toLowerCase());
    forget();
    if (action) action();
  }

  function search(character) {
    const typed = digits + letter + character;
    if (screen.takesSeveral) for (const digit of digits) actionFor(digit)?.(); // Takes those choices back.
    forget();
    if (catalogue.isShown) catalogue.searchFor(typed);
  }

  function onCharacter(character) {
    const key = character.toLowerCase();
    const action = actionFor(key);
    const isDigit = /\d/.test(key);
    const continuesCode = isDigit && digits && (!screen.takesSeveral || digits.includes(key));
    if (letter || !action || continuesCode) return search(character);
    clearTimeout(timer);
    if (isDigit) {
      digits += key;
      timer = setTimeout(forget, DIGIT_MILLISECONDS);
      action();
    } else if (IMMEDIATE_KEYS.includes(key)) {
      forget();
      action();
    } else {
      letter = character;
      document.body.dataset.waitingKey = key;
      timer = setTimeout(runLetter, LETTER_MILLISECONDS);
    }
  }

  function onKey(event) {
    const { target } = event;
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || target.closest("dialog")) return;
    if (catalogue.node.contains(target)) return catalogue.onKey(event);
    if (target.matches("textarea, select, input:not([type=checkbox])")) {
      if (event.key === "Escape" || (event.key === "Enter" && target.id === "comment")) target.blur();
      return;
    }
    const key = event.key.toLowerCase();
    if (key === "shift" || isForControl(key, target)) return;
    if (/^[\p{L}\p{N}]$/u.test(key) || (key.length === 1 && (letter || digits))) {
      event.preventDefault();
      if (!event.repeat) onCharacter(event.key);
      return;
    }
    runLetter();
    const action = actionFor(key);
    if (!action) return;
    event.preventDefault();
    if (!event.repeat || key === "arrowdown" || key === "arrowup") action();
  }

  const listening = new AbortController();
  document.addEventListener("keydown", onKey, { signal: listening.signal });
  document.addEventListener("click", dropFocus, { signal: listening.signal });
  // A click may show another row, which a waiting letter was not meant for.
  document.addEventListener("pointerdown", forget, { signal: listening.signal });
  return () => {
    forget();
    listening.abort();
  };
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
