"""`metatd check`."""

from metatd.cli.console import say, say_json, say_table
from metatd.cli.flags import DataArguments, Json, LabelledFlags
from metatd.cli.training_flags import TaxonomyFlags
from metatd.core.errors import InputError
from metatd.data.columns import Columns
from metatd.labelling.rows import against, documents_in, with_text
from metatd.training.survey import Survey


def check(
    *, data: DataArguments, documents: LabelledFlags, classes: TaxonomyFlags, json: Json = False
) -> None:
    """Show how the files are read, and what is wrong with them. Exits with 2 where train would."""
    reading = documents.reading(Columns())
    labeller = classes.labeller(reading.columns)
    survey = Survey(labeller).read(
        with_text(documents_in(data, against(reading, labeller.given)), reading.columns)
    )
    facts = survey.facts()
    if json:
        say_json(facts)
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
