"""`check`: how the files are read, and what is wrong with them."""

from dataclasses import KW_ONLY, dataclass
from typing import Annotated, Any, ClassVar, NamedTuple

from metatd.analysis import checks
from metatd.api.command import command, print_json
from metatd.api.specs import FieldSettings, Json, documents_in
from metatd.api.training_specs import EditionSettings, TaxonomySettings, TaxonomySource
from metatd.core.settings import Argument, Setting
from metatd.data.columns import Columns
from metatd.data.taxonomy import Taxonomy
from metatd.io.taxonomies.builder import TaxonomyOptions
from metatd.io.taxonomies.reading import read_sources
from metatd.labels.filters import with_taxonomy
from metatd.training.options import DepthOption, Options


@dataclass(frozen=True)
class CheckSpec(EditionSettings, DepthOption, TaxonomySettings, FieldSettings):
    """Show how the files are read, and what is wrong with them.

    Returns the facts as a dict. Unknown labels are counted there, and raise no error.
    """

    MAIN_FLAGS: ClassVar = ("taxonomy", "text", "label", "unknown_labels", "json")

    data: Annotated[
        Any,
        Argument(
            "Document files. - is standard input. With none, only the code list is checked.",
            "DATA",
            repeatable=True,
            is_file=True,
        ),
    ] = None
    labels: Any = None
    taxonomy: TaxonomySource = None
    _: KW_ONLY
    uncodable: Annotated[
        str | None, Setting("The label of the rows that cannot be coded.", "LABEL")
    ] = None
    json: Json = False


class Checked(NamedTuple):
    code_list: dict[str, Any]
    facts: dict[str, Any]  # About the rows, or about what changed between two editions.
    refusal: str | None  # Why `train` would stop.


@command(CheckSpec)
def check(spec: CheckSpec) -> dict[str, Any]:
    checked = run_check(spec)
    return checked.code_list | checked.facts


def run_check(spec: CheckSpec) -> Checked:
    reading = spec.read_options(Columns())
    resolver, readings = spec.label_resolver(spec.taxonomy, reading.columns)
    if isinstance(spec.taxonomy, Taxonomy):
        _, readings = read_sources([spec.taxonomy], TaxonomyOptions(), False)
    editions = None
    if spec.names_an_edition:
        editions = spec.read_editions(resolver.given_taxonomy, needs_concordance=False)
    resolver = resolver.with_options(spec.uncodable, Options(depth=spec.depth).depth)
    batches = None
    if spec.data is not None:
        sources = spec.sources(spec.data, spec.labels)
        batches = documents_in(sources, with_taxonomy(reading, resolver.given_taxonomy))

    code_list, facts = checks.check(resolver, readings, editions, batches, reading.columns)
    if spec.json:
        print_json(code_list | facts)
    refusal = resolver.senseless_labels()
    if resolver.refuses():
        refusal = resolver.refusal()
    elif batches is not None and not facts["documents"]:
        refusal = "There are no labelled documents."
    return Checked(code_list, facts, refusal)
