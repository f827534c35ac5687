// Rows whose code may be wrong, the most suspect first.
import { aside, bdi, count, setChildren } from "../parts.js";
import { address } from "./addresses.js";
import { codeHead } from "./code.js";
import { form, submitButton } from "./forms.js";
import { follow, jobPanel } from "./jobs.js";
import { codeNamed, codePath, get, post } from "./session.js";
import { classList, table } from "./tables.js";
import { actionButton, actions, badge, box, card, link, paragraph } from "./widgets.js";
import { dateAndTime } from "./wording.js";

const FINDINGS_AT_ONCE = 100;

function findingCells(finding) {
  const { batch, row, id, text, given, suggested } = finding;
  const record = [link(address("review", batch, row), bdi(id || `Row ${row}`)), aside(bdi(batch))];
  const why = finding.is_settled ? badge("Settled", "good") : finding.finding;
  return [record, text, classList(given), classList(suggested), why];
}

function findingsTable(findings) {
  const node = box("stack");
  function show(most) {
    const headings = ["Record", "Text", "Its code", "May be better", "Why"];
    const rest = findings.length - most;
    const more = rest > 0 && actions(actionButton(`Show more (${count(rest)} left)`, () => showMore(most)));
    setChildren(node, table("Findings", headings, findings.slice(0, most).map(findingCells)), more);
  }
  function showMore(shown) {
    show(shown + FINDINGS_AT_ONCE);
    node.querySelectorAll("tbody a")[shown].focus();
  }
  show(FINDINGS_AT_ONCE);
  return node;
}

function findingsCard({ at, summary, findings }) {
  const advice = findings.length > 0 && "Open a record to keep its code or change it.";
  const list = findings.length > 0 && findingsTable(findings);
  return card("Findings", paragraph(summary, " ", advice), aside(`Audited on ${dateAndTime(at)}`), list);
}

export async function showAudit(screen, name) {
  const route = codePath(name, "audit");
  const panel = jobPanel();
  const results = box("");
  const start = submitButton("Start an audit");

  async function showLatest() {
    try {
      setChildren(results, findingsCard(await get(route)));
      Object.assign(start, { textContent: "Audit again", className: "" });
    } catch (error) {
      if (error.status !== 404) throw error;
    }
  }
  async function audit() {
    await follow(await post(route), panel);
    await showLatest();
  }
  const explanation = paragraph(
    "An audit judges each coded row by all the others, and lists those whose code looks wrong. It changes nothing.",
  );
  const controls = card("Find rows that may be miscoded", form(audit, [explanation, panel], [start]));
  screen.append(codeHead(codeNamed(name), "audit"), controls, results);
  await showLatest();
}
