"""`metatd check`."""

from typing import Annotated, Any

import typer

from metatd.cli.console import say, say_json, say_table
from metatd.cli.flags import Json, TrainingRowFlags
from metatd.cli.training_flags import EditionFlags, TaxonomyFlags, Uncodable
from metatd.core.errors import InputError
from metatd.data.columns import Columns
from metatd.data.taxonomy import Taxonomy
from metatd.io.taxonomies.draft import Draft
from metatd.labelling.rows import against, documents_in, with_text
from metatd.office.editions import changes_between
from metatd.training.survey import Survey

_TOPS_SHOWN, _CHILDREN_SHOWN = 30, 4


def check(
    *,
    data: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[DATA]...",
            help="Document files; - is standard input. With none, only the taxonomy is checked.",
        ),
    ] = None,
    documents: TrainingRowFlags,
    classes: TaxonomyFlags,
    change: EditionFlags,
    uncodable: Uncodable = None,
    json: Json = False,
) -> None:
    """Show how the files are read, and what is wrong with them. Exits with 2 where train would."""
    if not data and not classes.files:
        raise InputError("Name document files to check, or a --taxonomy, or both.")
    reading = documents.reading(Columns())
    labeller, drafts = classes.read(reading.columns)
    code_list = _code_list_facts(labeller.given, drafts) if labeller.given else {}
    if editions := change.editions(labeller.given, needs_concordance=False):
        if data:
            raise InputError("Check either documents, or what changed between two editions.")
        changes = changes_between(editions)
        rows = [(name, len(own), "; ".join(own[:3])[:90]) for name, own in changes.items()]
        say_json(code_list | {"changes": changes}) if json else say_table(rows)
        return
    if not data:
        say_json(code_list) if json else _say_code_list(code_list)
        return
    labeller = labeller.with_uncodable(uncodable)
    survey = Survey(labeller).read(
        with_text(documents_in(data, against(reading, labeller.given)), reading.columns)
    )
    labeller.report()
    facts = survey.facts()
    if json:
        say_json(code_list | facts)
    else:
        named = [(name.replace("_", " "), value) for name, value in facts.items()]
        say_table(row for row in named if not isinstance(row[1], dict))
        say()
        say_table((name, *value.values()) for name, value in named if isinstance(value, dict))
        if survey.conflicting.count:
            say("\nOne text stands on several rows with different labels.")
            say("If those are all labels of one document, add --merge-duplicates.")
    if labeller.refuses():
        raise InputError(labeller.refusal())
    if not survey.documents:
        raise InputError("There are no labelled documents.")


def _code_list_facts(taxonomy: Taxonomy, drafts: list[Draft]) -> dict[str, Any]:
    def named(number: int) -> dict[str, Any]:
        return {"id": taxonomy.ids[number], "name": taxonomy.names[number]}

    return {
        "taxonomy_files": [
            {"file": d.origin, "layout": d.layout, "read_as": d.how, "classes": d.classes}
            for d in drafts
        ],
        "classes": len(taxonomy),
        "classes_by_level": taxonomy.level_sizes,
        "named_classes": sum(map(bool, taxonomy.names)),
        "deprecated_concepts": len(taxonomy.successors),
        "language": taxonomy.language or None,
        "languages": list(taxonomy.languages),
        "doubts": [doubt for draft in drafts for doubt in draft.doubts()],
        "top_classes": [
            named(top) | {"children": list(map(named, taxonomy.child_lists[top]))}
            for top in range(taxonomy.level_sizes[0])
        ],
    }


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
