"""Random trees, written in any layout, with stray columns, titles and footers."""

import csv
import random
import string
from pathlib import Path
from typing import NamedTuple

STYLES = ("digits", "dotted", "padded", "lettered", "unrelated")
LAYOUTS = (
    "parents", "unheaded parents", "paths", "prefixes", "outline", "dashes", "indented",
    "staircase", "diagonal", "full paths", "leaf first", "merged cells", "names", "tree numbers",
)  # fmt: skip


class Node(NamedTuple):
    code: str
    name: str
    number: str  # As in a table of contents.


def random_paths(rng, style, widths=None):
    """The path to every class, parents first. Half of the trees have names that tell nothing."""
    widths = widths or [(2, 6), *[(2, 5)] * rng.randint(1, 3)]
    are_related = rng.random() < 0.5
    serials = iter(rng.sample(range(1_000_000, 9_000_000), 400_000 if widths[0][0] > 9 else 1000))
    paths = []

    def word():
        return "".join(rng.choices(string.ascii_lowercase, k=7))

    def code_for(places):
        digits = "".join(str(place) if widths[0][0] < 10 else f"{place:02}" for place in places)
        return {
            "digits": f"0{digits}",
            "dotted": ".".join(map(str, places)),
            "padded": "".join(f"{place + 9}" for place in places).ljust(2 * len(widths) + 2, "0"),
            "lettered": f"{string.ascii_uppercase[places[0] % 26]}{digits[1:]}",
            "unrelated": f"Q{next(serials)}",
        }[style]

    def grow(path, places):
        for place in range(1, rng.randint(*widths[len(path)]) + 1):
            name = f"{word()} {path[-1].name.split()[0] if path and are_related else word()}"
            here = [*places, place]
            paths.append([*path, Node(code_for(here), name, "T" + ".".join(map(str, here)))])
            if len(here) < len(widths) and (not path or widths[0][0] > 9 or rng.random() < 0.8):
                grow(paths[-1], here)

    grow([], [])
    return paths


def table_in(layout, paths, rng):
    """The header and the rows."""
    depth = max(map(len, paths))
    inner = {path[-2] for path in paths if len(path) > 1}
    leaves = [path for path in paths if path[-1] not in inner]
    levels = [f"Level {level + 1}" for level in range(depth)]
    if rng.random() < 0.5:
        levels = ["Reich", "Stamm", "Sippe", "Gattung"][:depth]
    pairs = [f"{level} {part}" for level in levels for part in ("code", "name")]
    code, name = rng.choice([("Code", "Title"), ("id", "label"), ("Tunnus", "Selite")])

    def padded(cells, width=depth):
        return [*cells, *[""] * (width - len(cells))]

    def both(path):
        return padded([cell for node in path for cell in node[:2]], 2 * depth)

    def merged(path, before):
        kept = [node if node not in before else ("", "") for node in path]
        return both(kept)

    def parent(path):
        return path[-2].code if len(path) > 1 else ""

    def each(row_of, among=paths):
        return [row_of(path, path[-1]) for path in among]

    layouts = {
        "parents": lambda: ([code, "Parent", name], each(lambda p, n: [n.code, parent(p), n.name])),
        "unheaded parents": lambda: (
            [code, name, "Ylempi"],
            each(lambda p, n: [n.code, n.name, parent(p)]),
        ),
        "paths": lambda: (
            [code, name],
            each(lambda p, n: [n.code, " > ".join(node.name for node in p)]),
        ),
        "prefixes": lambda: ([code, name], each(lambda p, n: [n.code, n.name])),
        "outline": lambda: (
            [rng.choice(["Level", "Taso"]), code, name],
            each(lambda p, n: [len(p), n.code, n.name]),
        ),
        "dashes": lambda: ([code, name], each(lambda p, n: [n.code, "- " * (len(p) - 1) + n.name])),
        "indented": lambda: ([code, name], each(lambda p, n: [n.code, "  " * len(p) + n.name])),
        "staircase": lambda: (
            [*levels, name],
            each(lambda p, n: [*padded([""] * (len(p) - 1) + [n.code]), n.name]),
        ),
        "diagonal": lambda: (
            [*levels, ""],
            each(lambda p, n: padded([""] * (len(p) - 1) + [n.code, n.name], depth + 1)),
        ),
        "full paths": lambda: (pairs, list(map(both, leaves))),
        "leaf first": lambda: (pairs[::-1], [both(path)[::-1] for path in leaves]),
        "merged cells": lambda: (pairs, list(map(merged, leaves, [[], *leaves]))),
        "names": lambda: (
            [code, *levels],
            each(lambda p, n: [n.code, *padded([node.name for node in p])]),
        ),
        "tree numbers": lambda: (
            ["Id", name, "Hierarchy"],
            each(lambda p, n: [n.code, n.name, n.number]),
        ),
    }
    return layouts[layout]()


def add_stray_columns(header, rows, rng, count):
    strays = {
        "Status": lambda row: rng.choice(["current", "current", "retired"]),
        "Muutettu": lambda row: f"2021-0{rng.randint(1, 9)}-1{rng.randint(0, 9)}",
        "Leaf": lambda row: rng.choice(["True", "False"]),
        "Link": lambda row: f"https://example.org/c/{rng.getrandbits(40):x}",
        "Lat": lambda row: f"{rng.uniform(-90, 90):.6f}",
        "Rivi": lambda row: row + 1,
        "Vuosi": lambda row: 2024,
        "Unit": lambda row: rng.choice(["kg", "litre", "piece", ""]),
        "Notes": lambda row: rng.choice(["", f"It takes in:\n- this, {row}\n  - and that"]),
    }
    for heading in rng.sample(sorted(strays), count):
        position = rng.choice([0, len(header)]) if heading == "Rivi" else len(header)
        header.insert(position, heading)
        for number, row in enumerate(rows):
            row.insert(position, strays[heading](number))


def write_list(file, layout, paths, rng, strays):
    header, rows = table_in(layout, paths, rng)
    add_stray_columns(header, rows, rng, strays)
    title = rng.choice([[], [["The classification of things, 2nd edition"], []]])
    footer = rng.choice([[], [["Source: the office"]], [[], ["Printed in 2024 by the office"]]])
    with Path(file).open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream, delimiter=rng.choice(",;\t")).writerows([*title, header, *rows, *footer])


def true_tree(paths):
    return {p[-1].code: ([node.code for node in p[-2:-1]], p[-1].name) for p in paths}


def random_list(file, layout, seed):
    """Writes one, and returns each class's parents and name."""
    rng = random.Random(f"{layout} {seed}")
    style = rng.choice(STYLES[:-1] if layout == "prefixes" else STYLES)
    paths = random_paths(rng, style)
    write_list(file, layout, paths, rng, strays=rng.randint(0, 3))
    return true_tree(paths)
