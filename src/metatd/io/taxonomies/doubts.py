"""A *doubt* about a reading, and what the judge's tests share."""

from typing import NamedTuple

from metatd.io.taxonomies.columns import Column
from metatd.io.taxonomies.headings import DETAIL_ROLES
from metatd.io.taxonomies.table import TaxonomyTable
from metatd.io.taxonomies.trees import Tree

# The weights of doubts. A refuted reading is no rival to the others.
POSSIBLE = 0.3
LIKELY = 0.5
REFUTED = 1.0

SLIPS = 0.005  # Published lists have a few odd rows. Up to this share, they decide nothing.


class Doubt(NamedTuple):
    weight: float
    text: str


def unused_columns(tree: Tree, table: TaxonomyTable) -> list[Column]:
    return [
        column
        for column in table.columns
        if column.values
        and column not in tree.reading.columns
        and column.role not in (*DETAIL_ROLES, "serial", "status")
    ]
