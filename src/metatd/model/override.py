"""An answer that is looked up, and takes the place of the model's."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Override:
    source: str  # "rule", "index", or "model" for a text that it remembers as uncodable.
    labels: tuple[int, ...]
    status: str = "auto"
    # Only a rule has these: its row in the file of rules, and its pattern.
    row: int = 0
    pattern: str = ""

    @property
    def asks_model(self) -> bool:
        """A rule may send a text to review, and leave its labels to the model."""
        return self.status == "review" and not self.labels
