"""Codes that nest by how they are written: `111` under `11`, and `311` under `31-33`."""

import re
from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator, Sequence

from metatd.data.taxonomy import MAX_DEPTH
from metatd.io.taxonomies.draft import Draft
from metatd.io.taxonomies.grid import mostly

_RANGE = re.compile(r"([A-Z]{0,2}\d[\w.]*|[A-Z]{1,2}) ?[-–/] ?([A-Z]{0,2}\d[\w.]*|[A-Z]{1,2})")
_PATENT_CLASS = re.compile(r"([A-HY])(\d\d)([A-Z])(?:( *\d+)/\d+)?")
_CHECKED = re.compile(r"(\d{5,})-\d")
_WILDCARD = re.compile(r"(.*?\w)(?:[-.]?(?:xx+|XX+|\*+)|(?:\.[-xX])+)")
_ENDS_IN_NUMBER = re.compile(r"(.*?)(?<!\d)([1-9]\d{0,8})")
_ROMAN = re.compile(r"(\w+ )?[IVXL]+\.?")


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


def _numbers_are_whole(codes: Collection[str]) -> bool:
    """Whether `AB10` follows `AB9`, and is no part of `AB1`."""
    families: dict[str, set[int]] = {}
    for match in filter(None, map(_ENDS_IN_NUMBER.fullmatch, codes)):
        families.setdefault(match[1], set()).add(int(match[2]))
    # Both `AB1-1` and `AB10-1`: a level starts with a mark, so a digit does not start one.
    marked = {head[:-1] for head in families if head[-1:] in tuple("-._/") and head[:-1] in codes}
    if any(head[-2:].isdigit() and head[:-1] in marked for head in marked):
        return True
    contested = [
        numbers
        for head, numbers in families.items()
        if head and any(number // 10 in numbers for number in numbers)
    ]
    in_turn = sum(10 in numbers and mostly(len(numbers), max(numbers)) for numbers in contested)
    return mostly(in_turn, len(contested))


def _padded_widths(codes: Collection[str]) -> tuple[int, int]:
    """How many digits the top level has, and how many each further one, in zero-padded codes."""
    width = len(next(iter(codes)))
    if width < 4 or not all(code.isdigit() for code in codes):
        return 1, 1
    stems = {code.rstrip("0") or "0" for code in codes}
    # `14` and `25` have no `1` or `2` above them; or `101` shows that the zero of `10` is a digit.
    lacking = {stem[0] for stem in stems if len(stem) == 2} - stems
    if len(lacking) < 2 and not (width > 5 and any(stem[1:2] == "0" for stem in stems)):
        return 1, 1
    stems = {stem.ljust(2, "0") for stem in stems}
    below = [stem for stem in stems if len(stem) > 2]
    pairs = {stem + "0" * (len(stem) % 2) for stem in stems}
    by_digit = sum(stem[:-1] in stems for stem in below)
    by_pair = sum(stem[: (len(stem) - 1) // 2 * 2] in pairs for stem in below)
    in_pairs = width % 2 == 0 and 4 * by_digit < 3 * len(below) and mostly(by_pair, len(below))
    return 2, 1 + in_pairs


class Nesting:
    def __init__(self, codes: Collection[str]) -> None:
        codes = set(codes)
        # `14Axx` stands for all that starts with `14A`.
        wild = ((code, _WILDCARD.fullmatch(code)) for code in codes if len(code) < 100)
        self._wild = {code: m[1] for code, m in wild if m and m[1] not in codes}
        dashed = {stem for code, stem in self._wild.items() if code.startswith(f"{stem}-")}
        self._ranges = _ranges_in(code for code in codes if code.partition("-")[0] not in dashed)
        bodies = {match[1] for match in map(_CHECKED.fullmatch, codes) if match}
        self._checked = mostly(len(bodies), len(codes))
        if self._checked:
            self._ranges = {}
        plain = {code for code in codes if code not in self._ranges}
        bare = bodies if self._checked else {self._wild.get(code, code) for code in plain}
        self._by_segment = _numbered_in_turn(bare) or _numbers_are_whole(bare)
        # Where all are as long as each other, zeros stand for the levels that a code lacks.
        numbered = {code for code in bare if any(map(str.isdigit, code))}
        widths = {len(code.partition(".")[0]) for code in numbered}
        self._padded = len(widths) == 1 and any(
            code.endswith("00") and "." not in code and re.search("[1-9]", code)
            for code in numbered
        )
        self._width = max(widths, default=0)
        self._top, self._step = _padded_widths(numbered) if self._padded else (1, 1)
        self._top = max(self._top, 1 + self._checked)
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
        if self._checked and (checked := _CHECKED.fullmatch(code)):
            code = checked[1]
        if code in self._wild or not self._padded or "." in code:
            return self._wild.get(code, code)
        length = max(len(code.rstrip("0")), self._top)
        return code[: length + -length % self._step]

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
                self._stems.get(self._stem(start))
                if self._padded and length == self._width
                else None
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


def nest(codes: Sequence[str], by_order: bool = True) -> dict[str, str]:
    """Each code's parent, if any. `by_order` puts numbers under the letter before them."""
    nesting = Nesting(codes)
    parents = {code: parent for code in codes if (parent := nesting.parent_of(code))}
    letters = {code for code in codes if not any(map(str.isdigit, code))}
    if all(map(_ROMAN.fullmatch, letters)):  # `II` is no part of `I`.
        parents = {code: parent for code, parent in parents.items() if code not in letters}
    heading, headed = "", {}
    for code in codes if by_order else ():
        if code in letters:
            heading = code
        elif code[0].isdigit() and code not in parents:
            headed[code] = heading
    used = set(headed.values())
    childless = letters - set(parents.values())
    if "" not in used and len(used) > 1 and 3 * len(used) >= 2 * len(childless):
        parents |= headed
    return parents


def only_count(codes: Collection[str]) -> bool:
    """Whether they are serial numbers, some of which start with others by chance."""
    numbers = {int(code) for code in codes if re.fullmatch(r"[1-9]\d{0,8}", code)}
    if len(numbers) < len(codes) - 1:
        return False
    first = [number for number in numbers if number < 100]
    with_gaps = len(first) >= 80 and sum(number % 10 == 0 for number in first) > 6
    return with_gaps or mostly(len(numbers), max(numbers, default=0))


def nest_by_chance(codes: Collection[str], parents: dict[str, str]) -> bool:
    """Among many numbers of one length a few are round. In a hierarchy, those at the top are."""
    if only_count(codes):
        return True
    if len(set(map(len, codes))) > 1:
        return False
    loose = sum(code not in parents and code[-1] in "123456789" for code in codes)
    return loose > max(2, len(codes) / 20)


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
    draft, by_segment = (
        Draft("the prefixes of the codes", layout="prefix"),
        _numbered_in_turn(set(codes)),
    )
    by_segment = by_segment or _numbers_are_whole(set(codes))
    for code in codes:
        parent = ""
        for id in dict.fromkeys([*_prefixes(code, by_segment), code]):
            draft.add(id, parent)
            parent = id
    return draft
