// A code's versions: how each compares with the one before it, and which is in use.
import { aside, count } from "../parts.js";
import { differencePicture } from "./charts.js";
import { openDialog } from "./dialogs.js";
import { jobButton } from "./jobs.js";
import { live } from "./live.js";
import { codeNamed, codePath, get, isSupervisor } from "./session.js";
import { classList, table } from "./tables.js";
import { actionButton, actions, badge, box, disclosure, heading, keyed, note, paragraph } from "./widgets.js";
import { dateAndTime, exactShare } from "./wording.js";

const VERSIONS_SHOWN = 4;
const VERDICTS = {
  better: ["Better", "good"],
  same: ["No clear difference", ""],
  worse: ["Worse", "bad"],
  unmeasured: ["Not compared", ""],
};

const ids = (classes) => JSON.stringify(classes.map(({ id }) => id).sort());
const points = (value) => `${value < 0 ? "−" : "+"}${Math.abs(100 * value).toFixed(1)}`;

async function showChanges(code, { version, comparison }) {
  const { rows } = await get(codePath(code.name, "versions", version, "changes"));
  function outcome(row) {
    if (ids(row.after) === ids(row.true)) return badge("Now right", "good");
    return ids(row.before) === ids(row.true) ? badge("Now wrong", "bad") : badge("Still wrong");
  }
  const cells = (row) => [row.text, classList(row.true), classList(row.before), classList(row.after), outcome(row)];
  const headings = ["Text", "Right code", `Version ${comparison.against}`, `Version ${version}`, "Change"];
  const dialog = openDialog(
    `Rows that version ${version} codes differently`,
    rows.length < comparison.changed && aside(`${count(rows.length)} of the ${count(comparison.changed)}`),
    table("The rows that change", headings, rows.map(cells)),
    actions(actionButton("Close", () => dialog.close())),
  );
  dialog.classList.add("large");
}

function changesButton(code, entry) {
  const label = `See the ${count(entry.comparison.changed, "row")} that changed`;
  return actions(actionButton(label, () => showChanges(code, entry), "plain"));
}

function comparisonPicture({ comparison, verdict }, reach) {
  const { against, before, after, difference, low, high } = comparison;
  const words =
    `Right: ${exactShare(after)}, against ${exactShare(before)} for version ${against}. ` +
    `That is ${points(difference)} points (95% interval ${points(low)} to ${points(high)}).`;
  return differencePicture(comparison, reach, VERDICTS[verdict]?.[1] ?? "", words);
}

function versionEntry(code, entry, reach) {
  const { version, comparison } = entry;
  const verdict = VERDICTS[entry.verdict];
  const name = heading(3, `Version ${version}`, entry.in_use && badge("In use", "role"), verdict && badge(...verdict));
  const learnt = entry.rows ? `learnt from ${count(entry.rows, "row")}` : "learnt from the classes' names";
  const facts = aside([dateAndTime(entry.at), entry.by, learnt].filter(Boolean).join(" · "));
  const useLabel = version < code.version ? `Go back to version ${version}` : `Use version ${version}`;
  const use = isSupervisor() && !entry.in_use && jobButton(useLabel, codePath(code.name, "use"), { version });
  const changes = comparison?.changed > 0 && changesButton(code, entry);
  const parts = [box("card-head", box("", name, facts), use), paragraph(entry.text)];
  return keyed(version, box("version stack", parts, comparison && comparisonPicture(entry, reach), changes));
}

function versionList(code) {
  const newestFirst = code.versions.toSorted((first, second) => second.version - first.version);
  const ends = code.versions.flatMap(({ comparison }) => (comparison ? [comparison.low, comparison.high] : []));
  const reach = Math.max(0.01, ...ends.map(Math.abs));
  const isShown = (entry, index) => index < VERSIONS_SHOWN || entry.in_use;
  const entries = (wanted) => newestFirst.filter(wanted).map((entry) => versionEntry(code, entry, reach));
  const earlier = entries((entry, index) => !isShown(entry, index));
  return [...entries(isShown), earlier.length > 0 && disclosure(`Earlier versions (${earlier.length})`, earlier)];
}

function versionsOf(name) {
  const code = codeNamed(name);
  const news = code.new_rows ? `${count(code.new_rows, "coded row")} not learnt yet.` : "Every coded row is learnt.";
  const explanation = aside(
    `${news} metatd trains by itself as decisions come in, and uses a new version unless it is worse.`,
  );
  const train = isSupervisor() && jobButton("Train now", codePath(name, "train"));
  return [
    box("card-head", box("", heading(2, "Versions"), explanation), train),
    !code.can_promise && note("", paragraph(code.outlook)),
    ...versionList(code),
  ];
}

export const versionsCard = (name) => live(() => versionsOf(name), "card");
