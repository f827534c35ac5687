"""A small project, and people who work on it through its sessions."""

from contextlib import contextmanager

import metatd
from metatd.project.workspace import Workspace
from metatd.review.session import Choice
from support.shop import make_vague_shop

SHOP = make_vague_shop(documents=3000, words=4)
TRUTH = dict(zip(SHOP.texts + SHOP.test_texts, SHOP.labels + SHOP.test_labels, strict=True))


def rows(texts, prefix="r", **columns):
    return {"id": [f"{prefix}{n}" for n in range(len(texts))], "text": list(texts), **columns}


def new_project(folder, coded=1000, **settings):
    """Its code `shelf` has learnt from the batch `history`, unless `coded` is 0."""
    project = metatd.Project(folder)
    settings = {"label": "code", "precision": 0.9} | settings
    project.add_taxonomy("shelf", SHOP.taxonomy, text="text", **settings)
    if coded:
        project.add_batch(rows(SHOP.texts[:coded], "h", code=SHOP.labels[:coded]), name="history")
    return project


def exported(project, batch):
    """By id."""
    return {row["id"]: row for row in project.export(batch).to_dicts()}


def counts(project, batch, name="shelf"):
    [found] = [one for one in project.status()["batches"] if one["name"] == batch]
    return found["taxonomies"][name]["counts"]


class Coder:
    def __init__(self, session, name):
        self.session = session
        self.name = name

    def next(self, **options):
        """The id of the row that they are handed."""
        place = self.session.hand_out(self.name, **options)
        return None if place is None else self.session.queue.row(place).content.id

    def place(self, id):
        [place] = self.session.queue.standing.facts.batch.places_of_id(id)
        return place

    def row(self, id):
        with self.session.current():
            return self.session.queue.row(self.place(id))

    def decide(self, id, *labels, comment="", **options):
        with self.session.current():
            seen = self.session.queue.history(self.place(id)).latest
        choice = Choice(self.row(id).key, labels, seen)
        return self.session.decide([choice], self.name, comment, **options)[0]

    def work(self, most=10**9, label_of=TRUTH.get):
        """Returns the ids of the rows that they decided."""
        decided = []
        while len(decided) < most and (id := self.next()) is not None:
            self.decide(id, label_of(self.row(id).content.texts[0]))
            decided.append(id)
        return decided


@contextmanager
def coders(project, batch, *names, code="shelf"):
    with Workspace(project) as workspace:
        yield [Coder(workspace.session(batch, code), name) for name in names or ["Ann"]]
