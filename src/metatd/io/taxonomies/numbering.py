"""How a list numbers its classes: in turn, with ranges or wildcards, or padded with zeros."""

import re
import string
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from metatd.data import patent_symbols
from metatd.io.taxonomies.codes import mostly, sample_of

_RANGE = re.compile(r"([A-Z]{0,2}\d[\w.]*|[A-Z]{1,2}) ?[-–/] ?([A-Z]{0,2}\d[\w.]*|[A-Z]{1,2})")
_WILDCARD = re.compile(r"(.*?\w)(?:[-.]?(?:xx+|XX+|\*+)|(?:\.[-xX])+|-+|/+)")
_ENDS_IN_NUMBER = re.compile(r"(.*?)(?<!\d)([1-9]\d{0,8})")
THREE_DIGIT_END = re.compile(r"\.[1-9]\d\d$")


class CodeRange(NamedTuple):
    """A code such as `31-33`, which stands for all the codes between its two ends."""

    low: str
    high: str
    code: str


def has_patent_groups(codes: Sequence[str]) -> bool:
    """Whether the codes are those of IPC or CPC, down to the groups."""
    symbols = list(map(patent_symbols.parse, sample_of(codes)))
    groups = sum(bool(symbol and symbol.group) for symbol in symbols)
    return 4 * groups > len(symbols) or (groups > 0 and all(symbols))


def are_serial_numbers(codes: Collection[str]) -> bool:
    """Whether the codes only count, so that `12` starts with `1` by chance."""
    if _count_from_anywhere(codes):
        return True
    numbers = {
        int(code) for code in codes if code.isdecimal() and code[0] != "0" and len(code) < 10
    }
    if len(numbers) < len(codes) - 1:
        return False
    if mostly(len(numbers), max(numbers, default=0)):
        return True
    # A count with gaps still has most numbers below 100, the round ones among them.
    small = [number for number in numbers if number < 100]
    return len(small) >= 80 and sum(number % 10 == 0 for number in small) > 6


def _count_from_anywhere(codes: Collection[str]) -> bool:
    """As `key_1500`, `key_1501` and so on do. A decimal classification fills three digits too."""
    start = next(iter(codes), "").rstrip(string.digits)
    if not all(code.startswith(start) for code in codes):
        return False
    ends = [code[len(start) :] for code in codes]
    if len(ends) < 10 or not all(end.isdecimal() and len(end) < 19 for end in ends):
        return False
    numbers = set(map(int, ends))
    is_dense = mostly(len(numbers), max(numbers) - min(numbers) + 1)
    return is_dense and len(numbers) == len(ends) and (bool(start) or max(numbers) > 999)


def wildcard_stems(marked: set[str], codes: Collection[str]) -> dict[str, str]:
    """`14Axx` stands for all that starts with `14A`, unless `14A` is a code too."""
    stems = {}
    for code in marked:
        match = _WILDCARD.fullmatch(code) if len(code) < 100 else None
        if match and match[1] not in codes:
            stems[code] = match[1]
    return stems


def ranges_in(codes: Iterable[str]) -> dict[str, CodeRange]:
    """The codes that are ranges. There are none if the dash seems to be just a separator."""
    ranges = [
        CodeRange(low=match[1], high=match[2], code=match[0])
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


def nest_by_segment(codes: Collection[str]) -> bool:
    """Whether a run of digits is one number, which a prefix must not split."""
    if len(set(map(len, codes))) < 2:
        return False
    return _count_after_dots(codes) or _count_after_letters(codes)


def _count_after_dots(codes: Collection[str]) -> bool:
    """Whether `3.10` is the tenth child of `3`, as in an outline, and not a child of `3.1`."""
    if any(code[1:2] == "." and code[0].isdigit() for code in codes):
        return True
    dotted = [code.rpartition(".") for code in codes if "." in code]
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
    are_usual = 4 * sum(bool(re.search("[-._/]", code)) for code in codes) > len(codes)
    if are_usual and any(code[-2:].isdigit() and code[:-1] in separated for code in separated):
        return True

    ambiguous = [
        numbers
        for head, numbers in numbers_after.items()
        if head and any(number // 10 in numbers for number in numbers)
    ]
    counting = sum(10 in numbers and mostly(len(numbers), max(numbers)) for numbers in ambiguous)
    return mostly(counting, len(ambiguous))


def inside_numbers(stems: Collection[str]) -> set[int]:
    """The lengths at which padded codes count on from `09` to `10`, and so end no level.

    Three bare digits never do: in decimal classifications, `601` to `609` stand beside `610`.
    """
    counts: dict[int, list[bool]] = {}
    for stem in stems:
        if stem.endswith("1") and f"{stem}1" in stems and not (len(stem) < 3 and stem.isdigit()):
            units = sum(f"{stem[:-1]}0{digit}" in stems for digit in range(1, 10))
            counts.setdefault(len(stem), []).append(units > 5)
    return {length for length, counted in counts.items() if 2 * sum(counted) > len(counted)}


def have_padded_ends(codes: Collection[str]) -> bool:
    """Whether the last parts count in tens, so that `10.131` is below `10.130`."""
    ending = [code for code in codes if code[-4:-3] == "." and THREE_DIGIT_END.search(code)]
    unround = [code for code in ending if code[-1] != "0"]
    have_round = sum(f"{code[:-1]}0" in codes for code in unround)
    return 2 * len(unround) < len(ending) and mostly(have_round, len(unround))


def skips_a_pair(stem: str) -> bool:
    return any(stem.startswith("00", start) for start in range(2, len(stem), 2))


def ends_in_padding(code: str) -> bool:
    return code.endswith("00") and "." not in code and bool(re.search("[1-9]", code))


def digits_per_level(codes: Collection[str]) -> tuple[int, int]:
    """How many digits the top level has, and how many each further one, in zero-padded codes."""
    codes = {code.partition(".")[0] for code in codes}
    width = len(next(iter(codes)))
    if width < 4 or not all(code.isdigit() for code in codes):
        return 1, 1
    stems = {code.rstrip("0") or "0" for code in codes}
    # The top has two digits if `14` and `25` have no `1` or `2` above them, or if `101` shows
    # that the zero of `10` is a digit.
    missing_tops = {stem[0] for stem in stems if len(stem) == 2} - stems
    has_inner_zero = width > 5 and any(stem[1:2] == "0" for stem in stems)
    # It has two as well if they count on: `1901`, `2001`, `2101`.
    counts_on = width == 4 and any(
        codes.issuperset(f"{top}01" for top in (tens - 1, tens, tens + 1))
        and codes.issuperset(f"{top}00" for top in (tens - 1, tens, tens + 1))
        for tens in range(20, 100, 10)
    )
    if len(missing_tops) < 2 and not (has_inner_zero or counts_on):
        return 1, 1

    stems = {stem.ljust(2, "0") for stem in stems}
    even_stems = {stem + "0" * (len(stem) % 2) for stem in stems}
    lower = [stem for stem in stems if len(stem) > 2 and not skips_a_pair(stem)]
    placed_by_digit = sum(stem[:-1] in stems for stem in lower)
    placed_by_pair = sum(stem[: (len(stem) - 1) // 2 * 2] in even_stems for stem in lower)
    # If each level counts `10`, `11`, `12`, then no `101` has a sibling `102`.
    odd = [stem for stem in lower if len(stem) % 2]
    count_from_ten = len(odd) > 1 and all(stem[-1] == "1" and f"{stem}1" in stems for stem in odd)
    in_pairs = (
        width % 2 == 0
        and (4 * placed_by_digit < 3 * len(lower) or count_from_ten)
        and mostly(placed_by_pair, len(lower))
    )
    return (2, 2) if in_pairs else (2, 1)
