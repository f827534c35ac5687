"""The finished file: every row, with the label that a person or else the machine gave it."""

import logging
from collections import Counter
from collections.abc import Iterator
from typing import Any

from metatd.core.errors import counted
from metatd.io.tables.table import Chunk
from metatd.io.writers import Sheet
from metatd.office.coded_file import EMPTY, CodedFile
from metatd.office.standing import Standing

log = logging.getLogger(__name__)

_ADDED = ("final_label", "final_name", "final_source", "decided_by", "decided_at")


def merged_sheet(coded: CodedFile, standing: Standing) -> Sheet:
    """It says how things stand once its last row has been read."""
    join = (coded.reading.columns.label_separator or "|").join
    has_comments = any(e.comment and e.reviewer for own in standing.values() for e in own.entries)
    counts, met = Counter[str](), set()

    def finished(
        key: int,
        labels: tuple[str, ...],
        name: str,
        status: str,
        source: str,
        given: tuple[str, ...],
    ) -> list[Any]:
        met.add(key)
        history, cells = standing.get(key), ["", "", "", "", ""]
        if history and (final := history.final):
            people = [entry.reviewer for entry in history.blind] or [final.reviewer]
            names = join(final.names) if any(final.names) else ""
            outcome, cells = "person", [join(final.labels), names, "person", join(people), final.at]
        elif history and history.is_disputed:
            outcome = "disputed"
        elif key == EMPTY:
            outcome = "empty"
        elif status == "uncodable" or (labels and status != "review"):
            outcome, cells[:3] = "machine" if status else "unchecked", [join(labels), name, source]
        else:
            outcome = "undecided"
        if given and outcome in ("undecided", "disputed"):  # An audit only doubts a label.
            cells[:3] = join(given), name, "given"
        counts[outcome] += 1
        if has_comments:
            cells.append(
                "\n".join(
                    e.comment
                    for e in (history.entries if history else ())
                    if e.comment and e.reviewer
                )
            )
        return cells

    def chunks() -> Iterator[tuple[Chunk, list[list[Any]]]]:
        for _, chunk, own in coded.batches():
            yield (
                chunk,
                list(
                    map(
                        finished,
                        own.keys,
                        own.labels,
                        own.names,
                        own.statuses,
                        own.sources,
                        own.given,
                    )
                ),
            )
        undecided = counts["undecided"] + counts["disputed"]
        summary = (
            f"Of {counted(counts.total(), 'row')}, people decided {counts['person']:,}, "
            f"{counts['machine'] + counts['unchecked']:,} stand as they were, and {undecided:,} "
            "are still undecided"
        ) + f", {counts['disputed']:,} of them since two reviewers disagree" * bool(
            counts["disputed"]
        )
        log.log(logging.WARNING if undecided else logging.INFO, f"{summary}.")
        if counts["unchecked"]:
            log.warning(
                f"The model's labels for {counted(counts['unchecked'], 'row')} came with no "
                "promised precision."
            )
        if lost := sum(key not in met and bool(own.final) for key, own in standing.items()):
            log.warning(
                f"No row of {coded.table.origin} fits {counted(lost, 'decision')} of the ledger. "
                "If "
                "they are not for another file, a text or an id has changed since."
            )

    added = dict.fromkeys([*_ADDED, *["comment"] * has_comments], str)
    return Sheet.beside(coded.table, added, chunks())
