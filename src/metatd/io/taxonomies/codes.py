"""What a code looks like, and how codes nest by spelling: `111` under `11`, `311` under `31-33`."""

import re
import string
from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import filterfalse
from operator import attrgetter
from typing import NamedTuple, TypeVar

from metatd.data import patent_symbols
from metatd.data.taxonomy import MAX_DEPTH

_SPACED_DIGITS = re.compile(r"\d+( \d+)+(\.\d+)*")
# A word with a digit, a few capitals, a patent group, a URI, or digits in groups.
_CODE = re.compile(
    r"(?=.*\d)[^\s>]{1,40}|[A-Z][A-Z._-]{0,4}|[A-Z]\d\d[A-Z] +\d+/\d+|<?\w+://\S+|"
    + _SPACED_DIGITS.pattern
)
_RANGE = re.compile(r"([A-Z]{0,2}\d[\w.]*|[A-Z]{1,2}) ?[-–/] ?([A-Z]{0,2}\d[\w.]*|[A-Z]{1,2})")
_MARK = re.compile(r"[-–/xX*]")  # Of a range, a wildcard or a check digit.
_WITH_CHECK_DIGIT = re.compile(r"(\d{5,})-\d")
_WILDCARD = re.compile(r"(.*?\w)(?:[-.]?(?:xx+|XX+|\*+)|(?:\.[-xX])+|-+|/+)")
_ENDS_IN_NUMBER = re.compile(r"(.*?)(?<!\d)([1-9]\d{0,8})")
_THREE_DIGIT_END = re.compile(r"\.[1-9]\d\d$")
_DIGIT = re.compile(r"\d")
_ROMAN = re.compile(r"(\w+ )?[IVXL]+\.?")
_SHAPES = str.maketrans(string.digits + string.ascii_letters, "9" * 10 + "a" * 26 + "A" * 26)

Item = TypeVar("Item")


def mostly(passed: int, total: int) -> bool:
    """Whether at least 90% passed. Published lists have a few odd rows, which must not decide."""
    return total > 0 and passed >= 0.9 * total


def sample_of(items: Sequence[Item], size: int = 2000) -> Sequence[Item]:
    """About so many, evenly spread, so that a test takes no longer on a long list."""
    return items[:: len(items) // size | 1]


def shape_of(code: str) -> str:
    """`A99.9` for `C18.7`."""
    return "I" if _ROMAN.fullmatch(code) and len(code) > 1 else code.translate(_SHAPES)


def is_code(text: str) -> bool:
    return bool(_CODE.fullmatch(text))


def is_footnote(text: str) -> bool:
    """Whether a cell among codes is a sentence."""
    return text.count(" ") > 2 and not is_code(text)


def has_digit(text: str) -> bool:
    return _DIGIT.search(text) is not None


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
        self._are_patent_symbols = has_patent_groups(list(codes))
        codes = dict.fromkeys(codes)  # In their own order, they are quicker to walk and to sort.
        self._longest = max(map(len, codes), default=0)
        marked = set(filter(_MARK.search, codes))  # Only these need a closer look.
        self._wildcard_stems = _wildcard_stems(marked, codes)

        checked = {match[1] for match in map(_WITH_CHECK_DIGIT.fullmatch, marked) if match}
        self._has_check_digits = mostly(len(checked), len(codes))

        self._ranges: dict[str, _Range] = {}
        if not self._has_check_digits:
            # Beside `14-XX`, `14-15` is a child of `14` and not a range.
            dashed = {
                stem for code, stem in self._wildcard_stems.items() if code.startswith(f"{stem}-")
            }
            self._ranges = _ranges_in(c for c in marked if c.partition("-")[0] not in dashed)
        self._ranges_by_length = _sorted_by_length(self._ranges.values())

        single_codes = [code for code in codes if code not in self._ranges]
        if self._are_patent_symbols:
            bare_codes = []
        elif self._has_check_digits:
            bare_codes = list(checked)
        else:
            bare_codes = [self._wildcard_stems.get(code, code) for code in single_codes]
        spaced = [code for code in bare_codes if " " in code]
        in_pairs = mostly(sum(code[2:3] == code[5:6] == " " for code in spaced), len(codes))
        if spaced:
            bare_codes = list(map(_without_spaces, bare_codes))
        self._by_segment = _nest_by_segment(dict.fromkeys(bare_codes))

        # Where all codes are equally long, zeros stand for the levels that a code lacks.
        numeric = list(filter(_DIGIT.search, bare_codes))
        widths = {len(code.partition(".")[0]) for code in numeric}
        self._width = max(widths, default=0)
        self._is_padded = len(widths) == 1 and any(map(_ends_in_padding, numeric))
        top_digits, self._level_digits = _digits_per_level(numeric) if self._is_padded else (1, 1)
        if in_pairs:
            top_digits = self._level_digits = 2
        self._top_digits = max(top_digits, 2 if self._has_check_digits else 1)

        self._has_padded_ends = _have_padded_ends(codes)
        # In most lists each code is its own stem, and parents can be found far more quickly.
        self._are_plain = not (
            self._are_patent_symbols
            or self._has_check_digits
            or self._is_padded
            or self._has_padded_ends
            or self._wildcard_stems
            or self._ranges
            or spaced
        )
        if self._are_plain:
            self._code_of_stem = dict(zip(codes, codes, strict=True))
        else:
            self._code_of_stem = {self._stem(c): c for c in sorted(single_codes, reverse=True)}
        self._inside_numbers = _inside_numbers(self._code_of_stem) if self._is_padded else set()

    def parent_of(self, code: str) -> str:
        """The nearest listed code above `code`, or an empty string."""
        if self._are_plain:
            return self._longest_prefix(code)
        if code in self._ranges:
            low, high, _ = self._ranges[code]
        else:
            low = high = self._stem(code)
        if self._has_padded_ends and _THREE_DIGIT_END.search(code):
            for rounded in (f"{code[:-1]}0", f"{code[:-2]}00"):
                if rounded != code and rounded in self._code_of_stem:
                    return rounded
        longest = len(low) if self._ranges else len(low) - 1  # Only a range may be as long.
        for length in range(min(longest, self._longest), 0, -1):
            prefix = low[:length]
            parent = self._code_of_stem.get(prefix)
            if not parent and self._is_padded and length == self._width:
                parent = self._code_of_stem.get(self._stem(prefix))
            is_above = parent and parent != code and length < len(low) and high.startswith(prefix)
            if parent and is_above and self._ends_a_level(low, length):
                return parent
            if length in self._ranges_by_length:
                range_code = self._narrowest_range(prefix, high[:length], other_than=code)
                if range_code:
                    return range_code
        return ""

    def parents_of(self, codes: Sequence[str]) -> dict[str, str]:
        """For the codes that have one."""
        letters = set(filterfalse(_DIGIT.search, codes))
        numerals = letters if all(map(_ROMAN.fullmatch, letters)) else ()  # `II` is not under `I`.
        parents = ((code, self.parent_of(code)) for code in codes if code not in numerals)
        return {code: parent for code, parent in parents if parent}

    def is_by_chance(self, codes: Collection[str], parents: dict[str, str]) -> bool:
        """Whether the `parents` that were found are a coincidence.

        Among many numbers of one length a few are round, and look like padded parents. In a real
        hierarchy, nearly all the codes without a parent are round.
        """
        if are_serial_numbers(codes):
            return True
        if not self._is_padded:
            return False
        tops = (code for code in codes if code not in parents and code not in self._ranges)
        unround = sum(len(self._stem(code)) >= self._width and has_digit(code) for code in tops)
        is_by_padding = 2 * sum(not code.startswith(parents[code]) for code in parents) > len(
            parents
        )
        return is_by_padding and unround > max(2, len(codes) / 20)

    def skips_a_level(self, code: str) -> bool:
        """Whether a whole level of a padded code is zeros, though a later one is not."""
        return self._level_digits == 2 and _skips_a_pair(code.rstrip("0"))

    def level_shape(self, code: str) -> str:
        """Equal for codes that look as if they were on the same level."""
        if code in self._ranges:
            return "range"
        return "serial" if self.skips_a_level(code) else shape_of(self._stem(code))

    def _longest_prefix(self, code: str) -> str:
        for length in range(min(len(code) - 1, self._longest), 0, -1):
            parent = self._code_of_stem.get(code[:length])
            if parent and self._ends_a_level(code, length):
                return parent
        return ""

    def _ends_a_level(self, stem: str, length: int) -> bool:
        """It does not inside a count, be that `9`, `10` or `.z`, `.aa`."""
        around = stem[length - 1 : length + 1]
        if self._by_segment and (around.isdigit() or (around.isalpha() and "." in stem[:length])):
            return False
        return length not in self._inside_numbers

    def _stem(self, code: str) -> str:
        if self._are_patent_symbols and (symbol := patent_symbols.parse(code)):
            # No subgroup extends another, since only the dot levels nest those.
            return f"{symbol};" if symbol.is_subgroup else str(symbol).removesuffix("00")
        if " " in code:
            code = _without_spaces(code)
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
    parents = CodeNesting(codes).parents_of(codes)
    return parents | letters_above(codes, parents) if by_order else parents


def letters_above(codes: Sequence[str], parents: dict[str, str]) -> dict[str, str]:
    """For each number without a parent, the letter before it, if letters head the numbers."""
    letters = {code for code in codes if not has_digit(code)}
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
    are_headings = "" not in used and len(used) > 1 and 3 * len(used) >= 2 * len(childless)
    return letter_above if are_headings else {}


def has_patent_groups(codes: Sequence[str]) -> bool:
    """Whether the codes are those of IPC or CPC, down to the groups."""
    symbols = list(map(patent_symbols.parse, sample_of(codes)))
    groups = sum(bool(symbol and symbol.group) for symbol in symbols)
    return 4 * groups > len(symbols) or (groups > 0 and all(symbols))


def prefix_paths(codes: Collection[str]) -> Iterator[list[str]]:
    """For each code, all its prefixes from the shortest, and last the code itself."""
    by_segment = _nest_by_segment(set(codes))
    code_of_symbol = {patent_symbols.parse(code): code for code in sorted(codes)}
    for code in codes:
        symbol = patent_symbols.parse(code)
        if symbol and symbol.subclass_letter:
            above = [code_of_symbol.get(up) or up.spelt_like(code) for up in symbol.ancestors]
        else:
            above = list(_prefixes(code, by_segment))
        yield list(dict.fromkeys([*above, code]))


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


def _prefixes(code: str, by_segment: bool) -> Iterator[str]:
    for length in range(1, min(len(code), MAX_DEPTH // 2)):
        if code[length - 1].isalnum() and not (by_segment and code[length].isalnum()):
            yield code[:length]


def _without_spaces(code: str) -> str:
    """Those between groups of digits are only for the eye."""
    return code.replace(" ", "") if _SPACED_DIGITS.fullmatch(code) else code


def _wildcard_stems(marked: set[str], codes: Collection[str]) -> dict[str, str]:
    """`14Axx` stands for all that starts with `14A`, unless `14A` is a code too."""
    stems = {}
    for code in marked:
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


def _inside_numbers(stems: Collection[str]) -> set[int]:
    """The lengths at which padded codes count on from `09` to `10`, and so end no level.

    Three bare digits never do: in decimal classifications, `601` to `609` stand beside `610`.
    """
    counts: dict[int, list[bool]] = {}
    for stem in stems:
        if stem.endswith("1") and f"{stem}1" in stems and not (len(stem) < 3 and stem.isdigit()):
            units = sum(f"{stem[:-1]}0{digit}" in stems for digit in range(1, 10))
            counts.setdefault(len(stem), []).append(units > 5)
    return {length for length, counted in counts.items() if 2 * sum(counted) > len(counted)}


def _have_padded_ends(codes: Collection[str]) -> bool:
    """Whether the last parts count in tens, so that `10.131` is below `10.130`."""
    ending = [code for code in codes if code[-4:-3] == "." and _THREE_DIGIT_END.search(code)]
    unround = [code for code in ending if code[-1] != "0"]
    have_round = sum(f"{code[:-1]}0" in codes for code in unround)
    return 2 * len(unround) < len(ending) and mostly(have_round, len(unround))


def _skips_a_pair(stem: str) -> bool:
    return any(stem.startswith("00", start) for start in range(2, len(stem), 2))


def _ends_in_padding(code: str) -> bool:
    return code.endswith("00") and "." not in code and bool(re.search("[1-9]", code))


def _digits_per_level(codes: Collection[str]) -> tuple[int, int]:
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
    lower = [stem for stem in stems if len(stem) > 2 and not _skips_a_pair(stem)]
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
