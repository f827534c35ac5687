// Sends a record's answers, one code after another, and says what became of each.
import { count, listOf } from "./parts.js";
import { describeLeft } from "./session.js";

// One code's failure does not stop the others. An outcome has either `error`, or `saved` and `left`.
export async function saveAnswers(session, step, answers) {
  const outcomes = [];
  for (const answer of answers.filter(({ isUnsaved }) => isUnsaved)) {
    try {
      outcomes.push({ answer, ...(await session.decide(step, answer.name, answer.decision())) });
      answer.isSaved = true;
    } catch (error) {
      outcomes.push({ answer, error });
    }
  }
  return outcomes;
}

function describeRepeats({ action, row }) {
  return action !== "skip" && row.repeats > 1 ? `${count(row.repeats - 1, "identical row")} too` : "";
}

function describeChoice({ action, chosen }) {
  if (action === "skip") return "";
  return action === "uncodable" ? " as impossible to code" : ` as ${listOf([...chosen.keys()])}`;
}

function describeCode({ answer, saved }) {
  const others = [saved > 1 && count(saved, "row"), describeRepeats(answer)].filter(Boolean).join(", and ");
  return others ? `${answer.name} (${others})` : answer.name;
}

// Such as "Saved 3 rows as 211.", or with several codes "Row 7: saved industry (3 rows); skipped occupation."
export function describeSaved(outcomes, record, hasSeveralCodes) {
  if (!outcomes.length) return "";
  const left = describeLeft(outcomes.reduce((sum, outcome) => sum + outcome.left, 0));
  if (!hasSeveralCodes) {
    const [{ answer, saved }] = outcomes;
    const repeats = describeRepeats(answer);
    const verb = answer.action === "skip" ? "Skipped" : "Saved";
    return `${verb} ${count(saved, "row")}${describeChoice(answer)}${repeats && `, and ${repeats}`}.${left}`;
  }
  const skipped = outcomes.filter(({ answer }) => answer.action === "skip");
  const decided = outcomes.filter(({ answer }) => answer.action !== "skip");
  const parts = [
    decided.length > 0 && `saved ${listOf(decided.map(describeCode))}`,
    skipped.length > 0 && `skipped ${listOf(skipped.map(describeCode))}`,
  ];
  return `Row ${record.row}: ${parts.filter(Boolean).join("; ")}.${left}`;
}

// `wasOvertaken` on an outcome says that someone else decided that code after it was shown.
export function describeFailure(outcomes, answers) {
  const failures = outcomes.filter(({ error }) => error);
  const sentences = [];
  if (answers.length > 1) {
    const names = (some) => listOf(some.map(({ name }) => name));
    const saved = answers.filter(({ isSaved }) => isSaved);
    if (saved.length) sentences.push(`Saved: ${names(saved)}.`);
    for (const message of new Set(failures.map(({ error }) => error.message))) {
      const same = failures.filter(({ error }) => error.message === message);
      sentences.push(`Not saved: ${names(same.map(({ answer }) => answer))}. ${message}`);
    }
  } else {
    sentences.push(`Not saved. ${failures[0].error.message}`);
  }
  if (failures.some(({ wasOvertaken }) => wasOvertaken)) {
    sentences.push("Accept to replace that with yours, or skip to keep it.");
  } else if (failures.some(({ error }) => !error.status || error.status >= 500)) {
    sentences.push("What you chose is still here, so you can try again.");
  }
  return sentences.join(" ");
}
