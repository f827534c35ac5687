"""A batch with its codes: the user's own rows and columns, and where each code came from."""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from metatd.core.messages import get_logger, plural
from metatd.data.language_tags import check_language, matching_tags
from metatd.data.taxonomy import Taxonomy
from metatd.io.predictions_table import export_columns
from metatd.io.writers import OutputTable
from metatd.project.codings import codings_of
from metatd.project.standing import BLANK, PERSON, REPEAT, SOURCES, UNDECIDED, Standing
from metatd.project.stored_batch import batch_named
from metatd.project.versions import versions
from metatd.project.workspace import Workspace
from metatd.review.history import RowHistory

log = get_logger(__name__)

Origin = tuple[str, str, str]  # A code's version, person and time.
_NO_ORIGIN = ("", "", "")


def export_table(workspace: Workspace, batch_name: str, language: str | None = None) -> OutputTable:
    """As the batch stands now. Its rows are read as they are written, so use one thread."""
    batch = batch_named(workspace.database, batch_name)
    standings = [workspace.standing(facts) for facts in workspace.queues(batch=batch.number)]
    translations = _translations(standings, language)
    for standing in standings:
        _log_summary(standing)
    names = (export_columns(standing.facts.taxonomy.name) for standing in standings)
    added = dict.fromkeys(chain.from_iterable(names), str)
    cells = [
        _cells(standing, translations.get(standing.facts.number), language)
        for standing in standings
    ]
    table = batch.table(with_types=True)
    chunks = (
        (chunk, [list(chain.from_iterable(map(next, cells))) for _ in chunk.rows])
        for chunk in table.chunks
    )
    return OutputTable.extending(table, added, chunks)


def _translations(standings: list[Standing], language: str | None) -> dict[int, Taxonomy]:
    """By queue, the code lists that have names in `language`. There must be at least one."""
    if language is None:
        return {}
    lists = {standing.facts.number: standing.facts.taxonomy.classes() for standing in standings}
    check_language(language, sorted({tag for one in lists.values() for tag in one.name_languages}))
    return {
        queue: classes
        for queue, classes in lists.items()
        if matching_tags(language, classes.name_languages)
    }


def _log_summary(standing: Standing) -> None:
    name = standing.facts.taxonomy.name
    for report in standing.reports():
        (log.warning if report.returned else log.info)(f"{name}: {report.text}")
    if undecided := int(np.count_nonzero(standing.sources == UNDECIDED)):
        log.warning(f"{name}: {plural(undecided, 'row is', 'rows are')} undecided, with no code.")


def _cells(
    standing: Standing, translated: Taxonomy | None, language: str | None
) -> Iterator[tuple[str, ...]]:
    """By row, as `export_columns` names them."""
    facts = standing.facts
    database = facts.batch.database
    code_list = database.batches()[facts.number].code_list
    join = (facts.taxonomy.columns.label_separator or "|").join

    def name_of(id: str) -> str:
        name = code_list.name(id)
        return translated.translate(id, name, language) if translated else name

    label_cells = [
        (join(labels), join(map(name_of, labels))) for labels in standing.label_sets.sets
    ]
    by_coding = {x.number: (str(x.version), "", x.at) for x in codings_of(database, facts.number)}
    by_entry = _origins_of_decisions(standing)

    rows = zip(
        standing.sources.tolist(),
        standing.labels.tolist(),
        standing.answers["coding"].tolist(),
        strict=True,
    )
    for place, (source, labels, coding) in enumerate(rows):
        if source in (UNDECIDED, BLANK):
            yield "", "", SOURCES[source], *_NO_ORIGIN
            continue
        if source in (PERSON, REPEAT):
            origin = by_entry[standing.decision_for(place).entry]
        elif source < UNDECIDED:
            origin = by_coding[coding]
        else:
            origin = "", facts.author, facts.at
        yield *label_cells[labels], SOURCES[source], *origin


def _origins_of_decisions(standing: Standing) -> dict[int, Origin]:
    """By entry. A decision's version is the one whose suggestions were on the screen."""
    facts = standing.facts
    database = facts.batch.database
    numbers = {x.name_in_ledger: str(x.number) for x in versions(database, facts.taxonomy.number)}
    places = np.flatnonzero(np.isin(standing.sources, [PERSON, REPEAT])).tolist()
    decisions = {one.entry: one for one in map(standing.decision_for, places)}
    origins = {}
    for number, decision in decisions.items():
        [entry] = database.rows(
            "SELECT key, model, reviewer, at FROM entries WHERE number = ?", number
        )
        key, model, reviewer, at = entry
        if decision.people and decision.people["blind"]:  # Two or three had a part in it.
            entries = database.entries_where("batch = ? AND key = ?", decision.batch, key)
            reviewer = "|".join(RowHistory.of(entries).reviewers)
        origins[number] = numbers.get(model, ""), reviewer, at
    return origins
