"""Training the base classifiers, as independent jobs."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from metatd.core.arrays import Floats, Lists, Offsets, Rows, offsets_of
from metatd.core.caching import cached_property
from metatd.core.jobs.executor import Executor
from metatd.core.kernels import native, stop_flag
from metatd.tree.classifiers import Classifiers
from metatd.tree.tree import Tree

# The work is cut the same way for any number of threads, so that a checkpoint fits any machine.
_JOBS = 256
_LEAST_JOB_EFFORT = 20_000


@dataclass(frozen=True)
class SvmSettings:
    """cpp/solver.hpp describes the settings."""

    loss: str = "squared-hinge"  # Or "hinge", or "multiclass" for Crammer and Singer's.
    cost: float = 1.0
    bias: float = 1.0
    tolerance: float = 0.1
    max_passes: int = 30
    prune: float = 0.02

    def for_kernel(self, cost: float, seed: int) -> native.SolverSettings:
        squared = self.loss == "squared-hinge"
        return native.SolverSettings(
            cost, squared, self.bias, self.tolerance, self.max_passes, self.prune, seed % 2**64
        )


class Block(NamedTuple):
    """Children `first` to `last` of one parent, which are solved together."""

    node: int
    first: int
    last: int


class Solved(NamedTuple):
    """Sorted runs of weights. The runs that share a panel's first edge make up that panel."""

    first_edges: Offsets
    sizes: Offsets
    keys: NDArray[np.uint32]
    weights: NDArray[np.uint16]
    intercepts: Floats


@dataclass(frozen=True)
class SvmJobs:
    """One SVM per edge, on the documents under the edge's parent (the paper's equation 1)."""

    matrix: Rows
    tree: Tree
    members: Lists
    svm: SvmSettings
    seed: int
    node_costs: Floats | None = None  # A value of C for each node, in place of `svm.cost`.
    weights: Floats | None = None  # Of each row.

    @cached_property
    def _plan(self) -> tuple[list[list[Block]], list[float]]:
        sizes, members = self.tree.children.sizes.tolist(), self.members.sizes.tolist()
        blocks = []
        for node in self.tree.parents.tolist():
            step = sizes[node] if self.svm.loss == "multiclass" else native.LANES
            starts = range(0, sizes[node], step)
            blocks += [Block(node, first, min(first + step, sizes[node])) for first in starts]
        work = [(members[b.node] + 10) * -((b.first - b.last) // native.LANES) for b in blocks]
        enough = max(sum(work) / _JOBS, _LEAST_JOB_EFFORT)
        jobs: list[list[Block]] = []
        efforts: list[float] = []
        for block, effort in zip(blocks, work, strict=True):
            if not jobs or efforts[-1] >= enough:
                jobs.append([])
                efforts.append(0)
            jobs[-1].append(block)
            efforts[-1] += effort
        return jobs, efforts

    def efforts(self) -> list[float]:
        return self._plan[1]

    def inputs(self) -> Iterator[NDArray[Any] | str]:
        yield repr((type(self).__name__, self.svm, self.seed, self.matrix.width, self._plan))
        for lists in (self.matrix, self.tree.children, self.members):
            yield from (lists.offsets, lists.indices)
        yield self.matrix.values
        yield "" if self.node_costs is None else self.node_costs
        yield "" if self.weights is None else self.weights

    def select(self, solver: native.Solver, node: int) -> None:
        solver.select(self.matrix.matrix, self.members[node], self.members[node])

    def run(self, job: int) -> Solved:
        solver, selected = native.Solver(), -1
        runs: dict[int, list[NDArray[np.uint64]]] = {}
        intercepts = []
        for block in self._plan[0][job]:
            if block.node != selected:
                self.select(solver, selected := block.node)
                if self.weights is not None:
                    solver.weigh(self.weights[self.members[selected]])
            packed, offsets, block_intercepts, _ = self._solve(solver, block)
            panel = block.first - block.first % native.PANEL_WIDTH
            first_edge = int(self.tree.children.offsets[block.node]) + panel
            for index in range(len(offsets) - 1):
                run = packed[offsets[index] : offsets[index + 1]]
                runs.setdefault(first_edge + index * native.PANEL_WIDTH, []).append(run)
            intercepts.append(block_intercepts)
        panels = [
            r[0] if len(r) == 1 else np.sort(np.concatenate(r), kind="stable")
            for r in runs.values()
        ]
        sizes = np.array([len(panel) for panel in panels], np.int64)
        # Each entry is a key above a 32-bit weight, which is rounded to its upper half.
        packed = np.concatenate(panels)
        keys = (packed >> np.uint64(32)).astype(np.uint32)
        rounded = (packed.astype(np.uint32) + np.uint32(0x8000)) >> np.uint32(16)
        weights = rounded.astype(np.uint16)
        return Solved(
            np.array(list(runs), np.int64), sizes, keys, weights, np.concatenate(intercepts)
        )

    def _solve(
        self, solver: native.Solver, block: Block
    ) -> tuple[NDArray[np.uint64], Offsets, Floats, bool]:
        node, first, last = block
        cost = self.svm.cost if self.node_costs is None else float(self.node_costs[node])
        settings = self.svm.for_kernel(cost, (self.seed * len(self.tree) + node) * 2**20 + first)
        children, members = self.tree.children[node][first:last], self.members.pattern
        if self.svm.loss == "multiclass":
            return solver.fit_multiclass(members, children, settings, stop_flag.get())
        slot = first % native.PANEL_WIDTH
        return solver.fit_binary(members, children, slot, settings, stop_flag.get())


def train_classifiers(jobs: SvmJobs, executor: Executor) -> Classifiers:
    solved = executor.run(jobs, "Training classifiers")
    first_edges, sizes, keys, weights, intercepts = map(np.concatenate, zip(*solved, strict=True))
    del solved
    _, first_runs, run_counts = np.unique(first_edges, return_index=True, return_counts=True)
    panel_offsets = np.append(offsets_of(sizes)[first_runs], len(keys))

    def merge_runs(panel: int) -> None:
        span = slice(panel_offsets[panel], panel_offsets[panel + 1])
        packed = keys[span].astype(np.uint64) << np.uint64(16) | weights[span]
        packed.sort(kind="stable")
        keys[span], weights[span] = packed >> np.uint64(16), packed.astype(np.uint16)

    list(executor.map(merge_runs, np.flatnonzero(run_counts > 1).tolist()))
    scales = np.ones(len(intercepts), np.float32)
    return Classifiers(
        jobs.tree, panel_offsets, keys, weights, scales, intercepts, jobs.matrix.width
    )
