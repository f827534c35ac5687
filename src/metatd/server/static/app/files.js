// Files on their way to the server, and back.
import { aside, bdi, element, setChildren } from "../parts.js";
import { session, withQuery } from "./session.js";
import { actionButton, box, paragraph, strong } from "./widgets.js";
import { fileSize } from "./wording.js";

export const ENCODINGS = [
  ["", "Unicode (UTF-8)"],
  ["cp1252", "Western European (Windows)"],
  ["cp1250", "Central European (Windows)"],
  ["cp1251", "Cyrillic (Windows)"],
  ["cp1253", "Greek (Windows)"],
  ["cp1254", "Turkish (Windows)"],
  ["cp1255", "Hebrew (Windows)"],
  ["cp1256", "Arabic (Windows)"],
  ["cp932", "Japanese (Shift JIS)"],
  ["gb18030", "Simplified Chinese"],
  ["cp950", "Traditional Chinese"],
  ["cp949", "Korean"],
];

export const isAboutEncoding = (message) => /\bencoding\b/.test(message);

// Only XMLHttpRequest reports an upload's progress.
function send(file, transfer, onProgress) {
  return new Promise((resolve, reject) => {
    transfer.open("POST", withQuery("uploads", { name: file.name }));
    transfer.responseType = "json";
    transfer.setRequestHeader("Content-Type", "application/octet-stream");
    if (sessionStorage.token) transfer.setRequestHeader("Authorization", `Bearer ${sessionStorage.token}`);
    transfer.upload.onprogress = ({ loaded }) => onProgress(loaded);
    transfer.onabort = () => reject(new Error("The upload was cancelled."));
    transfer.onerror = () => reject(new Error("The file did not arrive. Check that it is a file, and try again."));
    transfer.onload = () => {
      if (transfer.status < 300) resolve(transfer.response);
      else reject(new Error(transfer.response?.detail ?? `The upload failed (${transfer.status}).`));
    };
    transfer.send(file);
  });
}

function onlyFile(files) {
  const limit = session.me.upload_limit;
  if (files.length > 1) throw new Error("Drop one file at a time.");
  const [file] = files;
  if (file.size === 0) throw new Error(`“${file.name}” is empty.`);
  if (file.size > limit) {
    throw new Error(`“${file.name}” has ${fileSize(file.size)}, and the limit is ${fileSize(limit)}.`);
  }
  return file;
}

// A place to drop or choose one file. `upload` is the server's {upload, name, bytes}, or null.
export class DropZone {
  upload = null;
  #what;
  #hint;
  #onChange;
  #isBusy = false;
  #state = element("div", { className: "drop-state", role: "status" });
  #problem = element("div", { className: "note bad", role: "alert" });
  #input = element("input", { type: "file", hidden: true });
  #choose = actionButton("Choose a file", () => this.#input.click());
  #target = box("drop", this.#state, this.#choose, this.#input);
  node = box("stack", this.#target, this.#problem);

  // onChange(upload) may be slow, and may throw to refuse the file. It gets null when the old file is gone.
  constructor(what, hint, { onChange = () => {}, isSmall = false } = {}) {
    this.#what = what;
    this.#hint = hint;
    this.#onChange = onChange;
    this.#input.ariaLabel = `File of ${what}`;
    this.#input.onchange = () => this.#take([...this.#input.files]);
    this.#target.classList.toggle("small", isSmall);
    this.#target.ondragover = () => this.#target.classList.add("hovered");
    this.#target.ondragleave = () => this.#target.classList.remove("hovered");
    this.#target.ondrop = (event) => this.#take([...event.dataTransfer.files]);
    this.#showFile();
  }

  // The upload's id, or null. A form must not be sent without a file that is still on its way.
  get id() {
    if (this.#isBusy) throw new Error(`Wait until ${this.#what} has been read.`);
    return this.upload?.upload ?? null;
  }

  #showFile() {
    const { upload } = this;
    const limit = `Up to ${fileSize(session.me.upload_limit)}.`;
    if (upload) setChildren(this.#state, paragraph(strong(bdi(upload.name))), aside(fileSize(upload.bytes)));
    else setChildren(this.#state, paragraph(strong(`Drop ${this.#what} here`)), aside(`${this.#hint} ${limit}`));
    this.#choose.textContent = upload ? "Choose another file" : "Choose a file";
    this.#choose.classList.toggle("main", !upload && !this.#target.classList.contains("small"));
    this.#target.classList.toggle("filled", Boolean(upload));
  }

  async #take(files) {
    this.#input.value = ""; // So that the same file can be chosen again, once it is mended.
    this.#target.classList.remove("hovered");
    if (this.#isBusy || files.length === 0) return;
    this.#isBusy = true;
    setChildren(this.#problem);
    try {
      const file = onlyFile(files);
      this.upload = null;
      await this.#onChange(null);
      const upload = await this.#send(file);
      setChildren(this.#state, paragraph("Reading ", bdi(file.name)), element("progress", { ariaLabel: "Reading" }));
      await this.#onChange(upload);
      this.upload = upload;
    } catch (error) {
      setChildren(this.#problem, paragraph(error.message));
    } finally {
      this.#isBusy = false;
      this.#showFile();
    }
  }

  #send(file) {
    const transfer = new XMLHttpRequest();
    const progress = element("progress", { max: file.size, value: 0, ariaLabel: "Uploaded" });
    const words = paragraph("Uploading ", bdi(file.name), ` (${fileSize(file.size)}) `);
    words.append(actionButton("Cancel", () => transfer.abort(), "plain"));
    setChildren(this.#state, words, progress);
    return send(file, transfer, (bytes) => (progress.value = bytes));
  }
}

export function save(blob, fileName) {
  const mark = fileName.endsWith(".csv") ? "\ufeff" : ""; // Excel needs it to read UTF-8.
  const href = URL.createObjectURL(new Blob([mark, blob], { type: blob.type }));
  element("a", { href, download: fileName }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

// A text that a spreadsheet would run as a formula gets a leading apostrophe, as in every CSV file of ours.
function csvCell(value) {
  if (typeof value !== "string") return value ?? "";
  const text = /^([\t\r]|\s*[=+\-@])/.test(value) ? `'${value}` : value;
  return `"${text.replaceAll('"', '""')}"`;
}

export function saveCsv(rows, fileName) {
  const lines = rows.map((cells) => `${cells.map(csvCell).join(",")}\r\n`);
  save(new Blob(lines, { type: "text/csv" }), fileName);
}
