// A suggested class, with the reasons for it.
import { aside, bdi, breadcrumbs, button, element, kbd, score, title } from "./parts.js";

const ANCESTORS_SHOWN = 3;

function matchesAndPlace({ words, path }) {
  const marks = words.flatMap((word) => [" ", element("mark", {}, bdi(word))]);
  if (!marks.length && !path.length) return null;
  const matches = marks.length > 0 && ["Matches", ...marks, path.length > 0 && " · "];
  return aside(matches, breadcrumbs(path.slice(-ANCESTORS_SHOWN)));
}

function similarTexts({ similar }) {
  const quote = ({ text, origin }, position) => [
    position ? "; " : "Like ",
    element("q", { dir: "auto" }, text),
    ` (${origin})`,
  ];
  return similar.length > 0 && aside(similar.flatMap(quote));
}

// So that all the suggestions are in view, only the one that the reviewer last pressed has its reasons in full.
export function suggestionItem(suggestion, rank, answer, choose) {
  const isChosen = answer.chosen.has(suggestion.id);
  const pick = button({ className: "line", ariaPressed: isChosen, onclick: () => choose(suggestion) },
    kbd(rank < 9 ? String(rank + 1) : "·"),
    title(suggestion),
    suggestion.score !== null && element("span", { className: "aside" }, score(suggestion.score)),
  );
  const notes = suggestion.notes.length > 0 && aside(bdi(suggestion.notes.join("; ")));
  const className = answer.lastPressed === suggestion.id ? "" : "brief";
  return element("li", { className }, pick, matchesAndPlace(suggestion), similarTexts(suggestion), notes);
}
