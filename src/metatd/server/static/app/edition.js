// Moving to a new edition of a code list. The old one stays.
import { setChildren } from "../parts.js";
import { CodeListPicker } from "./code-list.js";
import { codeHead } from "./code.js";
import { DropZone } from "./files.js";
import { form, submitButton } from "./forms.js";
import { follow, jobPanel } from "./jobs.js";
import { codeNamed, codePath, post } from "./session.js";
import { codeNameField } from "./start.js";
import { steps } from "./steps.js";
import { actionButton, actions, box, card, link, paragraph } from "./widgets.js";

const [LIST_STEP, CONCORDANCE_STEP, DONE_STEP] = [0, 1, 2];

export function showEdition(screen, name) {
  const code = codeNamed(name);
  const concordance = new DropZone("the concordance", "A table with a column of old codes and one of new codes.");
  const newName = codeNameField(`${name}_new`);
  const panel = jobPanel();
  const summary = box("stack");
  let codeList;

  function takeList(confirmed) {
    codeList = confirmed;
    wizard.show(CONCORDANCE_STEP);
  }
  async function submit() {
    if (!concordance.id) throw new Error("Choose the concordance first.");
    const body = { name: newName.value(), ...codeList, concordance: concordance.id };
    const job = await follow(await post(codePath(name, "edition"), body), panel);
    setChildren(summary, paragraph(job.result.summary), actions(link("#/", "Go to the overview", "button main")));
    wizard.show(DONE_STEP);
  }
  const buttons = [submitButton("Add the new edition"), actionButton("Back", () => wizard.show(LIST_STEP))];
  const wizard = steps(
    ["New code list", "Concordance", "Done"],
    [
      card(
        "Which is the new edition?",
        paragraph("It becomes a second code beside this one, which stays as it is."),
        new CodeListPicker(takeList).node,
      ),
      card(
        "How do the old codes become new ones?",
        paragraph(
          "Publishers call this table a concordance or a crosswalk. People's codes carry over where it is sure.",
        ),
        form(submit, [concordance.node, newName.node, panel], buttons),
      ),
      card("The new edition is here", summary),
    ],
  );
  screen.append(codeHead(code, "edition"), wizard.node);
}
