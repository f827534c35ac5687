"""What became of each code of an old edition."""

from dataclasses import dataclass, field


@dataclass
class Concordance:
    origin: str
    successors: dict[str, list[str]] = field(default_factory=dict)  # By old code, as it is written.
    titles: dict[tuple[str, str], str] = field(
        default_factory=dict
    )  # Of an old code's piece in a new one.
    incomplete: set[str] = field(
        default_factory=set
    )  # Old codes with a successor that is not known.
