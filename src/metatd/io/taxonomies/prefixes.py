"""Codes that nest by how they are written: `111` under `11`, and `311` under `31-33`."""

import re
from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator

from metatd.data.taxonomy import MAX_DEPTH
from metatd.io.taxonomies.draft import Draft

_RANGE = re.compile(r"([A-Z]{0,2}\d[\w.]*|[A-Z]{1,2}) ?[-–/] ?([A-Z]{0,2}\d[\w.]*|[A-Z]{1,2})")
_PATENT_CLASS = re.compile(r"([A-HY])(\d\d)([A-Z])(?:( *\d+)/\d+)?")
_CHECK_DIGIT = re.compile(r"(?<=^\d{8})-\d$")


def _ranges_in(codes: Iterable[str]) -> dict[str, tuple[str, str]]:
    """The codes that span others. If any reads backwards, the dash is just a separator."""
    found = {
        c: (m[1], m[2]) for c in codes if (m := _RANGE.fullmatch(c)) and len(m[1]) == len(m[2])
    }
    backwards = sum(low > high for low, high in found.values())
    starts = [low for low, _ in found.values()]
    # `01-01`, `01-02` and `01-03` are three children of `01`.
    if 10 * backwards > len(found) or 3 * len(set(starts)) < 2 * len(starts) > 4:
        return {}
    return {code: (low, high) for code, (low, high) in found.items() if low <= high}


def _numbered_in_turn(codes: Collection[str]) -> bool:
    """Whether `3.10` is the tenth under `3`, as in an outline, and not a part of `3.1`."""
    dotted = [code.rpartition(".") for code in codes if "." in code]
    if any(re.fullmatch(r"\d(\..*)?", head) for head, _, _ in dotted):
        return True
    long = [(head, int(last)) for head, _, last in dotted if re.fullmatch(r"\d{2,6}", last)]
    return bool(long) and all(f"{head}.{number - 1}" in codes for head, number in long)


class Nesting:
    def __init__(self, codes: Collection[str]) -> None:
        self._ranges = _ranges_in(codes)
        plain = {code for code in codes if code not in self._ranges}
        self._by_segment = _numbered_in_turn(plain)
        # Where all are as long as each other, zeros stand for the levels that a code lacks.
        self._padded = len({len(code.partition(".")[0]) for code in plain}) == 1 and any(
            re.fullmatch(r"[^.]*[1-9][^.]*00", code) for code in map(_without_check_digit, plain)
        )
        self._stems = {self._stem(code): code for code in sorted(plain, reverse=True)}
        self._longest = max(map(len, codes), default=0)
        self._spans: dict[int, list[tuple[str, str, str]]] = {}
        for code, (low, high) in self._ranges.items():
            self._spans.setdefault(len(low), []).append((low, high, code))
        for spans in self._spans.values():
            spans.sort(key=lambda span: span[1], reverse=True)
            spans.sort(key=lambda span: span[0])

    def _stem(self, code: str) -> str:
        if patent := re.fullmatch(r"([A-HY]\d\d[A-Z]) *(\d+)/(\d+)", code):
            return f"{patent[1]} {patent[2]}/" + (patent[3] if patent[3].strip("0") else "")
        code = _without_check_digit(code)
        return code.rstrip("0") or "0" if self._padded and "." not in code else code

    def _narrowest_span(self, low: str, high: str, other_than: str) -> str | None:
        spans = self._spans.get(len(low), [])
        for place in reversed(range(bisect_right(spans, low, key=lambda span: span[0]))):
            if spans[place][1] >= high and spans[place][2] != other_than:
                return spans[place][2]
        return None

    def parent_of(self, code: str) -> str:
        """The nearest listed code above `code`, or an empty string."""
        low, high = self._ranges.get(code) or (self._stem(code),) * 2
        for length in range(min(len(low), self._longest), 0, -1):
            start = low[:length]
            above = self._stems.get(start) or (
                self._stems.get(self._stem(start)) if self._padded else None
            )
            splits_a_number = self._by_segment and low[length - 1 : length + 1].isdigit()
            if (
                length < len(low)
                and above not in (None, code)
                and high.startswith(start)
                and not splits_a_number
            ):
                return above or ""
            if span := self._narrowest_span(start, high[:length], code):
                return span
        return ""


def _without_check_digit(code: str) -> str:
    return _CHECK_DIGIT.sub("", code)


def _prefixes(code: str, by_segment: bool) -> Iterator[str]:
    if patent := _PATENT_CLASS.fullmatch(code):
        yield from (code[:1], code[:3], code[:4])
        if patent[4]:
            yield f"{code[:4]}{patent[4]}/00"
        return
    for length in range(1, min(len(code), MAX_DEPTH // 2)):
        if code[length - 1].isalnum() and not (by_segment and code[length].isalnum()):
            yield code[:length]


def from_prefixes(codes: Collection[str]) -> Draft:
    """The codes, under every prefix that they have."""
    draft, by_segment = Draft("the prefixes of the codes"), _numbered_in_turn(set(codes))
    for code in codes:
        parent = ""
        for id in dict.fromkeys([*_prefixes(code, by_segment), code]):
            draft.add(id, parent)
            parent = id
    return draft
