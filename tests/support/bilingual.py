"""A code list with English main names, and German ones for all but the pears."""

from metatd.data.taxonomy import Entry, build_taxonomy

NAMES = {
    "f": {"en": "Food", "de": "Lebensmittel"},
    "f1": {"en": "Apples", "de": "Äpfel", "fr": "Pommes"},
    "f2": {"en": "Pears"},
    "t": {"en": "Tools", "de": "Werkzeuge"},
    "t1": {"en": "Saws", "de": "Sägen", "de-ch": "Sagi"},
}
TAXONOMY = build_taxonomy(
    {
        id: Entry(names["en"], [id[0]] if id[1:] else [], translations=names)
        for id, names in NAMES.items()
    },
    "en",
)
TEXTS = ["crisp cox", "soft conference", "hack blade"]
LABELS = ["f1", "f2", "t1"]
