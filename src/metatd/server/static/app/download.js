// Downloading a coded batch, with a warning if it is not finished.
import { aside, count, request } from "../parts.js";
import { openDialog } from "./dialogs.js";
import { save } from "./files.js";
import { field, form, select, submitButton } from "./forms.js";
import { rowsUndecided } from "./progress.js";
import { batchNamed, path, refresh, withQuery } from "./session.js";
import { actionButton, note, paragraph, strong } from "./widgets.js";

const WORKSHEET_ROWS = 1_048_575;
const FORMATS = [
  ["xlsx", "Excel workbook"],
  ["csv", "CSV"],
  ["parquet", "Parquet"],
  ["jsonl", "JSON Lines"],
];

function warningsAbout(batch) {
  return Object.entries(batch.taxonomies).flatMap(([name, queue]) => {
    const undecided = rowsUndecided(queue);
    const empty = `${count(undecided)} of ${count(batch.rows, "row")} will have no code for ${name}.`;
    const unchecked = `The automatic codes for ${name} still need spot checks, which may send some back to review.`;
    return [undecided > 0 && empty, queue.checks > 0 && unchecked].filter(Boolean);
  });
}

export async function askToDownload(name) {
  await refresh();
  const batch = batchNamed(name);
  const warnings = warningsAbout(batch).map((text) => paragraph(text));
  const isUnfinished = warnings.length > 0;
  const format = select(FORMATS.filter(([each]) => each !== "xlsx" || batch.rows <= WORKSHEET_ROWS));
  const state = Object.assign(aside(), { role: "status" });

  async function download() {
    const chosen = format.value;
    state.textContent = "Writing the file…";
    const route = withQuery(path("batches", name, "export"), { format: chosen });
    const blob = await request(route, null, "blob").finally(() => (state.textContent = ""));
    if (dialog.open) save(blob, `${name}-${isUnfinished ? "unfinished" : "coded"}.${chosen}`);
    dialog.close();
  }
  const parts = [
    isUnfinished && note("warn", paragraph(strong("This batch is not finished.")), warnings),
    paragraph("You get your own rows and columns. Beside them are each code, its name, and where it came from."),
    field("Format", format),
    state,
  ];
  const buttons = [
    submitButton(isUnfinished ? "Download anyway" : "Download"),
    actionButton("Cancel", () => dialog.close()),
  ];
  const dialog = openDialog(`Download ${name}`, form(download, parts, buttons));
}
