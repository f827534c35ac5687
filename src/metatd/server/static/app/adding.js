// The job that adds a code or a batch, and the way back to its form if it does not succeed.
import { aside } from "../parts.js";
import { checkbox } from "./forms.js";
import { follow, jobPanel } from "./jobs.js";
import { path, post, session } from "./session.js";
import { actionButton, card } from "./widgets.js";

// What to do with codes that the list lacks. It is asked only once a file has been refused for them.
export function unknownCodes() {
  const { node, input } = checkbox("Treat rows whose code is not in the code list as uncoded");
  node.hidden = true;
  function skipAndSendAgain() {
    node.hidden = false;
    input.checked = true;
    input.form.requestSubmit();
  }
  const remedy = actionButton("Treat those rows as uncoded", skipAndSendAgain);
  return { node, remedy, policy: () => (input.checked ? "skip" : "stop") };
}

const exists = ([kind, name]) => Boolean(session.status?.[kind].some((each) => each.name === name));

// A card that shows the job.
export class Addition {
  #panel = jobPanel();
  node = card(
    "Learning and coding",
    this.#panel,
    aside("A large file takes some minutes. The work goes on if you leave this page."),
  );

  follow(job) {
    return follow(job, this.#panel);
  }

  // `kind` is "taxonomies" or "batches". It calls onStart() unless the request is refused at once.
  async run(kind, body, unknown, onStart) {
    const parts = [[kind, body.name], body.batch && ["batches", body.batch.name]];
    const newParts = parts.filter((part) => part && !exists(part));
    const job = await post(path("project", kind), body);
    onStart();
    try {
      await this.follow(job);
    } catch (error) {
      if (error.job?.remedy === "skip_unknown_labels") error.remedy = unknown.remedy;
      if (error.job?.state === "cancelled") await this.#takeBack(newParts.filter(exists));
      throw error;
    }
  }

  // A job that is cancelled while it trains has stored its code and batch, whose names the form still needs.
  async #takeBack(parts) {
    for (const [kind, name] of parts) {
      await this.follow(await post(path("project", kind, name, "remove")));
    }
  }
}
