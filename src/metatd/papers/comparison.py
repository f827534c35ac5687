"""What `compare` runs: some methods, each on some splits."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from metatd.core.errors import InputError
from metatd.core.jobs.executor import Executor
from metatd.data.columns import Columns
from metatd.data.documents import Documents
from metatd.labels.filters import labelled_only
from metatd.labels.matcher import LabelMatcher
from metatd.labels.resolver import LabelResolver
from metatd.papers.studies import growing_splits, random_split, summarise
from metatd.papers.trials import Split, parse_variant, run_trials
from metatd.training.options import Options

METHODS = "rcut,metatd,beam,meta-plus"


@dataclass(frozen=True)
class Comparison:
    methods: Sequence[str]
    sweep_r: Sequence[int]
    meta_classifiers: Sequence[str]
    classes: Sequence[int]
    repeats: int
    common: Options

    def variants(self) -> dict[str, Options]:
        swept = [f"metatd:r={r}" for r in self.sweep_r]
        swept += [f"metatd:meta-classifier={name}" for name in self.meta_classifiers]
        names = [name for name in self.methods if name != "metatd" or not swept] + swept
        if not names:
            raise InputError("Name the methods to compare.")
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
        variants, seed = self.variants(), self.common.seed
        if self.repeats < 1 or ((test or dev) and self.classes) or (test and self.repeats > 1):
            raise InputError(
                "--repeats (1 or more) and --classes make their own splits: no --test or --dev."
            )
        resolver = resolver.with_uncodable(self.common.uncodable)
        everything = Documents.join(resolver.resolve(data))
        tuning = Documents.join(resolver.resolve(dev)) if dev else None
        taxonomy = resolver.taxonomy()

        def splits(seed: int) -> Iterator[Split]:
            if self.classes:
                yield from growing_splits(everything, self.classes, seed)
            elif test:
                matcher = LabelMatcher(taxonomy, columns.path_separator)
                yield Split(
                    everything, Documents.join(matcher.test_labels(labelled_only(test))), tuning
                )
            else:
                split = random_split(everything, seed)
                yield Split(split.training, split.test, tuning)

        results = [
            [
                list(run_trials(split, taxonomy, variants, columns, executor))
                for split in splits(own)
            ]
            for own in range(seed, seed + self.repeats)
        ]
        return [row for runs in zip(*results, strict=True) for row in summarise(runs)]
