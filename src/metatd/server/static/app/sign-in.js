// Signing in and out, and giving a name where no token does.
import { bdi, element } from "../parts.js";
import { goTo } from "./addresses.js";
import { field, form, submitButton, textInput } from "./forms.js";
import { refresh, session } from "./session.js";
import { actionButton, actions, card, heading, note, paragraph, strong } from "./widgets.js";

const TOKEN_IN_LINK = /#token=([^&\s]+)/;

function tokenOf(text) {
  const token = TOKEN_IN_LINK.exec(text)?.[1];
  return token ? new URLSearchParams(`token=${token}`).get("token") : null;
}

// No other token can be sent in a header.
const keepToken = (token) => (sessionStorage.token = token.replace(/[^ -~]/g, "?"));

// The token must not stay in the address, where it would be bookmarked or shown to others.
export function takeTokenFromAddress() {
  const token = tokenOf(location.hash);
  if (!token) return false;
  keepToken(token);
  history.replaceState(null, "", "#/");
  return true;
}

export function showSignIn(screen) {
  const input = element("input", { type: "password", required: true, autocomplete: "current-password" });
  const wrong = "That link or token is not valid. Ask your supervisor for a new one.";
  const refused = Boolean(sessionStorage.token) && note("warn", paragraph(wrong));
  async function signIn() {
    if (refused) refused.remove();
    keepToken(tokenOf(input.value) ?? input.value.trim());
    await refresh({ identify: true });
    if (session.needsToken) throw new Error(wrong);
  }
  const tokenField = field("Your sign-in link or token", input, "Your supervisor gives you this.");
  screen.classList.add("slim");
  screen.append(card(null, heading(1, "Sign in"), refused, form(signIn, [tokenField], [submitButton("Sign in")])));
  input.focus();
}

async function signOut() {
  sessionStorage.removeItem("token");
  history.replaceState(null, "", "#/");
  await refresh({ identify: true });
}

function nameForm() {
  const input = textInput(session.me.name, { autocomplete: "name" });
  async function rename() {
    const hadName = Boolean(session.me.name);
    if (!input.value.trim()) throw new Error("Give your name.");
    localStorage.setItem("reviewer", input.value.trim());
    if (hadName) goTo("");
    await refresh({ identify: true });
  }
  return form(
    rename,
    [field("Your name", input, "It is kept with each of your decisions.")],
    [submitButton("Continue")],
  );
}

export function showName(screen) {
  const { name, role, can_rename } = session.me;
  const who = can_rename ? nameForm() : paragraph("You are signed in as ", strong(bdi(name)), `, a ${role}.`);
  const leave = Boolean(sessionStorage.token) && actions(actionButton("Sign out", signOut));
  screen.classList.add("slim");
  screen.append(card(null, heading(1, can_rename ? "Who are you?" : "Your account"), who, leave));
  screen.querySelector("input")?.focus();
}
