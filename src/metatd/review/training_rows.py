"""A ledger's decisions as rows to train on."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from itertools import permutations, takewhile

from metatd.core.errors import InputError
from metatd.core.messages import get_logger, plural
from metatd.labels.corrections import DecidedRow
from metatd.review.history import RowHistory
from metatd.review.ledger import Entry, Ledger
from metatd.storage.code_list import CodeList

log = get_logger(__name__)


def superseded_rows(ledgers: Sequence[Sequence[Entry]]) -> list[set[int]]:
    """For each ledger's entries, the keys of the rows that a copy of it has newer word of.

    A backup would otherwise bring back a decision that has been undone or replaced since.
    """
    superseded: list[set[int]] = [set() for _ in ledgers]
    for (position, entries), (_, others) in permutations(enumerate(ledgers), 2):
        pairs = zip(entries, others, strict=False)
        common = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
        if common:
            changed_here = {entry.key for entry in entries[common:]}
            superseded[position] |= {entry.key for entry in others[common:]} - changed_here
    return superseded


def decided_rows(
    ledger: Ledger,
    code_list: CodeList,
    is_old_edition: Callable[[CodeList], bool],
    successors: dict[str, list[str]],
    uncodable: str | None,
    superseded: Collection[int] = (),
) -> tuple[list[DecidedRow], list[DecidedRow]]:
    """The decisions under the old edition, for a concordance to carry over; and those that hold.

    `successors` are those of the deprecated concepts in the list that is trained for. The rows
    whose keys are `superseded` are left to another copy of the ledger.
    """
    batches = ledger.batches()
    lists = {batch.code_list for batch in batches.values()}
    old_lists = set(filter(is_old_edition, lists))
    usable_lists = old_lists | set(filter(code_list.is_related_to, lists))

    entries = ledger.entries()
    histories: defaultdict[int, RowHistory] = defaultdict(RowHistory)
    for entry in entries:
        made_under = batches[entry.batch].code_list
        if made_under not in usable_lists:
            continue
        history = histories[entry.key]
        if (final := history.final) and not code_list.holds(entry.labels, made_under):
            # A later edition lacked the row's class, which still stands under this one.
            earlier_list = batches[final.batch].code_list
            if code_list.holds(final.labels, earlier_list) and not made_under.holds(
                final.labels, earlier_list
            ):
                continue
        history.add(entry)
    if entries and not histories:
        raise InputError(
            f"The decisions in {ledger.path} were made under another code list. If that is an "
            "earlier edition of this one, give its --concordance."
        )

    for key in superseded:
        histories.pop(key, None)

    left_out: Counter[str] = Counter()
    left_out["on which two reviewers disagree"] = sum(h.is_disputed for h in histories.values())
    left_out["with no second coding yet"] = sum(h.awaits_second_coder for h in histories.values())
    old_rows = []
    rows = []
    for final in sorted(final for history in histories.values() if (final := history.final)):
        made_under = batches[final.batch].code_list
        row = ledger.row_of(final)
        if not final.labels:
            if uncodable:
                rows.append(row._replace(labels=(uncodable,)))
            else:
                left_out["marked uncodable, which --uncodable LABEL would learn from"] += 1
        elif made_under in old_lists:
            old_rows.append(row)
        elif all(
            code_list.means_the_same(id, made_under) or len(successors.get(id, ())) == 1
            for id in final.labels
        ):
            rows.append(row)
        else:
            left_out["whose class is gone or has another name, for want of a --concordance"] += 1
    for reason, count in (+left_out).items():
        log.warning(f"Left out {plural(count, 'row')} of {ledger.path} {reason}.")
    return old_rows, rows
