// What spot checks and the test for shift say about a batch's automatic codes, in plain words.
import { count, element } from "../parts.js";
import { badge } from "./widgets.js";
import { share } from "./wording.js";

const VERDICTS = {
  unfinished: ["Checks to do", "", "Until all the spot checks are done, the automatic codes' precision is an estimate."],
  few: ["Too few to tell", "", ""],
  measured: ["Checked", "good", ""],
  passed: ["Checked", "good", "That fits the promise, but does not prove it."],
  shown: ["Checked", "good", "The promise is kept."],
  failed: ["Failed its checks", "bad", ""],
};
const WIDEST_TELLING_INTERVAL = 0.3;
const SOURCES = {
  "back-off": "Broader codes:",
  rule: "Codes from rules:",
  index: "Codes from the index:",
  concordance: "Codes from the concordance:",
};

function checkedWords({ rows, precision, low, high }) {
  const range = `${Math.floor(100 * low)}% to ${Math.ceil(100 * high)}%`;
  return `${share(precision)} right in ${count(rows, "spot check")}, so ${range} of them all.`;
}

function verdictLine({ source, result, returned, checks }) {
  // A small batch passes on a handful of checks, which must not look like an assurance.
  const isVague = ["passed", "measured"].includes(result) && checks?.high - checks?.low > WIDEST_TELLING_INTERVAL;
  const [mark, tone, meaning] = VERDICTS[isVague ? "few" : result];
  const sentences = [
    SOURCES[source],
    returned > 0 && `${count(returned, "row")} went back to review.`,
    checks && result !== "unfinished" && checkedWords(checks),
    meaning,
  ];
  return element("p", { className: "verdict" }, badge(mark, tone), " ", sentences.filter(Boolean).join(" "));
}

export function verdictLines(queue) {
  const verdicts = queue.verdicts.filter(({ automatic, returned }) => automatic || returned);
  const shift = "These texts are unlike those that metatd learnt from, so fewer are automatic.";
  return [
    ...verdicts.map(verdictLine),
    queue.shifted && element("p", { className: "verdict" }, badge("Unusual", "warn"), " ", shift),
  ];
}
