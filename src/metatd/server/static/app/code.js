// A code's page: its settings and its versions. Its other pages share the head.
import { aside, count, element, listOf, setChildren } from "../parts.js";
import { address, goInsteadTo } from "./addresses.js";
import { askToRemove } from "./dialogs.js";
import { DropZone } from "./files.js";
import { checkbox, field, form, submitButton } from "./forms.js";
import { follow, jobPanel } from "./jobs.js";
import { live } from "./live.js";
import { precisionChoice } from "./precision.js";
import { codeNamed, codePath, isSupervisor, post, refresh } from "./session.js";
import { versionsCard } from "./versions.js";
import { actionButton, box, card, disclosure, pageHead, paragraph } from "./widgets.js";
import { inWords, sizeOfList } from "./wording.js";

const TABS = [
  ["code", "Versions and settings"],
  ["audit", "Audit"],
  ["totals", "Totals"],
  ["edition", "New edition"],
];

export function codeHead(code, currentTab) {
  function tab([name, label]) {
    return element("a", { href: address(name, code.name), ariaCurrent: name === currentTab ? "page" : null }, label);
  }
  const tabs = isSupervisor() && element("nav", { className: "tabs", ariaLabel: "This code's pages" }, TABS.map(tab));
  const columns = listOf(code.text.map((name) => `“${name}”`));
  return box("", pageHead(code.name, `${sizeOfList(code)}, chosen from the text in ${columns}.`), tabs);
}

// Only the spot checks have a usual share, which is null.
function shareInput(value) {
  const input = element("input", { type: "number", min: 0, max: 100, step: "any", required: value !== null });
  if (value === null) input.placeholder = "Usual";
  else input.defaultValue = Number((100 * value).toFixed(4));
  return input;
}

function rulesControls(code) {
  const zone = new DropZone("a file of rules", "Columns “pattern” and “label”.", { isSmall: true });
  const removal = checkbox("Remove the rules");
  const explanation = aside(
    "A rule gives its code to every text that fits its pattern, such as “*nurse*”. A new file replaces the rules.",
  );
  const summary = code.rules ? `Rules (${count(code.rules)})` : "Rules (none)";
  const node = disclosure(summary, explanation, zone.node, code.rules > 0 && removal.node);
  return { node, value: () => zone.id ?? (removal.input.checked ? "" : undefined) };
}

function settingsForm(code, onSaved) {
  const precision = precisionChoice(code);
  const checks = shareInput(code.check_share);
  const doubles = shareInput(code.double_share);
  const rules = rulesControls(code);
  const panel = jobPanel();

  // Only what was changed is sent, so that another supervisor's changes stand.
  async function submit() {
    const changed = (input) => (input.value === input.defaultValue ? undefined : input.valueAsNumber / 100);
    const body = {
      precision: precision.value() === code.precision ? undefined : precision.value(),
      check_share: changed(checks),
      double_share: changed(doubles),
      rules: rules.value(),
    };
    if (Object.values(body).every((value) => value === undefined)) throw new Error("Nothing has been changed.");
    await follow(await post(codePath(code.name, "settings"), body), panel);
    onSaved();
  }
  const parts = [
    precision.node,
    field("Automatic rows to spot-check, in %", checks, "Usually 2%, up to 400 rows, and more if need be. 0 is none."),
    field("Rows for two coders, in %", doubles, "Neither sees the other's answer. A supervisor settles disputes."),
    rules.node,
    aside("A new precision or new rules apply to the batches that are not finished, and to later ones."),
    panel,
  ];
  return form(submit, parts, [submitButton("Save settings")]);
}

function settingsCard(name) {
  if (!isSupervisor()) {
    const promise = () => paragraph(`At least ${inWords(codeNamed(name).precision)} automatic codes must be right.`);
    return card("Settings", live(promise));
  }
  const holder = box("");
  const state = element("p", { className: "note good", role: "status" });
  function onSaved() {
    setChildren(holder, settingsForm(codeNamed(name), onSaved));
    state.textContent = "The settings are saved.";
    holder.querySelector("button.main:last-child").focus();
  }
  holder.oninput = () => (state.textContent = "");
  setChildren(holder, settingsForm(codeNamed(name), onSaved));
  return card("Settings", holder, state);
}

function removeButton(name) {
  const effect = "Every batch loses this code. Its versions and decisions will no longer be shown or downloaded.";
  async function remove() {
    await post(codePath(name, "remove"));
    await refresh();
    goInsteadTo("");
  }
  return actionButton("Remove this code", () => askToRemove(name, effect, remove), "plain quiet");
}

export function showCode(screen, name) {
  const head = codeHead(codeNamed(name), "code");
  const side = box("stack", settingsCard(name), isSupervisor() && aside(removeButton(name)));
  screen.append(head, box("with-sidebar wide-sidebar", versionsCard(name), side));
}
