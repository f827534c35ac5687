"""`metatd check`."""

from typing import Annotated, Any

from metatd.analysis import checks
from metatd.cli.console import say, say_json, say_table
from metatd.cli.flags import Json, TrainingRowFlags, files_argument
from metatd.cli.training_flags import EditionFlags, TaxonomyFlags, Uncodable
from metatd.core.errors import InputError
from metatd.data.columns import Columns
from metatd.labels.filters import against, documents_in

_TOPS_SHOWN, _CHILDREN_SHOWN = 30, 4


def check(
    *,
    data: Annotated[
        list[str] | None,
        files_argument(
            "DATA",
            "Document files; - is standard input. With none, only the taxonomy is checked.",
        ),
    ] = None,
    documents: TrainingRowFlags,
    classes: TaxonomyFlags,
    change: EditionFlags,
    uncodable: Uncodable = None,
    json: Json = False,
) -> None:
    """Show how the files are read, and what is wrong with them."""
    reading = documents.reading(Columns())
    resolver, drafts = classes.read(reading.columns)
    editions = change.editions(resolver.given, needs_concordance=False)
    resolver = resolver.with_uncodable(uncodable)
    batches = documents_in(data, against(reading, resolver.given)) if data else None
    code_list, facts = checks.check(resolver, drafts, editions, batches, reading.columns)
    if json:
        say_json(code_list | facts)
    elif editions:
        say_table(
            (kind, len(own), "; ".join(own[:3])[:90]) for kind, own in facts["changes"].items()
        )
    elif not data:
        _say_code_list(code_list)
    else:
        named = [(name.replace("_", " "), value) for name, value in facts.items()]
        say_table(row for row in named if not isinstance(row[1], dict))
        say()
        say_table((name, *value.values()) for name, value in named if isinstance(value, dict))
        if facts["conflicting_duplicates"]["count"]:
            say("\nOne text stands on several rows with different labels.")
            say("If those are all labels of one document, add --merge-duplicates.")
    if resolver.refuses():
        raise InputError(resolver.refusal())
    if data and not facts["documents"]:
        raise InputError("There are no labelled documents.")


def _say_code_list(facts: dict[str, Any]) -> None:
    rows = [("layout", f"{file['layout']}: {file['read_as']}") for file in facts["taxonomy_files"]]
    for name in ("classes", "classes_by_level", "named_classes", "deprecated_concepts"):
        rows.append((name.replace("_", " "), facts[name]))
    rows += [("names' language", facts["language"] or "not stated")]
    rows += [("languages kept", facts["languages"])] * (len(facts["languages"]) > 1)
    say_table(rows)
    say()

    def say_class(one: dict[str, Any], indent: str) -> None:
        name = one["name"] if not one["id"].endswith(one["name"]) else ""
        say(f"{indent}{one['id']}  {' '.join(name.split())[:80]}".rstrip())

    tops = facts["top_classes"]
    for top in tops[:_TOPS_SHOWN]:
        say_class(top, "")
        shown = _CHILDREN_SHOWN if len(tops) > 3 else _TOPS_SHOWN
        for child in top["children"][:shown]:
            say_class(child, "  ")
        if (more := len(top["children"]) - shown) > 0:
            say(f"  and {more:,} more")
    if len(tops) > _TOPS_SHOWN:
        say(f"and {len(tops) - _TOPS_SHOWN:,} more at the top")
