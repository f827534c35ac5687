"""Rules as a project keeps them: checked against the code list, before there is any model."""

from typing import Any

from metatd.data.columns import Columns
from metatd.labels.resolver import LabelResolver
from metatd.model.rules import read_rules
from metatd.training.options import Options


def read_rule_table(
    source: Any,
    resolver: LabelResolver,
    columns: Columns,
    options: Options,
    encoding: str | None = None,
    sheet: str | None = None,
) -> dict[str, list[Any]]:
    """By column, as `read_rules` takes it again."""
    taxonomy = resolver.cut_taxonomy
    assert taxonomy is not None
    rules = read_rules(source, taxonomy, columns, bool(options.multi_label), None, encoding, sheet)
    return {
        "pattern": [rule.pattern for rule in rules.overrides],
        "label": [[taxonomy.ids[number] for number in rule.labels] for rule in rules.overrides],
        "status": [rule.status for rule in rules.overrides],
        "column": list(rules.column_by_rule),
    }
