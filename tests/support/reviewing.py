"""Reviewers who work through the queue's routes, and the file that comes of it."""

from contextlib import contextmanager

import metatd
from support.serving import in_process
from support.shop import read_csv


class Reviewer:
    def __init__(self, client, name):
        self.client = client
        self.name = name

    def post(self, route, **body):
        return self.client.post(f"queue/{route}", json={"reviewer": self.name, **body})

    def get(self, route, **query):
        return self.client.get(f"queue/{route}", params={"reviewer": self.name, **query}).json()

    def next(self, **more):
        return self.post("next", **more).json()["current"]

    def rows(self, **filters):
        return self.get("rows", limit=1000, **filters)["rows"]

    def decide(self, rows, *labels, **more):
        seen = [{"key": row["key"], "seen": row["seen"]} for row in rows]
        return self.post("decisions", rows=seen, labels=labels, **more)


@contextmanager
def team(model="shop.metatd", review="queue.csv", ledger="l.db", **settings):
    """Yields Ann and Bo. Rows come in the file's order, with no spot checks among them."""
    settings = {"order": "file", "check_share": 0} | settings
    with in_process(model, review=review, ledger=ledger, **settings) as client:
        yield Reviewer(client, "Ann"), Reviewer(client, "Bo")


def finished(cli, *columns):
    cli("merge", "queue.csv", "--ledger", "l.db", "-o", "done.csv")
    return [tuple(row[column] for column in columns) for row in read_csv("done.csv")]


def final_labels(queue="queue.csv", ledger="l.db", **settings):
    return metatd.merge(queue, ledger, **settings)["final_label"].fill_null("").to_list()


def save_model(path, names, **options):
    """A model of a flat code list, from each class's name by its id."""
    taxonomy = [{"id": id, "parent": "", "name": name} for id, name in names.items()]
    texts = [f"{name} {word}" for name in names.values() for word in ("shop", "works")]
    labels = [id for id in names for _ in range(2)]
    metatd.train(texts, labels, taxonomy, **{"method": "beam"} | options).save(path)
