// Questions that come before everything else on the screen.
import { bdi, element } from "../parts.js";
import { form, submitButton } from "./forms.js";
import { actionButton, box, paragraph } from "./widgets.js";

export function openDialog(name, ...children) {
  const dialog = element("dialog", { ariaLabel: name }, box("stack", element("h2", {}, bdi(name)), ...children));
  dialog.onclose = () => dialog.remove();
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

export function closeDialogs() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
}

// Enter and Escape both keep the thing, since the focus starts on Cancel.
export function askToRemove(name, effect, remove) {
  async function submit() {
    await remove();
    dialog.close();
  }
  const cancel = actionButton("Cancel", () => dialog.close());
  const confirm = Object.assign(submitButton("Remove"), { className: "main danger" });
  const dialog = openDialog(`Remove ${name}?`, form(submit, [paragraph(effect)], [confirm, cancel]));
  cancel.focus();
}
