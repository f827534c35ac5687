"""audit, totals, migrate and the review, on real rows."""

import random
import re
import subprocess
import time
from collections import Counter, defaultdict

import numpy as np

import metatd
from benchmarks.latency import METATD
from benchmarks.tasks import THREADS, WORK, Data
from metatd.analysis import auditing
from metatd.analysis.difference_estimator import Level, Population, Sample, estimate
from metatd.analysis.totals import chances_in
from metatd.confidence.bounds import lower_bound, upper_bound
from metatd.core.jobs.executor import Executor
from metatd.core.sparse import CsrMatrix, CsrPattern
from metatd.data.columns import Columns
from metatd.data.documents import identity
from metatd.io.documents.reading import ReadOptions
from metatd.io.sources import LabelledTable
from metatd.io.writers import csv_line
from metatd.labels.index_entries import IndexOptions, read_index
from metatd.labels.resolver import LabelResolver
from metatd.model.predict_options import PredictOptions
from metatd.review.ordering import teaching_order
from metatd.training.options import Options


def rows_of(documents):
    return list(documents.content.joined()), [own[0] for own in documents.labels]


def miscoded(data, seed):
    """One label in twenty is swapped, half of them for a sibling where there is one."""
    rng, (texts, labels), taxonomy = random.Random(seed), rows_of(data.training), data.taxonomy
    classes, siblings = sorted(set(labels)), defaultdict(list)
    for id in classes:
        siblings[tuple(taxonomy.parents(id)[:1])].append(id)
    planted = np.zeros(len(labels), bool)
    for turn, row in enumerate(rng.sample(range(len(labels)), len(labels) // 20)):
        near = [
            id for id in siblings[tuple(taxonomy.parents(labels[row])[:1])] if id != labels[row]
        ]
        labels[row] = rng.choice(
            near if turn % 2 and near else [id for id in classes if id != labels[row]]
        )
        planted[row] = True
    return texts, labels, planted


def audit(task, seeds=3):
    data = Data(task)
    runs = [dict(audited(data, seed)) for seed in range(seeds)]
    return {name: float(np.mean([run[name] for run in runs])) for name in runs[0]}


def audited(data, seed):
    from cleanlab.rank import get_label_quality_scores

    texts, labels, planted = miscoded(data, seed)
    start = time.perf_counter()
    metatd.train(texts, labels, data.taxonomy, threads=THREADS)
    training, resolver, kept = time.perf_counter() - start, LabelResolver(data.taxonomy), []
    scoring = auditing.out_of_fold(resolver, Columns(), Options(), None, Executor(THREADS))
    start = time.perf_counter()
    rows = LabelledTable.read({"text": texts, "label": labels}, ReadOptions(Columns()))
    result = auditing.audit(rows, resolver, Columns(), lambda d: kept.append(scoring(d)) or kept[0])
    yield "trainings", (time.perf_counter() - start) / training

    def share_found(suspicions):
        return float(planted[np.argsort(-np.asarray(suspicions))[: planted.sum()]].mean())

    yield "audit", share_found([one.suspicion for one in result.findings])
    scored, given = kept[0][1].to_scipy(), np.array(list(map(data.taxonomy.number, labels)))
    for method in ("self_confidence", "normalized_margin", "confidence_weighted_entropy"):
        parts = np.array_split(np.arange(len(given)), 40)
        quality = [
            get_label_quality_scores(given[p], scored[p].toarray().astype(float), method=method)
            for p in parts
        ]
        yield method, share_found(-np.concatenate(quality))


def totals(task, draws=200, size=400):
    data, rng = Data(task), np.random.default_rng(0)
    model = metatd.train(*rows_of(data.training), data.taxonomy, threads=THREADS)
    predictor = model._predictor(PredictOptions(64))
    chances = CsrMatrix.stack(
        part for _, part, _ in chances_in(data.test.batches(), predictor, Executor(THREADS))
    )
    truth = np.array(list(map(data.taxonomy.number, rows_of(data.test)[1])))
    tops = Level.down_to(1, data.taxonomy)[0].of_class[truth]
    # Each top class becomes up to about ten times commoner or rarer.
    shift = np.exp(rng.normal(0, 1.2, len(data.taxonomy)))[tops]
    shifted = rng.choice(len(truth), len(truth), p=shift / shift.sum())
    everything = np.arange(len(truth))
    for name, rows, depth in (
        ("top level", everything, 1),
        ("top level, shifted", shifted, 1),
        ("third level", everything, 3),
    ):
        (population := Population(Level.down_to(depth, data.taxonomy))).add(
            chances.take(rows), np.ones(len(rows))
        )
        of_class = population.levels[-1].of_class
        true, listed = (
            np.bincount(of_class[truth[rows]], minlength=len(of_class)),
            np.unique(of_class[truth]),
        )
        covered, widths, own_widths = [], [], []
        for _ in range(draws):
            drawn = rng.choice(rows, size, replace=False)
            sample = Sample(
                chances.take(drawn),
                CsrPattern.of(truth[drawn, None], len(of_class)),
                np.ones(size),
                True,
            )
            _, low, high = estimate(population, sample, True)
            covered.append(((low <= true + 1e-6) & (true <= high + 1e-6))[listed])
            widths.append((high - low)[listed])
            # Wilson's interval, with the same credit for sampling without replacement.
            worth = 1 / (1 - size / len(rows))
            own = (
                np.bincount(of_class[truth[drawn]], minlength=len(of_class))[listed] * worth,
                size * worth,
                1.96,
            )
            own_widths.append((upper_bound(*own) - lower_bound(*own)) * len(rows))
        yield (
            name,
            {
                "classes": len(listed),
                "coverage": float(np.mean(covered)),
                "least coverage": float(np.mean(covered, axis=0).min()),
                "narrower": float(np.mean(own_widths) / np.mean(widths)),
            },
        )


def editions(task):
    """The old edition's rows, scored by the new edition's index, which migrate is not given."""
    data = Data(task)
    folder = data.files[0].parent.parent / "editions"
    taxonomy = metatd.read_taxonomy(folder / "naics-2022-taxonomy.csv")
    texts, labels = (a + b for a, b in zip(rows_of(data.training), rows_of(data.test), strict=True))
    found = metatd.migrate(
        texts, labels, taxonomy, concordance=folder / "2017_to_2022_NAICS.csv", threads=THREADS
    )
    truths = defaultdict(set)
    for text, id in zip(
        *rows_of(
            read_index(folder / "2022_NAICS_Index_File.xlsx", IndexOptions(), Columns(), taxonomy)
        ),
        strict=True,
    ):
        truths[identity(text)].add(id)
    rows = [
        row | {"truth": truths[identity(row["text"])]}
        for row in found.to_dicts()
        if truths[identity(row["text"])]
    ]
    whole, split = (
        [row for row in rows if bool(row["predicted_choices"]) == is_split]
        for is_split in (False, True)
    )
    counts = defaultdict(Counter)
    for row in split:
        counts[row["label"]].update(row["truth"])

    def by_name(row):
        words = set(re.findall(r"\w+", row["text"].lower()))
        names = {
            id: set(re.findall(r"\w+", taxonomy.name(id).lower()))
            for id in row["predicted_choices"].split("|")
        }
        return max(names, key=lambda id: len(words & names[id]) / len(words | names[id]))

    sure = [row for row in split if row["predicted_status"] == "auto"]
    for name, own, answer in (
        ("one successor", whole, lambda row: row["predicted_label"]),
        ("split: `migrate`", split, lambda row: row["predicted_label"]),
        ("split: those marked `auto`", sure, lambda row: row["predicted_label"]),
        (
            "split: the commonest successor, in hindsight",
            split,
            lambda row: counts[row["label"]].most_common(1)[0][0],
        ),
        ("split: the name with the most words in common", split, by_name),
    ):
        yield (
            name,
            {
                "rows": len(own),
                "right": float(np.mean([answer(row) in row["truth"] for row in own])),
            },
        )


def learning(task, seeds=3, start=500, step=500, rounds=4):
    """The first rows of the queue are decided, and the model is trained again."""
    data = Data(task)
    texts, labels = map(np.array, rows_of(data.training))
    for name in ("teaching", "random"):
        curve = np.zeros(rounds + 1)
        for seed in range(seeds):
            tested, coded, queue = np.split(
                np.random.default_rng(seed).permutation(len(texts)), [3000, 3000 + start]
            )
            for round in range(rounds + 1):
                model = metatd.train(
                    texts[coded], labels[coded], data.taxonomy, seed=seed, threads=THREADS
                )
                curve[round] += (
                    metatd.evaluate(model, texts[tested], labels[tested])["accuracy"] / seeds
                )
                if name == "teaching" and round < rounds:
                    best = [
                        p.suggestions[0] if p.labels else ("", "", 0)
                        for p in model.predict(texts[queue], top=1)
                    ]
                    ids, _, scores = zip(*best, strict=True)
                    queue = queue[
                        teaching_order(np.array(scores), np.unique(ids, return_inverse=True)[1])
                    ]
                coded, queue = np.append(coded, queue[:step]), queue[step:]
        yield name, {str(step * round): float(accuracy) for round, accuracy in enumerate(curve)}


def workbench(task, rows=1_000_000):
    """Each text is the start of one training text, the end of another, and a reference."""
    import shutil

    import httpx
    from playwright.sync_api import expect, sync_playwright

    data, rng = Data(task), random.Random(0)
    texts, labels = rows_of(data.training)
    model, queue, ledger = (WORK / name for name in ("served.metatd", "queue.csv", "ledger.db"))
    metatd.train(texts, labels, data.taxonomy, threads=THREADS).save(model)
    with queue.open("w") as file:
        print("id,text,predicted_label,predicted_score,predicted_status", file=file)
        for number in range(rows):
            one, other = rng.randrange(len(texts)), rng.choice(texts)
            text = f"{texts[one]} {other.split()[-1]} {rng.randrange(10**6)}"
            print(
                csv_line([number, text, labels[one], round(rng.random(), 4), "review"]), file=file
            )
    for old in WORK.glob("ledger.db*"):
        old.unlink()
    command, start = (
        [
            *METATD,
            "serve",
            model,
            "--review",
            queue,
            "--ledger",
            ledger,
            "--id",
            "id",
            "--port",
            "0",
        ],
        time.perf_counter(),
    )
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as service:
        try:
            address = next(
                filter(None, (re.search(r"http://\S+", line) for line in service.stderr))
            )[0]
            yield "the service starts", {"median": 1e3 * (time.perf_counter() - start)}
            times = defaultdict(list)

            def timed(name, request, *arguments, **settings):
                start = time.perf_counter()
                answer = request(*arguments, **settings)
                times[name].append(1e3 * (time.perf_counter() - start))
                return answer

            def open_page(page):
                page.goto(address)
                expect(page.locator("#offers li").first).to_be_visible()

            with sync_playwright() as playwright:
                browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
                for _ in range(5):
                    (page := browser.new_page()).add_init_script("localStorage.reviewer = 'Ann'")
                    timed("the page opens, with a row", open_page, page)
            with httpx.Client(base_url=address, trust_env=False) as client:
                for turn in range(200):
                    row = timed(
                        "the next row", client.post, "queue/next", json={"reviewer": "Ann"}
                    ).json()["current"]
                    seen = [
                        {"key": row["key"]},
                        *(own for copy in row["copies"] for own in copy["rows"]),
                    ]
                    body = {"reviewer": "Ann", "rows": seen, "labels": [rng.choice(labels)]}
                    timed(
                        "a decision, with its copies", client.post, "queue/decisions", json=body
                    ).raise_for_status()
                    words = " ".join(rng.choice(texts).split()[:2])[: rng.randint(1, 20)]
                    filters = (
                        {"text": words}
                        if turn % 2
                        else {"class": rng.choice(labels)[:4], "status": "open"}
                    )
                    timed(
                        f"a filter by {'text' if turn % 2 else 'class and status'}",
                        client.get,
                        "queue/rows",
                        params=filters,
                    ).raise_for_status()
        finally:
            service.kill()
    for name, own in times.items():
        yield (
            name,
            {
                "median": float(np.median(own)),
                "p95": float(np.quantile(own, 0.95)),
                "most": max(own),
            },
        )
