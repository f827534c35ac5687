// The review's routes. `serve` has one queue, and a project's batch has one for each code. Both give the screen
//   { record: { address, row, id, cells: [{ column, value }] } or null,
//     codes: [{ name, multiLabel, progress, current, isOpen }] }
// where `address` is what `load` takes to get that record again. A batch also names its codes that are `notReady`.
import { request } from "./parts.js";

class Queues {
  constructor(reviewer) {
    this.reviewer = reviewer;
  }

  get(route, query = {}) {
    return request(`${route}?${new URLSearchParams({ ...query, reviewer: this.reviewer })}`);
  }

  post(route, body) {
    return request(route, { ...body, reviewer: this.reviewer });
  }

  decide(code, decision) {
    return this.post(this.route(code, "queue/decisions"), decision);
  }

  undo(code, batch) {
    return this.post(this.route(code, "queue/undo"), { batch });
  }
}

// The one queue of `metatd serve --review`. Its code has no name.
export class FileQueue extends Queues {
  constructor(reviewer, multiLabel) {
    super(reviewer);
    this.multiLabel = multiLabel;
  }

  route(code, path) {
    return path;
  }

  addressOf(row) {
    return row.key;
  }

  async next(disputes) {
    return this.#asRecord(await this.post("queue/next", { disputes }));
  }

  async load(key) {
    return this.#asRecord(await this.get(`queue/rows/${key}`));
  }

  async rows(code, filters) {
    return { ...(await this.get("queue/rows", filters)), multiLabel: this.multiLabel };
  }

  #asRecord({ progress, current }) {
    const codes = [{ name: "", multiLabel: this.multiLabel, progress, current, isOpen: true }];
    if (!current) return { record: null, codes };
    const cells = current.cells.map((value, position) => ({ column: progress.columns[position], value }));
    return { record: { address: current.key, row: current.row, id: current.id, cells }, codes };
  }
}

export class BatchQueues extends Queues {
  #taxonomies = null;

  constructor(reviewer, batch, codes) {
    super(reviewer);
    this.codes = codes;
    this.batch = batch;
    this.root = `batches/${encodeURIComponent(batch)}`;
  }

  route(code, path) {
    return `${this.root}/${encodeURIComponent(code)}/${path}`;
  }

  addressOf(row) {
    return row.row;
  }

  async next(disputes) {
    return this.#asRecord(await this.post(`${this.root}/next`, { disputes }).catch(markWaiting));
  }

  async load(row) {
    return this.#asRecord(await this.get(`${this.root}/records/${encodeURIComponent(row)}`).catch(markWaiting));
  }

  async rows(code, filters) {
    const page = await this.get(this.route(code, "queue/rows"), filters).catch(markWaiting);
    this.#taxonomies ??= (await request("project")).taxonomies;
    return { ...page, multiLabel: this.#taxonomies.some(({ name, multi_label }) => name === code && multi_label) };
  }

  #asRecord({ record, codes }) {
    return {
      record: record && { ...record, address: record.row },
      notReady: this.codes.filter((name) => !Object.hasOwn(codes, name)),
      codes: Object.entries(codes).map(([name, code]) => ({
        name,
        multiLabel: code.multi_label,
        progress: code.progress,
        current: code.current,
        isOpen: code.is_open,
      })),
    };
  }
}

// Asking for a batch's rows meets a conflict only while they await their first coding.
function markWaiting(error) {
  throw Object.assign(error, { isWaiting: error.status === 409 });
}
