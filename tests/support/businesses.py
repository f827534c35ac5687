"""The made-up files of the manual's examples: short descriptions of farms, makers and shops.

Run this file to write them into the current folder.
"""

import csv
import random
from pathlib import Path

SECTORS = {"1": "Farming", "2": "Food making", "3": "Shops"}
GROUPS = {
    "11": "Crop farms",
    "12": "Animal farms",
    "21": "Dairy products",
    "22": "Baked goods",
    "31": "Food shops",
    "32": "Other shops",
}
# Each class has a name, and the things that its businesses deal in.
CLASSES = {
    "111": ("Grain farms", "wheat, barley, oat, rye, maize, rice, millet, spelt"),
    "112": ("Orchards", "apple, pear, plum, cherry, peach, olive, walnut, apricot"),
    "121": ("Cattle farms", "cattle, cow, beef, calf, bull, heifer, ox, buffalo"),
    "122": ("Sheep and goat farms", "sheep, goat, lamb, ewe, wool, mohair, merino, ram"),
    "211": (
        "Cheese makers",
        "cheese, goat cheese, sheep cheese, cheddar, brie, feta, gouda, ricotta",
    ),
    "212": (
        "Milk and butter makers",
        "milk, goat milk, butter, cream, yoghurt, kefir, ghee, whey",
    ),
    "221": ("Bread bakeries", "bread, rye bread, roll, bagel, baguette, loaf, pitta, sourdough"),
    "222": ("Cake bakeries", "cake, apple pie, tart, biscuit, muffin, pastry, scone, waffle"),
    "311": ("Greengrocers", "fruit, vegetable, apple, potato, salad, herb, berry, onion"),
    "312": ("Delicatessens", "cheese, ham, olive, sausage, salami, pickle, wine, pasta"),
    "321": ("Bookshops", "book, comic, atlas, novel, map, magazine, poetry, textbook"),
    "322": ("Bicycle shops", "bicycle, bike, tandem, helmet, saddle, tyre, e-bike, scooter"),
}
ACTIVITIES = {
    "1": ["farm", "farming", "smallholding", "estate", "farmer"],
    "2": ["making", "factory", "maker", "works", "production"],
    "3": ["shop", "store", "stall", "retail", "seller"],
}
VAGUE_ACTIVITIES = ["business", "company", "firm"]
VAGUE_THINGS = ["mixed", "general", "seasonal", "speciality"]
ADJECTIVES = ["", "small", "family", "organic", "local", "village", "large", "traditional"]
UNCODABLE = ["retired", "don't know", "no business", "closed down"]
NEW_TEXTS = ["goat cheese making", "second-hand book shop", "village farm", "family business"]


def _describe(label, rng):
    """Some texts leave out the thing or the activity, so their class is in doubt."""
    things = CLASSES[label][1].split(", ")
    thing = rng.choice(VAGUE_THINGS if rng.random() < 0.3 else things)
    activity = rng.choice(VAGUE_ACTIVITIES if rng.random() < 0.3 else ACTIVITIES[label[0]])
    return f"{rng.choice(ADJECTIVES)} {thing} {activity}".strip()


def _distinct_rows(count):
    rng = random.Random(0)
    labels = {}
    while len(labels) < count:
        label = rng.choice(list(CLASSES))
        labels.setdefault(_describe(label, rng), label)
    rows = list(labels.items())
    rng.shuffle(rows)
    return rows


def _write_csv(path, rows):
    with Path(path).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)


def write_businesses():
    names = SECTORS | GROUPS | {code: name for code, (name, _) in CLASSES.items()}
    classes = [(code, code[:-1], names[code]) for code in sorted(names)]
    _write_csv("taxonomy.csv", [("id", "parent", "name"), *classes])

    rows = _distinct_rows(1996)
    training = rows[:1200]
    test = rows[1200:1500]
    _write_csv("train.csv", [("text", "label"), *training])
    _write_csv("test.csv", [("text", "label"), *test])
    new_texts = NEW_TEXTS + [text for text, _ in rows[1500:]]
    _write_csv("new.csv", [("id", "text"), *enumerate(new_texts, start=1)])

    returns = [(text, SECTORS[label[0]], label) for text, label in training]
    returns += [(text, "", "none") for text in UNCODABLE * 5]
    _write_csv("returns.csv", [("text", "sector", "label"), *returns])

    makers = [("goat cheese making", "211"), ("farmhouse butter maker", "212")]
    makers += [(text, label) for text, label in training if label in ("211", "212", "221")]
    _write_csv("makers.csv", [("text", "label"), *makers])


if __name__ == "__main__":
    write_businesses()
