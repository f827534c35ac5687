// Who may use the project, and their sign-in links.
import { aside, bdi, element, setChildren } from "../parts.js";
import { askToRemove, openDialog } from "./dialogs.js";
import { field, form, select, submitButton, textInput } from "./forms.js";
import { get, post, refresh, session } from "./session.js";
import { table } from "./tables.js";
import { actionButton, actions, box, card, note, pageHead, paragraph, strong } from "./widgets.js";

const ROLES = new Map([
  ["coder", "Coder"],
  ["supervisor", "Supervisor"],
]);

// Resolves when the user has closed it.
function showLink({ name, token }, isOwn) {
  const url = `${location.origin}${location.pathname}#token=${encodeURIComponent(token)}`;
  const input = element("input", { value: url, readOnly: true, onfocus: () => input.select() });
  const state = Object.assign(aside(), { role: "status" });
  async function copy() {
    input.select();
    // Only a secure page has the clipboard, and an office's server often is not one.
    const isCopied = await navigator.clipboard?.writeText(url).then(
      () => true,
      () => false,
    );
    state.textContent = isCopied ? "Copied." : "The link is selected. Press Ctrl+C to copy it.";
  }
  const advice = isOwn ? "Keep it safe: you need it to sign in from now on." : `Send it to ${name}, and nobody else.`;
  const dialog = openDialog(
    `The sign-in link of ${name}`,
    note("warn", paragraph(strong("It is shown only this once. "), advice)),
    field("Sign-in link", input),
    state,
    actions(
      actionButton("Copy the link", copy, "main"),
      actionButton("Done", () => dialog.close()),
    ),
  );
  return new Promise((resolve) => dialog.addEventListener("close", resolve));
}

function removeButton(name, onRemoved) {
  async function remove() {
    await post("team/remove", { name });
    await refresh({ identify: true });
    if (session.me) await onRemoved();
  }
  const ask = () => askToRemove(name, "Their link stops working at once. Their decisions stay.", remove);
  return Object.assign(actionButton("Remove", ask, "plain"), { ariaLabel: `Remove ${name}` });
}

function membersCard({ members, managed }, reload) {
  function cells({ name, role }) {
    const who = [bdi(name), name === session.me.name && " (you)"];
    return managed ? [who, ROLES.get(role), removeButton(name, reload)] : [who, ROLES.get(role)];
  }
  const headings = ["Name", "Role", ...(managed ? ["Access"] : [])];
  const fixed =
    !managed && aside("This team comes from a file that was named when metatd was started. Change it there.");
  return card("Members", table("Members", headings, members.map(cells)), fixed);
}

function addCard({ members }, reload) {
  const isFirst = members.length === 0;
  const name = textInput(isFirst ? session.me.name : "");
  const role = select([...ROLES], "coder");
  async function add() {
    const member = await post("team", { name: name.value.trim(), role: isFirst ? "supervisor" : role.value });
    if (isFirst) sessionStorage.token = member.token;
    await showLink(member, isFirst);
    await refresh({ identify: true });
    await reload();
  }
  if (isFirst) {
    const words =
      "You are working alone. Start a team by adding yourself as its supervisor. From then on everyone " +
      "signs in with a link of their own.";
    return card(
      "Start a team",
      paragraph(words),
      form(add, [field("Your name", name)], [submitButton("Start a team")]),
    );
  }
  const fields = box("fields", field("Name", name), field("Role", role));
  return card("Add a member", form(add, [fields], [submitButton("Add")]));
}

function onlyThisComputer() {
  const words =
    "Only this computer can open the project at present. For colleagues to reach it, whoever looks after " +
    "your computers must start metatd for the network, as the manual explains.";
  return note("", paragraph(words));
}

export async function showTeam(screen) {
  const content = box("stack");
  async function load() {
    const team = await get("team");
    const members = team.members.length > 0 && membersCard(team, reload);
    setChildren(content, !team.reachable && onlyThisComputer(), members, team.managed && addCard(team, reload));
  }
  async function reload() {
    await load();
    content.querySelector("input")?.focus();
  }
  const roles = "Coders review rows. Supervisors also add files, change settings, settle disputes and download.";
  screen.classList.add("narrow");
  screen.append(pageHead("Team", roles), content);
  await load();
}
