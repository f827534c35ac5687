"""Which columns of a table hold the text, the labels and the rest. A model remembers them."""

from collections.abc import Mapping
from typing import Any

from metatd.core.component import Component, ensure
from metatd.core.errors import InputError
from metatd.core.messages import quote_list


class Columns(Component):
    text: tuple[str, ...] = ("text",)
    label: tuple[str, ...] = ("label",)
    level: tuple[str, ...] = ()  # In place of `label`.
    id: str | None = None
    label_separator: str = "|"
    path_separator: str | None = None
    merge_duplicates: bool = False
    unnamed: int = 0  # How many text columns there were, if they came from Python without names.
    field: tuple[str, ...] = ()
    weight: str | None = None
    group: str | None = None

    def __post_init__(self) -> None:
        ensure(self.text, "there is no text column")
        if self.path_separator == "":
            raise InputError("The path separator cannot be empty.")
        if clash := {*self.label, *self.level} & {*self.field, self.weight}:
            raise InputError(
                f"The column {quote_list(clash)} holds the labels, and can be nothing else."
            )

    def needed(self, labelled: bool) -> tuple[str, ...]:
        return self.text + (self.level or self.label) if labelled else self.text

    def restored(self, stored: Mapping[str, Any]) -> "Columns":
        """With fields that have been through JSON, which has lists for tuples."""
        return self.replace(**_with_tuples(stored))

    def overridden(self, **settings: Any) -> "Columns":
        """With the user's settings, where None or an empty list means "not given"."""
        changes = _with_tuples(
            {name: value for name, value in settings.items() if value is not None and value != []}
        )
        if "label" in changes:
            if changes.get("level"):
                raise InputError("Choose between --label and --level.")
            changes.setdefault("level", ())
        if changes.get("path_separator") == self.label_separator:
            changes.setdefault("label_separator", "")
        return self.replace(**changes)


def _with_tuples(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: tuple(value) if isinstance(value, list) else value for name, value in fields.items()
    }
