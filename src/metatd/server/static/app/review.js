// The screens on which rows are decided: the workbench, under its batch's name.
import { bdi } from "../parts.js";
import { openWorkbench } from "../workbench.js";
import { batchNamed, isSupervisor, onLeave, session } from "./session.js";
import { box, heading } from "./widgets.js";

function showWorkbench(screen, batch, view) {
  const codes = Object.keys(batchNamed(batch).taxonomies);
  if (codes.length === 0) throw new Error("This batch has no code to review.");
  if (view.code && !codes.includes(view.code)) throw new Error(`This batch has no code called “${view.code}”.`);

  const container = box("");
  screen.classList.add("full");
  screen.append(heading(1, bdi(batch)), container);
  const user = { reviewer: session.me.name, isSupervisor: isSupervisor() };
  onLeave(openWorkbench(container, { batch, codes, ...user, ...view }).close);
}

export function showReview(screen, batch, row) {
  showWorkbench(screen, batch, { mode: "review", row });
}

export function showList(screen, batch, code) {
  showWorkbench(screen, batch, { mode: "list", code });
}

export function showDisputes(screen, batch) {
  showWorkbench(screen, batch, { mode: "disputes" });
}
