"""What `check` finds: in a code list, between two editions, or in coded rows."""

from collections.abc import Iterable
from typing import Any

from metatd.analysis.data_profile import DataProfile
from metatd.analysis.edition_changes import changes_between
from metatd.analysis.editions import Editions
from metatd.core.errors import InputError
from metatd.data.columns import Columns
from metatd.data.documents import Documents
from metatd.data.taxonomy import Taxonomy
from metatd.io.taxonomies.builder import TaxonomyBuilder
from metatd.labels.filters import require_some_text
from metatd.labels.resolver import LabelResolver


def check(
    resolver: LabelResolver,
    drafts: list[TaxonomyBuilder],
    editions: Editions | None,
    batches: Iterable[Documents] | None,
    columns: Columns,
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The facts about the code list, and those about the rows or the editions."""
    if batches is None and not drafts:
        raise InputError("Name document files to check, or a --taxonomy, or both.")
    if batches is not None and editions:
        raise InputError("Check either documents, or what changed between two editions.")
    code_list = _code_list_facts(resolver.cut_taxonomy, drafts) if resolver.cut_taxonomy else {}
    if editions:
        return code_list, {"changes": changes_between(editions)}
    if batches is None:
        return code_list, {}
    profile = DataProfile(resolver)
    for batch in require_some_text(batches, columns):
        profile.add(batch)
    resolver.report()
    return code_list, profile.facts()


def _code_list_facts(taxonomy: Taxonomy, drafts: list[TaxonomyBuilder]) -> dict[str, Any]:
    def named(number: int) -> dict[str, Any]:
        return {"id": taxonomy.ids[number], "name": taxonomy.names[number]}

    return {
        "taxonomy_files": [
            {
                "file": draft.origin,
                "layout": draft.layout,
                "read_as": draft.how,
                "classes": draft.classes,
            }
            for draft in drafts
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
