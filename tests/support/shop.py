"""A small made-up corpus: products in aisles and shelves, each class with words of its own."""

import csv
import random
from dataclasses import dataclass
from pathlib import Path

from metatd.data.taxonomy import Entry, Taxonomy, build_taxonomy

ENCODER = "Xenova/all-MiniLM-L6-v2"


def write_csv(path, rows, **dialect):
    with Path(path).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, **dialect).writerows(rows)


def read_csv(path):
    with Path(path).open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


@dataclass
class Shop:
    taxonomy: Taxonomy
    texts: list
    labels: list
    test_texts: list
    test_labels: list

    def taxonomy_rows(self):
        known = self.taxonomy
        rows = [(id, up, known.name(id)) for id in known for up in known.parents(id) or [""]]
        return [("id", "parent", "name"), *rows]

    def write(self, folder):
        def rows(texts, labels):
            cells = [label if isinstance(label, str) else "|".join(label) for label in labels]
            return [("text", "label"), *zip(texts, cells, strict=True)]

        write_csv(folder / "train.csv", rows(self.texts, self.labels))
        write_csv(folder / "test.csv", rows(self.test_texts, self.test_labels))
        write_csv(folder / "taxonomy.csv", self.taxonomy_rows())


def make_shop(most_labels=1, documents=900, branching=(4, 3, 3), noise=3, seed=0):
    rng = random.Random(seed)

    def words(count):
        return ["".join(rng.choices("bcdfgklmnprtvz", k=6)) for _ in range(count)]

    entries, vocabulary, level = {}, {"": []}, [""]
    for width in branching:
        level = [f"{parent}{digit}" for parent in level for digit in range(width)]
        for id in level:
            vocabulary[id] = words(6)
            entries[id] = Entry(" ".join(vocabulary[id][:2]), [id[:-1]] if id[:-1] else [])
    anything = [word for own in vocabulary.values() for word in own] + words(200)

    def document():
        labels = rng.sample(level, rng.randint(1, most_labels))
        chosen = rng.choices(anything, k=noise)
        for label in labels:
            chosen += rng.choices(vocabulary[label], k=2)
            chosen += [rng.choice(vocabulary[label[:end]]) for end in range(1, len(label))]
        rng.shuffle(chosen)
        return " ".join(chosen), labels if most_labels > 1 else labels[0]

    train, test = ([document() for _ in range(count)] for count in (documents, documents // 3))
    columns = [list(column) for part in (train, test) for column in zip(*part, strict=True)]
    return Shop(build_taxonomy(entries), *columns)


def make_vague_shop(most_labels=1, documents=6000, words=3):
    """Only the first words of each text are left, so many answers are in doubt."""
    shop = make_shop(most_labels, documents)
    for texts in (shop.texts, shop.test_texts):
        texts[:] = [" ".join(text.split()[: words * most_labels]) for text in texts]
    return shop
