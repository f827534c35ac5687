"""Which columns of a table hold what. A model remembers them."""

from metatd.parts import Part, ensure


class Columns(Part, kind="column names"):
    text: tuple[str, ...] = ("text",)
    label: tuple[str, ...] = ("label",)
    id: str | None = None
    label_separator: str = "|"

    def __post_init__(self) -> None:
        ensure(self.text, "there is no text column")

    def needed(self, labelled: bool) -> tuple[str, ...]:
        return self.text + self.label if labelled else self.text

    def overridden(self, **given: list[str] | str | None) -> "Columns":
        changes = {
            name: tuple(value) if isinstance(value, list) else value
            for name, value in given.items()
            if value is not None and value != []
        }
        return self.changed(**changes)
