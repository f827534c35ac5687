import csv
import io

from hypothesis import given
from hypothesis import strategies as st

from metatd.io.writers import csv_line, escape_formula


@given(st.lists(st.text('ab é,"\r\n\t=;\\', max_size=6), max_size=4))
def test_a_line_is_what_the_standard_library_writes(cells):
    expected = io.StringIO()
    csv.writer(expected).writerow(map(escape_formula, cells))
    assert csv_line(cells) + "\r\n" == expected.getvalue()
