// Uploading a spreadsheet, and showing its first rows.
import { setChildren } from "../parts.js";
import { DropZone, ENCODINGS, isAboutEncoding } from "./files.js";
import { field, select } from "./forms.js";
import { path, post } from "./session.js";
import { table } from "./tables.js";
import { badge, box, note, paragraph } from "./widgets.js";

const LONGEST_CELL = 120;

const shortened = (cell) => (cell.length > LONGEST_CELL ? `${cell.slice(0, LONGEST_CELL)}…` : cell);

// Calls onRead(sheet) whenever the file has been read, and onRead(null) when there is none.
// A sheet is the server's preview, with the file's `upload`, `fileName` and `encoding`.
export class SpreadsheetPicker {
  #codeList;
  #onRead;
  #upload = null;
  #settings = {};
  #reading = box("stack");
  #zone = new DropZone("your spreadsheet", "Excel, CSV or Parquet, with a heading above each column.", {
    onChange: (upload) => this.#take(upload),
  });
  node = box("stack", this.#zone.node, this.#reading);

  // codeList() gives a list that is not in the project yet, so that its column can be recognised.
  constructor(onRead, codeList = () => null) {
    this.#onRead = onRead;
    this.#codeList = codeList;
  }

  async #take(upload) {
    this.#upload = upload;
    this.#settings = {};
    setChildren(this.#reading);
    if (upload) await this.read();
    else this.#onRead(null);
  }

  async read() {
    if (!this.#upload) return;
    const { upload, name } = this.#upload;
    const settings = this.#settings;
    const body = { ...settings, taxonomy: this.#codeList() };
    const preview = await post(path("uploads", upload, "table"), body).catch((error) => error);
    if (settings !== this.#settings) return;

    const hasFailed = preview instanceof Error;
    const problem = hasFailed && Object.assign(note("bad", paragraph(preview.message)), { role: "alert" });
    this.#showSettings(hasFailed ? null : preview, problem);
    this.#onRead(hasFailed ? null : { ...preview, upload, fileName: name, encoding: settings.encoding || null });
  }

  // A choice of sheet or encoding appears when it is needed, and stays for this file.
  #showSettings(preview, problem) {
    this.#reading.querySelector(".note")?.remove();
    if (problem) this.#reading.prepend(problem);
    if (this.#reading.querySelector("select")) return;
    if (preview?.sheets.length > 1) {
      this.#reading.append(this.#setting("Sheet", "sheet", select(preview.sheets, preview.sheet)));
    } else if (problem && isAboutEncoding(problem.textContent)) {
      const hint = "Excel saves a CSV file in the alphabet of your country, unless it is told otherwise.";
      this.#reading.append(this.#setting("The file's alphabet", "encoding", select(ENCODINGS, ""), hint));
    }
  }

  #setting(label, name, control, hint) {
    control.onchange = () => {
      this.#settings = { [name]: control.value };
      this.#onRead(null);
      this.read();
    };
    return field(label, control, hint);
  }
}

// `roles` are pairs of a tag and the columns that have it.
export function firstRows({ columns, rows }, roles) {
  const tagsOf = (name) => roles.filter(([, names]) => names.includes(name)).map(([tag]) => badge(tag, "role"));
  const headings = columns.map(({ name }) => ({ text: name, tags: tagsOf(name) }));
  const cells = rows.map((row) => row.map((cell) => shortened(String(cell ?? ""))));
  const node = table("The first rows", headings, cells);
  node.classList.add("preview");
  return node;
}
