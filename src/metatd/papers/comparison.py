"""What `compare` runs: some methods, each on some splits."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from metatd.core.errors import InputError
from metatd.core.jobs.executor import Executor
from metatd.core.messages import quote
from metatd.data.columns import Columns
from metatd.data.documents import Documents
from metatd.labels.depth import matcher_for
from metatd.labels.filters import labelled_only
from metatd.labels.resolver import LabelResolver
from metatd.papers.studies import growing_splits, random_split, summarise
from metatd.papers.trials import Split, parse_variant, run_trials
from metatd.training.options import Options

DEFAULT_METHODS = "rcut,metatd,beam,meta-plus"  # The default of --methods.


@dataclass(frozen=True)
class Comparison:
    methods: Sequence[str]  # Each may have settings: see `parse_variant`.
    baselines: Sequence[tuple[str, Any]]  # Each scikit-learn estimator, after its name.
    sweep_r: Sequence[int]
    meta_classifiers: Sequence[str]
    classes: Sequence[int]  # A split for each of these numbers of classes.
    repeats: int
    common: Options  # For all the methods.

    def variants(self) -> dict[str, Options]:
        """By name. A sweep over metatd's settings takes the place of plain metatd."""
        swept = [f"metatd:r={r}" for r in self.sweep_r]
        swept += [f"metatd:meta-classifier={name}" for name in self.meta_classifiers]
        names = [name for name in self.methods if name != "metatd" or not swept] + swept
        if not names:
            raise InputError("Name the methods to compare.")
        every_name = [*dict.fromkeys(names), *(name for name, _ in self.baselines)]
        if repeated := [name for name in every_name if every_name.count(name) > 1]:
            raise InputError(
                f"Two rows would be called {quote(repeated[0])}. In Python, a dict can name the "
                "baselines."
            )
        variants = {name: parse_variant(name, self.common) for name in names}
        self.common.warn_of_idle(dict.fromkeys(variant.method for variant in variants.values()))
        return variants

    def run(
        self,
        data: Iterable[Documents],
        test: Iterable[Documents] | None,
        dev: Iterable[Documents] | None,
        resolver: LabelResolver,
        columns: Columns,
        executor: Executor,
    ) -> list[dict[str, Any]]:
        """A row for each method, and for each number of classes."""
        variants = self.variants()
        conflicts_with_classes = (test or dev) and self.classes
        conflicts_with_repeats = test and self.repeats > 1
        if self.repeats < 1 or conflicts_with_classes or conflicts_with_repeats:
            raise InputError(
                "--repeats (1 or more) and --classes make their own splits: no --test or --dev."
            )
        resolver = resolver.with_options(self.common.uncodable, self.common.depth)
        documents = Documents.join(resolver.resolve(data))
        development = Documents.join(resolver.resolve(dev, are_rows=False)) if dev else None
        taxonomy = resolver.taxonomy()

        def splits(seed: int) -> Iterator[Split]:
            if self.classes:
                yield from growing_splits(documents, self.classes, seed)
            elif test:
                matcher = matcher_for(taxonomy, columns.path_separator)
                test_rows = Documents.join(matcher.resolve_test_labels(labelled_only(test)))
                yield Split(documents, test_rows, development)
            else:
                yield replace(random_split(documents, seed), development=development)

        def trials(split: Split) -> list[dict[str, Any]]:
            baseline_rows: list[dict[str, Any]] = []
            if self.baselines:  # They run first, since they are likelier to fail.
                from metatd.papers.baseline_trials import run_baselines

                baseline_rows += run_baselines(
                    split, taxonomy, dict(self.baselines), self.common, columns, executor
                )
            return [*run_trials(split, taxonomy, variants, columns, executor), *baseline_rows]

        seeds = range(self.common.seed, self.common.seed + self.repeats)
        by_repeat = [[trials(split) for split in splits(seed)] for seed in seeds]
        by_split = zip(*by_repeat, strict=True)
        return [row for repeats in by_split for row in summarise(repeats)]
