"""The finished file: every row, with the label that a person or else the machine gave it."""

import logging
from collections import Counter
from collections.abc import Iterator
from typing import Any

from metatd.core.errors import counted
from metatd.io.tables.table import Chunk
from metatd.io.writers import Sheet
from metatd.office.coded_file import EMPTY, CodedFile, Machine
from metatd.office.standing import History, Standing

log = logging.getLogger(__name__)

FINAL_LABEL = "final_label"
_ADDED = (FINAL_LABEL, "final_name", "final_source", "decided_by", "decided_at")


def merged_sheet(coded: CodedFile, standing: Standing) -> Sheet:
    """It says how things stand once its last row has been read."""
    join = (coded.reading.columns.label_separator or "|").join
    has_comments = any(e.comment and e.reviewer for own in standing.values() for e in own.entries)
    counts, met = Counter[str](), set()

    def finished(row: Machine) -> list[Any]:
        met.add(row.key)
        history, cells = standing.get(row.key) or History(), ["", "", "", "", ""]
        if final := history.final:
            people = [entry.reviewer for entry in history.blind] or [final.reviewer]
            names = join(final.names) if any(final.names) else ""
            outcome, cells = "person", [join(final.labels), names, "person", join(people), final.at]
        elif history.is_disputed:
            outcome = "disputed"
        elif row.key == EMPTY:
            outcome = "empty"
        elif row.status == "uncodable" or (row.labels and row.status != "review"):
            outcome = "machine" if row.status else "unchecked"
            cells[:3] = join(row.labels), row.name, row.source
        else:
            outcome = "undecided"
        if coded.is_audit and row.given and not final:  # An audit only doubts a label.
            cells[:3] = join(row.given), row.name, "given"
        counts[outcome] += 1
        comments = (entry.comment for entry in history.entries if entry.comment and entry.reviewer)
        return [*cells, "\n".join(comments)] if has_comments else cells

    def chunks() -> Iterator[tuple[Chunk, list[list[Any]]]]:
        for _, chunk, rows in coded.batches():
            yield chunk, list(map(finished, rows))
        undecided = counts["undecided"] + counts["disputed"]
        kept = counts["machine"] + counts["unchecked"]
        summary = (
            f"Of {counted(counts.total(), 'row')}, people decided {counts['person']:,}, "
            f"{counted(kept, 'stands as it was', 'stand as they were')}, "
            f"and {counted(undecided, 'is', 'are')} still undecided"
        )
        if counts["disputed"]:
            summary += f", {counts['disputed']:,} of them since two reviewers disagree"
        log.log(logging.WARNING if undecided else logging.INFO, f"{summary}.")
        if counts["unchecked"]:
            log.warning(
                f"The model's labels for {counted(counts['unchecked'], 'row')} came with no "
                "promised precision."
            )
        if lost := sum(key not in met and bool(own.final) for key, own in standing.items()):
            log.warning(
                f"No row of {coded.table.origin} fits {counted(lost, 'decision')} of the ledger. "
                "If they are not for another file, a text or an id has changed since."
            )

    added = dict.fromkeys([*_ADDED, *["decided_comment"] * has_comments], str)
    return Sheet.beside(coded.table, added, chunks())
