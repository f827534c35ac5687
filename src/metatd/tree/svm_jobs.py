"""Training the base classifiers, as independent jobs."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from metatd.core.caching import cached_property
from metatd.core.jobs.executor import Executor
from metatd.core.kernels import native, stop_flag
from metatd.core.ndarrays import Floats, Offsets, offsets_of
from metatd.core.sparse import CsrMatrix, CsrPattern
from metatd.tree.classifiers import Classifiers, Panels, joined_panels, pack_panels, panel_widths
from metatd.tree.tree import Tree

# The work is cut the same way for any number of threads, so that a checkpoint fits any machine.
_JOBS = 256
_MIN_JOB_TIME = 20_000  # The unit is one document in a block of up to 16 siblings.


@dataclass(frozen=True)
class SvmSettings:
    """cpp/tree/solver.hpp describes the settings."""

    loss: str = "squared-hinge"  # Or "hinge", or "multiclass" for Crammer and Singer's.
    cost: float = 1.0
    bias: float = 1.0
    tolerance: float = 0.1
    max_passes: int = 30
    prune: float = 0.02
    rest_below: float = 0.0

    def for_kernel(self, cost: float, seed: int) -> native.SolverSettings:
        return native.SolverSettings(
            cost=cost,
            squared_hinge=self.loss == "squared-hinge",
            bias=self.bias,
            tolerance=self.tolerance,
            max_passes=self.max_passes,
            prune=self.prune,
            seed=seed % 2**64,
            rest_below=self.rest_below,
        )


class Block(NamedTuple):
    """Children `first` to `last` of one parent, which are solved together."""

    node: int
    first: int
    last: int


class Solved(NamedTuple):
    """One job's weights, in chunks. The chunks with the same first edge make up one panel."""

    first_edges: Offsets  # For each chunk.
    sizes: Offsets  # For each chunk.
    keys: NDArray[np.uint32]
    weights: NDArray[np.uint16]
    intercepts: Floats


@dataclass(frozen=True)
class SvmJobs:
    """One SVM per edge, on the documents under the edge's parent (the paper's equation 1)."""

    matrix: CsrMatrix
    tree: Tree
    members: CsrPattern  # By node: the rows under it.
    svm: SvmSettings
    seed: int
    node_costs: Floats | None = None  # A value of C for each node, in place of `svm.cost`.
    weights: Floats | None = None  # Of each row.
    least_weights: Floats | None = None  # By feature. They prune further than `svm.prune`.

    @cached_property
    def _plan(self) -> tuple[list[list[Block]], list[float]]:
        """Each job's blocks, and an estimate of its time."""
        child_counts = self.tree.children.sizes.tolist()
        row_counts = self.members.sizes.tolist()
        blocks = []
        block_times = []
        for node in self.tree.parents.tolist():
            step = child_counts[node] if self.svm.loss == "multiclass" else native.LANES
            for first in range(0, child_counts[node], step):
                last = min(first + step, child_counts[node])
                blocks.append(Block(node, first, last))
                block_times.append(
                    (row_counts[node] + 10) * math.ceil((last - first) / native.LANES)
                )

        target_time = max(sum(block_times) / _JOBS, _MIN_JOB_TIME)
        jobs: list[list[Block]] = []
        job_times: list[float] = []
        for block, block_time in zip(blocks, block_times, strict=True):
            if not jobs or job_times[-1] >= target_time:
                jobs.append([])
                job_times.append(0)
            jobs[-1].append(block)
            job_times[-1] += block_time
        return jobs, job_times

    def time_estimates(self) -> list[float]:
        _, job_times = self._plan
        return job_times

    def inputs(self) -> Iterator[NDArray[Any] | str]:
        yield repr((type(self).__name__, self.svm, self.seed, self.matrix.width, self._plan))
        for pattern in (self.matrix, self.tree.children, self.members):
            yield from (pattern.offsets, pattern.indices)
        yield self.matrix.values
        yield "" if self.node_costs is None else self.node_costs
        yield "" if self.weights is None else self.weights
        yield "" if self.least_weights is None else self.least_weights

    def select(self, solver: native.Solver, node: int) -> None:
        solver.select(self.matrix.matrix, self.members[node], self.members[node])

    def run(self, job: int) -> Solved:
        jobs, _ = self._plan
        solver = native.Solver()
        selected_node = -1
        first_edges = []
        chunks = []
        intercepts = []
        for block in jobs[job]:
            if block.node != selected_node:
                selected_node = block.node
                self.select(solver, block.node)
                if self.weights is not None:
                    solver.weigh(self.weights[self.members[block.node]])
            packed, offsets, block_intercepts, _ = self._solve(solver, block)
            panel_start = block.first - block.first % native.PANEL_WIDTH
            first_edge = int(self.tree.children.offsets[block.node]) + panel_start
            for panel in range(len(offsets) - 1):
                first_edges.append(first_edge + panel * native.PANEL_WIDTH)
                chunks.append(packed[offsets[panel] : offsets[panel + 1]])
            intercepts.append(block_intercepts)

        # Each entry is a key above a 32-bit weight, which is rounded to its upper half.
        bits, keys = np.concatenate(chunks).view(np.uint32).reshape(-1, 2).T
        sizes = np.array([len(chunk) for chunk in chunks], np.int64)
        if self.least_weights is not None:
            floors = self.least_weights[keys // native.PANEL_WIDTH]
            kept = np.flatnonzero(np.abs(bits.view(np.float32)) >= floors)
            sizes = np.diff(kept.searchsorted(offsets_of(sizes)))
            bits = bits[kept]
            keys = keys[kept]
        return Solved(
            first_edges=np.array(first_edges, np.int64),
            sizes=sizes,
            keys=keys.copy(),
            weights=((bits + np.uint32(0x8000)) >> np.uint32(16)).astype(np.uint16),
            intercepts=np.concatenate(intercepts),
        )

    def _solve(
        self, solver: native.Solver, block: Block
    ) -> tuple[NDArray[np.uint64], Offsets, Floats, bool]:
        node, first, last = block
        cost = self.svm.cost if self.node_costs is None else float(self.node_costs[node])
        settings = self.svm.for_kernel(cost, (self.seed * len(self.tree) + node) * 2**20 + first)
        children = self.tree.children[node][first:last]
        members = self.members.pattern
        if self.svm.loss == "multiclass":
            return solver.fit_multiclass(members, children, settings, stop_flag.get())
        slot = first % native.PANEL_WIDTH
        return solver.fit_binary(members, children, slot, settings, stop_flag.get())


def train_classifiers(jobs: SvmJobs, executor: Executor) -> Classifiers:
    solved = executor.run(jobs, "Training classifiers")
    intercepts = np.concatenate([Solved(*result).intercepts for result in solved])
    widths = panel_widths(jobs.tree.children.sizes)
    panel_edges = offsets_of(widths)

    def whole_panels() -> Iterator[list[Solved]]:
        """Groups the jobs that share a panel. It empties `solved` as it goes, to free memory."""
        group: list[Solved] = []
        while solved:
            result = Solved(*solved.pop(0))
            if group and result.first_edges[0] != group[-1].first_edges[-1]:
                yield group
                group = []
            group.append(result)
        yield group

    def packed(group: list[Solved]) -> Panels:
        first_edges, sizes, keys, weights, _ = map(np.concatenate, zip(*group, strict=True))
        edges, firsts = np.unique(first_edges, return_index=True)
        offsets = np.append(offsets_of(sizes)[firsts], len(keys))
        return pack_panels(widths[panel_edges.searchsorted(edges)], offsets, keys, weights)

    panel_offsets, keys, weights, slots = joined_panels(list(executor.map(packed, whole_panels())))
    return Classifiers(
        tree=jobs.tree,
        panel_offsets=panel_offsets,
        keys=keys,
        weights=weights,
        slots=slots,
        scales=np.ones(len(intercepts), np.float32),
        intercepts=intercepts,
        feature_count=jobs.matrix.width,
    )
