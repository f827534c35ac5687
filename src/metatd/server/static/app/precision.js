// Choosing how often an automatic code must be right.
import { element } from "../parts.js";
import { goInsteadTo } from "./addresses.js";
import { shareBar } from "./charts.js";
import { form, radioCards, submitButton } from "./forms.js";
import { follow, jobPanel } from "./jobs.js";
import { rowsToReview } from "./progress.js";
import { batchesWith, codeNamed, codePath, post } from "./session.js";
import { stepList } from "./steps.js";
import { card, note, pageHead, paragraph, strong } from "./widgets.js";
import { inWords, share } from "./wording.js";

export const START_STEPS = ["Code list", "Spreadsheet", "Coding", "Precision"];
export const DEFAULT_PRECISION = 0.9;
const USUAL_PRECISIONS = [0.8, 0.9, 0.95, 0.98];

// At any precision. Until then, people must teach it.
const canCodeAlone = (code) => code.shares.some((each) => each.share > 0);

function precisionOption(code, precision) {
  const automatic = code.shares.find((each) => each.precision === precision)?.share;
  const effect = automatic ? `About ${share(automatic)} of new rows would be automatic` : "None would be automatic yet";
  const content = [strong(`${inWords(precision)} automatic codes are right`)];
  if (automatic !== undefined) content.push(element("span", { className: "aside" }, effect), shareBar(automatic));
  return { value: precision, content };
}

export function precisionChoice(code) {
  const precisions = [...new Set([...USUAL_PRECISIONS, code.precision])].sort();
  return radioCards(
    "At least",
    precisions.map((each) => precisionOption(code, each)),
    code.precision,
  );
}

function nextStep(name) {
  const batch = batchesWith(name).findLast((each) => rowsToReview(each.taxonomies[name]) > 0);
  if (batch && !canCodeAlone(codeNamed(name))) return { label: "Start reviewing", parts: ["review", batch.name] };
  return { label: "Continue", parts: [""] };
}

// The last step of adding a code.
export function showChoosePrecision(screen, name) {
  const code = codeNamed(name);
  const choice = precisionChoice(code);
  const panel = jobPanel();
  const next = nextStep(name);

  async function submit() {
    if (choice.value() !== codeNamed(name).precision) {
      await follow(await post(codePath(name, "settings"), { precision: choice.value() }), panel);
    }
    if (screen.isConnected) goInsteadTo(...next.parts);
  }
  const outlook =
    !canCodeAlone(code) &&
    note(
      "",
      paragraph(strong("You code the first rows, from metatd's suggestions. "), "It learns as you go."),
      paragraph(code.outlook),
    );
  const explanation = paragraph("People review the other rows, so a higher bar is more work. You can change it later.");
  const choiceForm = form(submit, [outlook, choice.node, panel], [submitButton(next.label)]);
  screen.classList.add("narrow");
  screen.append(
    pageHead("One last choice"),
    stepList(START_STEPS, START_STEPS.length - 1),
    card("How often must an automatic code be right?", explanation, choiceForm),
  );
}
