"""What became of each code of an old edition."""

from dataclasses import dataclass, field


@dataclass
class Concordance:
    origin: str  # The file's name, for messages.
    # For each old code, as the file writes it, the new codes that replace it.
    successors: dict[str, list[str]] = field(default_factory=dict)
    # For an old code and a new one, the title of the part that moved from one to the other.
    titles: dict[tuple[str, str], str] = field(default_factory=dict)
    # The old codes that have an unknown successor.
    incomplete: set[str] = field(default_factory=set)
