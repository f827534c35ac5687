"""What `metatd check` prints."""

from typing import Any

from metatd.api.check import CheckSpec, run_check
from metatd.cli.console import echo, echo_table
from metatd.core.errors import InputError

_TOPS_SHOWN = 30
_CHILDREN_SHOWN = 4


def check(spec: CheckSpec) -> None:
    code_list, facts, refusal = run_check(spec)
    if spec.json:
        pass
    elif spec.names_an_edition:
        changes = facts["changes"].items()
        echo_table((kind, len(codes), "; ".join(codes[:3])[:90]) for kind, codes in changes)
    elif spec.data is None:
        _echo_code_list(code_list)
    else:
        _echo_documents(facts)
    if refusal:
        raise InputError(refusal)


def _echo_documents(facts: dict[str, Any]) -> None:
    named = [(name.replace("_", " "), value) for name, value in facts.items()]
    echo_table((name, value) for name, value in named if not isinstance(value, dict))
    echo()
    echo_table((name, *value.values()) for name, value in named if isinstance(value, dict))
    if facts["conflicting_duplicates"]["count"]:
        echo("\nOne text stands on several rows with different labels.")
        echo("If those are all labels of one document, add --merge-duplicates.")


def _echo_code_list(facts: dict[str, Any]) -> None:
    rows = [("layout", f"{file['layout']}: {file['read_as']}") for file in facts["taxonomy_files"]]
    for name in ("classes", "classes_by_level", "named_classes", "deprecated_concepts"):
        rows.append((name.replace("_", " "), facts[name]))
    rows.append(("names' language", facts["language"] or "not stated"))
    if len(facts["languages"]) > 1:
        rows.append(("languages kept", facts["languages"]))
    echo_table(rows)
    echo()

    tops = facts["top_classes"]
    children_shown = _CHILDREN_SHOWN if len(tops) > 3 else _TOPS_SHOWN
    for top in tops[:_TOPS_SHOWN]:
        _echo_class(top, "")
        for child in top["children"][:children_shown]:
            _echo_class(child, "  ")
        if len(top["children"]) > children_shown:
            echo(f"  and {len(top['children']) - children_shown:,} more")
    if len(tops) > _TOPS_SHOWN:
        echo(f"and {len(tops) - _TOPS_SHOWN:,} more at the top")


def _echo_class(facts: dict[str, Any], indent: str) -> None:
    name = "" if facts["id"].endswith(facts["name"]) else facts["name"]
    echo(f"{indent}{facts['id']}  {' '.join(name.split())[:80]}".rstrip())
