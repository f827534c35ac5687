"""How codes nest by spelling: `111` under `11`, and `311` under `31-33`."""

import re
from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import filterfalse
from operator import attrgetter

from metatd.data import patent_symbols
from metatd.data.taxonomy import MAX_DEPTH
from metatd.io.taxonomies import numbering
from metatd.io.taxonomies.codes import DIGIT, ROMAN, SPACED_DIGITS, has_digit, mostly, shape_of

_MARK = re.compile(r"[-–/xX*]")  # Of a range, a wildcard or a check digit.
_WITH_CHECK_DIGIT = re.compile(r"(\d{5,})-\d")


class CodeNesting:
    """Works out how a list's codes are spelt, and from that finds the parent of any code.

    Codes are compared by their *stems*: what is left without padding zeros, a wildcard or a
    check digit.
    """

    def __init__(self, codes: Collection[str]) -> None:
        self._are_patent_symbols = numbering.has_patent_groups(list(codes))
        codes = dict.fromkeys(codes)  # In their own order, they are quicker to walk and to sort.
        self._longest = max(map(len, codes), default=0)
        marked = set(filter(_MARK.search, codes))  # Only these need a closer look.
        self._wildcard_stems = numbering.wildcard_stems(marked, codes)

        checked = {match[1] for match in map(_WITH_CHECK_DIGIT.fullmatch, marked) if match}
        self._has_check_digits = mostly(len(checked), len(codes))

        self._ranges: dict[str, numbering.CodeRange] = {}
        if not self._has_check_digits:
            # Beside `14-XX`, `14-15` is a child of `14` and not a range.
            dashed = {
                stem for code, stem in self._wildcard_stems.items() if code.startswith(f"{stem}-")
            }
            self._ranges = numbering.ranges_in(
                c for c in marked if c.partition("-")[0] not in dashed
            )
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
        self._by_segment = numbering.nest_by_segment(dict.fromkeys(bare_codes))

        # Where all codes are equally long, zeros stand for the levels that a code lacks.
        numeric = list(filter(DIGIT.search, bare_codes))
        widths = {len(code.partition(".")[0]) for code in numeric}
        self._width = max(widths, default=0)
        self._is_padded = len(widths) == 1 and any(map(numbering.ends_in_padding, numeric))
        top_digits, self._level_digits = (
            numbering.digits_per_level(numeric) if self._is_padded else (1, 1)
        )
        if in_pairs:
            top_digits = self._level_digits = 2
        self._top_digits = max(top_digits, 2 if self._has_check_digits else 1)

        self._has_padded_ends = numbering.have_padded_ends(codes)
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
        self._inside_numbers = (
            numbering.inside_numbers(self._code_of_stem) if self._is_padded else set()
        )

    def parent_of(self, code: str) -> str:
        """The nearest listed code above `code`, or an empty string."""
        if self._are_plain:
            return self._longest_prefix(code)
        if code in self._ranges:
            low, high, _ = self._ranges[code]
        else:
            low = high = self._stem(code)
        if self._has_padded_ends and numbering.THREE_DIGIT_END.search(code):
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
        letters = set(filterfalse(DIGIT.search, codes))
        numerals = letters if all(map(ROMAN.fullmatch, letters)) else ()  # `II` is not under `I`.
        parents = ((code, self.parent_of(code)) for code in codes if code not in numerals)
        return {code: parent for code, parent in parents if parent}

    def is_by_chance(self, codes: Collection[str], parents: dict[str, str]) -> bool:
        """Whether the `parents` that were found are a coincidence.

        Among many numbers of one length a few are round, and look like padded parents. In a real
        hierarchy, nearly all the codes without a parent are round.
        """
        if numbering.are_serial_numbers(codes):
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
        return self._level_digits == 2 and numbering.skips_a_pair(code.rstrip("0"))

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


def prefix_paths(codes: Collection[str]) -> Iterator[list[str]]:
    """For each code, all its prefixes from the shortest, and last the code itself."""
    by_segment = numbering.nest_by_segment(set(codes))
    code_of_symbol = {patent_symbols.parse(code): code for code in sorted(codes)}
    for code in codes:
        symbol = patent_symbols.parse(code)
        if symbol and symbol.subclass_letter:
            above = [code_of_symbol.get(up) or up.spelt_like(code) for up in symbol.ancestors]
        else:
            above = list(_prefixes(code, by_segment))
        yield list(dict.fromkeys([*above, code]))


def _prefixes(code: str, by_segment: bool) -> Iterator[str]:
    for length in range(1, min(len(code), MAX_DEPTH // 2)):
        if code[length - 1].isalnum() and not (by_segment and code[length].isalnum()):
            yield code[:length]


def _without_spaces(code: str) -> str:
    """Those between groups of digits are only for the eye."""
    return code.replace(" ", "") if SPACED_DIGITS.fullmatch(code) else code


def _sorted_by_length(
    ranges: Iterable[numbering.CodeRange],
) -> dict[int, list[numbering.CodeRange]]:
    """Each list is in the order of the low ends, and then from the widest to the narrowest."""
    widest_first = sorted(ranges, key=attrgetter("high"), reverse=True)
    by_length: dict[int, list[numbering.CodeRange]] = {}
    for span in sorted(widest_first, key=attrgetter("low")):
        by_length.setdefault(len(span.low), []).append(span)
    return by_length
