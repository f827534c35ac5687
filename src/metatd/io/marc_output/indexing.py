"""Adding classes to MARC records, each with a field 883 that says that a machine gave it."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from typing import IO, NamedTuple, Self

from metatd.core.errors import InputError
from metatd.core.files import FilePath
from metatd.core.messages import get_logger, plural, quote
from metatd.data.taxonomy import Taxonomy
from metatd.io.documents.marc import DELETED, scheme_of
from metatd.io.marc_output.records import XML_END, XML_START, Record, binary_records, xml_records

log = get_logger(__name__)

_PROCESS = "metatd"  # io/outputs.py knows an earlier output by it.
_PROVENANCE_TAG = "883"
_FULLY_MACHINE_GENERATED = "0 "
_DEWEY_TAGS = ("082", "083")
# By tag. In a subject's, 7 says that $2 names the source. In 082, 4 says that the number is not
# the Library of Congress's.
_INDICATORS = {"080": "  ", "082": "04", "083": "0 ", "084": "  "}
_INDICATORS |= dict.fromkeys(["648", "650", "651", "655", *map(str, range(690, 700))], " 7")
_TARGET = re.compile(r"(\d{3})(?:\$\w+|[a-z\d])?:(\S+)", re.ASCII)
_ADVICE = (
    "Give --marc-field a tag and the code of the source: 650:gnd for subjects, 082:23 for an "
    "edition of Dewey, or 084:bk for another classification. The tags are 080, 082 to 084, 648, "
    "650, 651, 655 and 690 to 699."
)


class ScoredLabel(NamedTuple):
    id: str
    score: float


@dataclass(frozen=True)
class TargetField:
    tag: str
    source: str  # For $2.

    @classmethod
    def choose(cls, typed: str | None, label_columns: Sequence[str]) -> Self:
        """By default the field that the model learnt from, if that named its scheme."""
        if typed is None and len(label_columns) != 1:
            raise InputError(f"The model does not say which field its labels are for. {_ADVICE}")
        match = _TARGET.fullmatch(label_columns[0] if typed is None else typed.strip())
        if match and match[1] in _INDICATORS:
            return cls(match[1], match[2])
        if typed is None:
            raise InputError(f"The model does not say which field its labels are for. {_ADVICE}")
        raise InputError(f"Cannot write to {quote(typed)}. {_ADVICE}")

    def is_in(self, record: Record) -> bool:
        """In the fields of Dewey and UDC, $2 is only the edition."""
        wanted = self.source.partition("/")[0].lower()
        for one in record.fields:
            if one.tag != self.tag:
                continue
            if self.tag in ("080", *_DEWEY_TAGS):
                return True
            source = dict(record.subfields(one)).get("2", "")
            if scheme_of(one.tag, one.data[1:2].decode("latin-1"), source) == wanted:
                return True
        return False

    def add_to(self, record: Record, labels: Sequence[ScoredLabel], taxonomy: Taxonomy) -> None:
        first_link = 1 + max(_link_numbers(record), default=0)
        for number, (id, score) in enumerate(labels, first_link):
            link = ("8", f"{number}\\p")  # The type p is "metadata provenance".
            is_subject = self.tag.startswith("6")
            heading = (taxonomy.name(id) if is_subject else taxonomy.notation(id)) or id
            uris = [("0", uri)] if (uri := taxonomy.uri(id)) else []
            subfields = [link, ("a", heading), *uris, ("2", self.source)]
            record.add(self.tag, _INDICATORS[self.tag], subfields)
            provenance = [link, ("a", _PROCESS), ("c", f"{score:.3f}")]
            provenance.append(("d", f"{date.today():%Y%m%d}"))
            record.add(_PROVENANCE_TAG, _FULLY_MACHINE_GENERATED, provenance)


def _link_numbers(record: Record) -> list[int]:
    return [int(number) for _, data in record.fields for number in re.findall(rb"\x1f8(\d+)", data)]


@dataclass(frozen=True)
class MarcFile:
    path: FilePath
    is_xml: bool
    encoding: str | None


def write_indexed(
    file: IO[bytes],
    as_xml: bool,
    source: MarcFile,
    answers: Iterable[Sequence[ScoredLabel]],
    target: TargetField,
    taxonomy: Taxonomy,
) -> None:
    """Reads the source again, since it may hold more than fits in memory. Each has an answer."""
    path = source.path
    records = xml_records(path) if source.is_xml else binary_records(path, source.encoding)
    outcomes: Counter[str] = Counter()
    file.write(XML_START if as_xml else b"")
    for number, labels in enumerate(answers, 1):
        record = next(records, None)
        if record is None:
            raise InputError(f"{path} changed while it was read.")
        if record.leader[5] == DELETED:
            outcomes["are deleted"] += 1
        elif target.is_in(record):  # A cataloguer's work stands, and so does an earlier run's.
            outcomes["have such a field already"] += 1
        elif labels:
            target.add_to(record, labels, taxonomy)
            outcomes["added"] += 1
        else:
            outcomes["have no label that is sure enough"] += 1
        try:
            file.write(record.as_xml() if as_xml else record.as_binary())
        except InputError as error:
            raise InputError(f"{path}, record {number}: {error}") from error
    if next(records, None):
        raise InputError(f"{path} changed while it was read.")
    file.write(XML_END if as_xml else b"")

    total = outcomes.total()
    summary = f"Added {target.tag} to {outcomes.pop('added', 0):,} of {plural(total, 'record')}."
    if outcomes:
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in outcomes.items())
        summary += f" Of the rest, {reasons}."
    log.info(summary)
