"""Training the base classifiers, as independent jobs."""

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
_LEAST_JOB_EFFORT = 20_000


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
        squared = self.loss == "squared-hinge"
        return native.SolverSettings(
            *(cost, squared, self.bias, self.tolerance, self.max_passes, self.prune),
            *(seed % 2**64, self.rest_below),
        )


class Block(NamedTuple):
    """Children `first` to `last` of one parent, which are solved together."""

    node: int
    first: int
    last: int


class Solved(NamedTuple):
    """Lots of single weights. Those that share a panel's first edge make up that panel."""

    first_edges: Offsets
    sizes: Offsets
    keys: NDArray[np.uint32]
    weights: NDArray[np.uint16]
    intercepts: Floats


@dataclass(frozen=True)
class SvmJobs:
    """One SVM per edge, on the documents under the edge's parent (the paper's equation 1)."""

    matrix: CsrMatrix
    tree: Tree
    members: CsrPattern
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
        lots: list[tuple[int, NDArray[np.uint64]]] = []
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
                lot = packed[offsets[index] : offsets[index + 1]]
                lots.append((first_edge + index * native.PANEL_WIDTH, lot))
            intercepts.append(block_intercepts)
        first_edges, sizes = np.array([(edge, len(lot)) for edge, lot in lots], np.int64).T
        # Each entry is a key above a 32-bit weight, which is rounded to its upper half.
        bits, keys = np.concatenate([lot for _, lot in lots]).view(np.uint32).reshape(-1, 2).T
        weights = ((bits + np.uint32(0x8000)) >> np.uint32(16)).astype(np.uint16)
        return Solved(first_edges, sizes, keys.copy(), weights, np.concatenate(intercepts))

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
    intercepts = np.concatenate([Solved(*each).intercepts for each in solved])
    tree, widths = jobs.tree, panel_widths(jobs.tree.children.sizes)
    panel_edges = offsets_of(widths)

    def whole_panels() -> Iterator[list[Solved]]:
        """A wide parent's panel may be the work of several jobs."""
        group: list[Solved] = []
        while solved:
            each = Solved(*solved.pop(0))
            if group and each.first_edges[0] != group[-1].first_edges[-1]:
                yield group
                group = []
            group.append(each)
        yield group

    def packed(group: list[Solved]) -> Panels:
        first_edges, sizes, keys, weights, _ = map(np.concatenate, zip(*group, strict=True))
        edges, firsts = np.unique(first_edges, return_index=True)
        offsets = np.append(offsets_of(sizes)[firsts], len(keys))
        return pack_panels(widths[panel_edges.searchsorted(edges)], offsets, keys, weights)

    panels = joined_panels(list(executor.map(packed, whole_panels())))
    scales = np.ones(len(intercepts), np.float32)
    return Classifiers(tree, *panels, scales, intercepts, jobs.matrix.width)
