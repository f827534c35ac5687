"""What changes a project. The commands and the app's jobs both come here, one at a time."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from metatd.core.errors import InputError
from metatd.core.jobs.executor import Executor
from metatd.core.messages import get_logger, plural, quote, quote_list
from metatd.project import batches, taxonomies
from metatd.project.coded_rows import count_new_rows
from metatd.project.coding import code_due_queues
from metatd.project.stored_batch import batch_named, stored_batches
from metatd.project.taxonomies import NewTaxonomy, ProjectTaxonomy, taxonomy_named
from metatd.project.training import (
    must_unlearn,
    start_again,
    train_version,
    unfinished_queues,
    use_version,
)
from metatd.project.versions import version_in_use, versions
from metatd.project.workspace import Workspace
from metatd.review.ledger import now

log = get_logger(__name__)


class Operations:
    """Each can be run again after it was killed, and then does what is left."""

    def __init__(self, workspace: Workspace, executor: Executor, author: str) -> None:
        self.workspace = workspace
        self.database = workspace.database
        self.executor = executor
        self.author = author

    def add_taxonomy(
        self, new: NewTaxonomy, unknown_labels: str = "stop", batch: batches.NewBatch | None = None
    ) -> None:
        """It also codes the batches that are there already. A refusal leaves nothing behind."""
        taxonomy = taxonomies.find_equal(self.database, new)
        # One with no version yet may be from a first attempt at this very job.
        is_new = taxonomy is None or not versions(self.database, taxonomy.number)
        if taxonomy is None:
            taxonomy = self._store_taxonomy(new, unknown_labels)
        elif batch is None:
            log.warning(f"The project has the code {quote(new.name)} already.")
        try:
            if batch:
                batches.add_batch(self.database, batch, self.author)
        except InputError:
            if is_new:
                self.remove_taxonomy(new.name)
            raise
        self.finish_work()

    def _store_taxonomy(self, new: NewTaxonomy, unknown_labels: str) -> ProjectTaxonomy:
        taxonomy = taxonomies.unstored(self.database, new)
        queues = []
        for batch in stored_batches(self.database):
            if batch.has_columns(new.columns.text):
                resolver = new.resolver(unknown_labels)
                queues.append(batches.queue_for(batch, taxonomy, new.columns, resolver))
            else:
                log.warning(
                    f"The batch {quote(batch.name)} lacks {quote_list(new.columns.text)}, and is "
                    f"not coded by {new.name}."
                )
        with self.database.writing():
            taxonomies.store(taxonomy, new, self.author)
            for queue in queues:
                queue.store(self.author)
        classes = plural(sum(taxonomy.level_sizes), "class", "classes")
        log.info(f"Added {new.name}: {classes} on {plural(len(taxonomy.level_sizes), 'level')}.")
        return taxonomy

    def add_batch(self, new: batches.NewBatch) -> None:
        batches.add_batch(self.database, new, self.author)
        self.finish_work()

    def finish_work(self) -> None:
        """Trains each code that has no version fit for use, and codes the queues that await it."""
        for taxonomy in taxonomies.taxonomies(self.database):
            has_version = version_in_use(self.database, taxonomy.number) is not None
            is_due = not has_version or must_unlearn(taxonomy)
            if is_due and self.workspace.queues(taxonomy=taxonomy.number):
                train_version(self.workspace, taxonomy, self.executor, self.author)
        code_due_queues(self.workspace, self.executor)

    def train(self, name: str | None, only_if_new: bool = False) -> None:
        """With no name, every taxonomy."""
        chosen = taxonomies.taxonomies(self.database)
        if name is not None:
            chosen = [taxonomy_named(self.database, name)]
        if not chosen:
            raise InputError("The project has no code list yet. Add one with add-taxonomy.")
        for taxonomy in chosen:
            latest = versions(self.database, taxonomy.number)[-1:]
            if not (only_if_new and latest) or count_new_rows(self.workspace, taxonomy, *latest):
                train_version(self.workspace, taxonomy, self.executor, self.author)
        self.finish_work()

    def use(self, name: str, version: int) -> None:
        use_version(self.workspace, taxonomy_named(self.database, name), version, self.author)
        self.finish_work()

    def change_settings(self, name: str, changes: Mapping[str, Any]) -> None:
        """A new precision or new rules code the unfinished batches again, from the start."""
        taxonomy = taxonomy_named(self.database, name)
        before = taxonomy.settings()
        after = replace(before, **changes)
        readable = {*taxonomy.columns.text, *taxonomy.columns.field, *taxonomy.rule_columns}
        if unreadable := [column for column in after.rule_columns if column not in readable]:
            # Rows that differ only there have been taken for identical.
            raise InputError(
                f"These rules read {quote_list(unreadable)}, and {taxonomy.name} was added without "
                "that column. Add the code list again by another name, with these rules."
            )
        changes_answers = (before.precision, before.rules) != (after.precision, after.rules)
        unfinished = unfinished_queues(self.workspace, taxonomy) if changes_answers else []
        with self.database.writing():
            taxonomy.store_settings(after, self.author)
            start_again(self.database, unfinished)
        if changes_answers and len(unfinished) < len(self.workspace.queues(None, taxonomy.number)):
            log.info("Finished batches keep their codes.")
        self.finish_work()

    def remove_taxonomy(self, name: str) -> None:
        """Its decisions and models stay in the folder, but nothing shows or uses them."""
        number = taxonomy_named(self.database, name).number
        with self.database.writing():
            self.database.rows(
                "UPDATE taxonomies SET removed_at = ? WHERE number = ?", now(), number
            )

    def remove_batch(self, name: str) -> None:
        """Its rows and decisions stay in the folder, but nothing shows or learns from them."""
        batch = batch_named(self.database, name)
        queues = self.workspace.queues(batch=batch.number)
        have_learnt = []
        for facts in queues:
            version = version_in_use(self.database, facts.taxonomy.number)
            has_labels = facts.given_rows or self.workspace.standing(facts).counts()["person"]
            if version and has_labels and facts.number <= version.last_batch:
                have_learnt.append(facts)
        with self.database.writing():
            self.database.rows(
                "UPDATE files SET removed_at = ? WHERE number = ?", now(), batch.number
            )
            for facts in queues:
                self.database.rows("DELETE FROM outcomes WHERE batch = ?", facts.number)
            for facts in have_learnt:
                self.database.rows(
                    "UPDATE queues SET due = 'unlearn' WHERE batch = ?", facts.number
                )
        log.info(f"Removed the batch {quote(batch.name)}.")
        if have_learnt:
            log.warning(
                "The model had learnt from it, and is trained again. Any unfinished batch is coded "
                "anew, and needs new spot checks. Decisions stay."
            )
        self.unlearn_removed_batches()

    def unlearn_removed_batches(self) -> None:
        for taxonomy in filter(must_unlearn, taxonomies.taxonomies(self.database)):
            train_version(self.workspace, taxonomy, self.executor, self.author)
        self.finish_work()
