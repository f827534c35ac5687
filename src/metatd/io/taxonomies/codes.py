"""What a code looks like, and how codes nest by spelling: `111` under `11`, `311` under `31-33`."""

import re
from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

from metatd.data.taxonomy import MAX_DEPTH

# A word with a digit, a few capitals, a patent group, or a URI.
_CODE = re.compile(r"(?=.*\d)[^\s>]{1,40}|[A-Z][A-Z._-]{0,4}|[A-Z]\d\d[A-Z] +\d+/\d+|<?\w+://\S+")
_RANGE = re.compile(r"([A-Z]{0,2}\d[\w.]*|[A-Z]{1,2}) ?[-–/] ?([A-Z]{0,2}\d[\w.]*|[A-Z]{1,2})")
_PATENT_CLASS = re.compile(r"([A-HY])(\d\d)([A-Z])(?:( *\d+)/\d+)?")
_PATENT_GROUP = re.compile(r"([A-HY]\d\d[A-Z]) *(\d+)/(\d+)")
_WITH_CHECK_DIGIT = re.compile(r"(\d{5,})-\d")
_WILDCARD = re.compile(r"(.*?\w)(?:[-.]?(?:xx+|XX+|\*+)|(?:\.[-xX])+)")
_ENDS_IN_NUMBER = re.compile(r"(.*?)(?<!\d)([1-9]\d{0,8})")
_ROMAN = re.compile(r"(\w+ )?[IVXL]+\.?")


def mostly(passed: int, total: int) -> bool:
    """Whether at least 90% passed. Published lists have a few odd rows, which must not decide."""
    return total > 0 and passed >= 0.9 * total


def is_code(text: str) -> bool:
    return bool(_CODE.fullmatch(text))


def has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))


class _Range(NamedTuple):
    """A code such as `31-33`, which stands for all the codes between its two ends."""

    low: str
    high: str
    code: str


class CodeNesting:
    """Works out how a list's codes are spelt, and from that finds the parent of any code.

    Codes are compared by their *stems*: what is left without padding zeros, a wildcard or a
    check digit.
    """

    def __init__(self, codes: Collection[str]) -> None:
        codes = set(codes)
        self._longest = max(map(len, codes), default=0)
        self._wildcard_stems = _wildcard_stems(codes)

        checked = {match[1] for match in map(_WITH_CHECK_DIGIT.fullmatch, codes) if match}
        self._has_check_digits = mostly(len(checked), len(codes))

        self._ranges: dict[str, _Range] = {}
        if not self._has_check_digits:
            # Beside `14-XX`, `14-15` is a child of `14` and not a range.
            dashed = {
                stem for code, stem in self._wildcard_stems.items() if code.startswith(f"{stem}-")
            }
            self._ranges = _ranges_in(c for c in codes if c.partition("-")[0] not in dashed)
        self._ranges_by_length = _sorted_by_length(self._ranges.values())

        single_codes = {code for code in codes if code not in self._ranges}
        if self._has_check_digits:
            bare_codes = checked
        else:
            bare_codes = {self._wildcard_stems.get(code, code) for code in single_codes}
        self._by_segment = _nest_by_segment(bare_codes)

        # Where all codes are equally long, zeros stand for the levels that a code lacks.
        numeric = set(filter(has_digit, bare_codes))
        widths = {len(code.partition(".")[0]) for code in numeric}
        self._width = max(widths, default=0)
        self._is_padded = len(widths) == 1 and any(map(_ends_in_padding, numeric))
        top_digits, self._level_digits = _digits_per_level(numeric) if self._is_padded else (1, 1)
        self._top_digits = max(top_digits, 2 if self._has_check_digits else 1)

        self._code_of_stem = {self._stem(code): code for code in sorted(single_codes, reverse=True)}

    def parent_of(self, code: str) -> str:
        """The nearest listed code above `code`, or an empty string."""
        if code in self._ranges:
            low, high, _ = self._ranges[code]
        else:
            low = high = self._stem(code)
        for length in range(min(len(low), self._longest), 0, -1):
            prefix = low[:length]
            parent = self._code_of_stem.get(prefix)
            if not parent and self._is_padded and length == self._width:
                parent = self._code_of_stem.get(self._stem(prefix))
            splits_a_number = self._by_segment and low[length - 1 : length + 1].isdigit()
            is_above = length < len(low) and high.startswith(prefix) and not splits_a_number
            if is_above and parent is not None and parent != code:
                return parent
            if range_code := self._narrowest_range(prefix, high[:length], other_than=code):
                return range_code
        return ""

    def _stem(self, code: str) -> str:
        if patent := _PATENT_GROUP.fullmatch(code):
            subclass, group, subgroup = patent.groups()
            return f"{subclass} {group}/" + (subgroup if subgroup.strip("0") else "")
        if self._has_check_digits and (checked := _WITH_CHECK_DIGIT.fullmatch(code)):
            code = checked[1]
        if code in self._wildcard_stems:
            return self._wildcard_stems[code]
        if not self._is_padded or "." in code:
            return code
        length = max(len(code.rstrip("0")), self._top_digits)
        return code[: length + -length % self._level_digits]  # Rounded up to a whole level.

    def _narrowest_range(self, low: str, high: str, other_than: str) -> str | None:
        ranges = self._ranges_by_length.get(len(low), [])
        for position in reversed(range(bisect_right(ranges, low, key=attrgetter("low")))):
            candidate = ranges[position]
            if candidate.high >= high and candidate.code != other_than:
                return candidate.code
        return None


def parents_by_prefix(codes: Sequence[str], by_order: bool = True) -> dict[str, str]:
    """Each code's parent, if any. `by_order` also puts numbers under the letter before them."""
    nesting = CodeNesting(codes)
    parents = {code: parent for code in codes if (parent := nesting.parent_of(code))}
    letters = {code for code in codes if not has_digit(code)}
    if all(map(_ROMAN.fullmatch, letters)):  # `II` is not a child of `I`.
        parents = {code: parent for code, parent in parents.items() if code not in letters}
    if not by_order:
        return parents

    last_letter = ""
    letter_above = {}
    for code in codes:
        if code in letters:
            last_letter = code
        elif code[0].isdigit() and code not in parents:
            letter_above[code] = last_letter
    # The order counts only if every number follows a letter, and most letters have numbers.
    used = set(letter_above.values())
    childless = letters - set(parents.values())
    if "" not in used and len(used) > 1 and 3 * len(used) >= 2 * len(childless):
        parents |= letter_above
    return parents


def prefix_paths(codes: Collection[str]) -> Iterator[list[str]]:
    """For each code, all its prefixes from the shortest, and last the code itself."""
    by_segment = _nest_by_segment(set(codes))
    for code in codes:
        yield list(dict.fromkeys([*_prefixes(code, by_segment), code]))


def are_serial_numbers(codes: Collection[str]) -> bool:
    """Whether the codes only count, so that `12` starts with `1` by chance."""
    numbers = {int(code) for code in codes if re.fullmatch(r"[1-9]\d{0,8}", code)}
    if len(numbers) < len(codes) - 1:
        return False
    if mostly(len(numbers), max(numbers, default=0)):
        return True
    # A count with gaps still has most numbers below 100, the round ones among them.
    small = [number for number in numbers if number < 100]
    return len(small) >= 80 and sum(number % 10 == 0 for number in small) > 6


def nest_by_chance(codes: Collection[str], parents: dict[str, str]) -> bool:
    """Whether the `parents` that were found are a coincidence.

    Among many numbers of one length a few are round, and look like padded parents. In a real
    hierarchy, nearly all the codes without a parent are round.
    """
    if are_serial_numbers(codes):
        return True
    if len(set(map(len, codes))) > 1:
        return False
    unround_tops = sum(code not in parents and code[-1] in "123456789" for code in codes)
    return unround_tops > max(2, len(codes) / 20)


def _prefixes(code: str, by_segment: bool) -> Iterator[str]:
    if patent := _PATENT_CLASS.fullmatch(code):
        yield from (code[:1], code[:3], code[:4])
        if patent[4]:
            yield f"{code[:4]}{patent[4]}/00"
        return
    for length in range(1, min(len(code), MAX_DEPTH // 2)):
        if code[length - 1].isalnum() and not (by_segment and code[length].isalnum()):
            yield code[:length]


def _wildcard_stems(codes: set[str]) -> dict[str, str]:
    """`14Axx` stands for all that starts with `14A`, unless `14A` is a code too."""
    stems = {}
    for code in codes:
        match = _WILDCARD.fullmatch(code) if len(code) < 100 else None
        if match and match[1] not in codes:
            stems[code] = match[1]
    return stems


def _ranges_in(codes: Iterable[str]) -> dict[str, _Range]:
    """The codes that are ranges. There are none if the dash seems to be just a separator."""
    ranges = [
        _Range(low=match[1], high=match[2], code=match[0])
        for match in map(_RANGE.fullmatch, codes)
        if match and len(match[1]) == len(match[2])
    ]
    many_run_backwards = 10 * sum(low > high for low, high, _ in ranges) > len(ranges)
    # `01-01`, `01-02` and `01-03` are three children of `01`.
    lows = {low for low, _, _ in ranges}
    many_share_a_start = len(ranges) > 2 and 3 * len(lows) < 2 * len(ranges)
    if many_run_backwards or many_share_a_start:
        return {}
    return {span.code: span for span in ranges if span.low <= span.high}


def _sorted_by_length(ranges: Iterable[_Range]) -> dict[int, list[_Range]]:
    """Each list is in the order of the low ends, and then from the widest to the narrowest."""
    widest_first = sorted(ranges, key=attrgetter("high"), reverse=True)
    by_length: dict[int, list[_Range]] = {}
    for span in sorted(widest_first, key=attrgetter("low")):
        by_length.setdefault(len(span.low), []).append(span)
    return by_length


def _nest_by_segment(codes: Collection[str]) -> bool:
    """Whether a run of digits is one number, which a prefix must not split."""
    return _count_after_dots(codes) or _count_after_letters(codes)


def _count_after_dots(codes: Collection[str]) -> bool:
    """Whether `3.10` is the tenth child of `3`, as in an outline, and not a child of `3.1`."""
    dotted = [code.rpartition(".") for code in codes if "." in code]
    if any(re.fullmatch(r"\d(\..*)?", head) for head, _, _ in dotted):
        return True
    long = [(head, int(last)) for head, _, last in dotted if re.fullmatch(r"\d{2,6}", last)]
    return bool(long) and all(f"{head}.{number - 1}" in codes for head, number in long)


def _count_after_letters(codes: Collection[str]) -> bool:
    """Whether `AB10` follows `AB9`, and is not a child of `AB1`."""
    numbers_after: dict[str, set[int]] = {}
    for match in filter(None, map(_ENDS_IN_NUMBER.fullmatch, codes)):
        numbers_after.setdefault(match[1], set()).add(int(match[2]))

    # With both `AB1-1` and `AB10-1`, a level starts with a separator, and so not with a digit.
    separated = {
        head[:-1]
        for head in numbers_after
        if head.endswith(("-", ".", "_", "/")) and head[:-1] in codes
    }
    if any(code[-2:].isdigit() and code[:-1] in separated for code in separated):
        return True

    ambiguous = [
        numbers
        for head, numbers in numbers_after.items()
        if head and any(number // 10 in numbers for number in numbers)
    ]
    counting = sum(10 in numbers and mostly(len(numbers), max(numbers)) for numbers in ambiguous)
    return mostly(counting, len(ambiguous))


def _ends_in_padding(code: str) -> bool:
    return code.endswith("00") and "." not in code and bool(re.search("[1-9]", code))


def _digits_per_level(codes: Collection[str]) -> tuple[int, int]:
    """How many digits the top level has, and how many each further one, in zero-padded codes."""
    width = len(next(iter(codes)))
    if width < 4 or not all(code.isdigit() for code in codes):
        return 1, 1
    stems = {code.rstrip("0") or "0" for code in codes}
    # The top has two digits if `14` and `25` have no `1` or `2` above them, or if `101` shows
    # that the zero of `10` is a digit.
    missing_tops = {stem[0] for stem in stems if len(stem) == 2} - stems
    has_inner_zero = width > 5 and any(stem[1:2] == "0" for stem in stems)
    if len(missing_tops) < 2 and not has_inner_zero:
        return 1, 1

    stems = {stem.ljust(2, "0") for stem in stems}
    even_stems = {stem + "0" * (len(stem) % 2) for stem in stems}
    lower = [stem for stem in stems if len(stem) > 2]
    placed_by_digit = sum(stem[:-1] in stems for stem in lower)
    placed_by_pair = sum(stem[: (len(stem) - 1) // 2 * 2] in even_stems for stem in lower)
    in_pairs = (
        width % 2 == 0
        and 4 * placed_by_digit < 3 * len(lower)
        and mostly(placed_by_pair, len(lower))
    )
    return (2, 2) if in_pairs else (2, 1)
