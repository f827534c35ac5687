"""An ONNX network with its matrix products in 8 bits, which a CPU runs 1.6 times as fast or more.

Each token's state has a scale of its own, so a text's vector does not depend on its batch. ONNX
Runtime's own quantiser has one scale for the whole batch.

Stored models apply this to published encoders when they load them, so its results must not change.
"""

from typing import Any

import numpy as np

from metatd.core.errors import import_extra

_LEAST_WEIGHTS = 4096  # Smaller matrices cost little.
# Without VNNI, a processor adds pairs of products in 16 bits. With 7-bit weights, none overflows.
_LARGEST_WEIGHT = 63
_LARGEST_STATE = 127
_RUNTIME_DOMAIN = "com.microsoft"  # Of ONNX Runtime's own operators.


def quantised(network: bytes) -> bytes:
    """It leaves alone what it does not recognise."""
    onnx = import_extra("onnx", "embeddings")
    model = onnx.load_from_string(network)
    graph = model.graph
    opsets = {one.domain or "ai.onnx": one.version for one in model.opset_import}
    if _RUNTIME_DOMAIN not in opsets:
        model.opset_import.append(onnx.helper.make_opsetid(_RUNTIME_DOMAIN, 1))

    stored = {
        one.name: one
        for one in graph.initializer
        if len(one.dims) == 2 and np.prod(one.dims) >= _LEAST_WEIGHTS
    }
    floats = onnx.TensorProto.FLOAT
    matrices = {name: one for name, one in stored.items() if one.data_type == floats}
    for node in graph.node:  # Weights that are stored in 16 bits, and used in 32.
        if node.op_type == "Cast" and node.input[0] in stored and node.attribute[-1].i == floats:
            matrices[node.output[0]] = stored[node.input[0]]

    def values_of(name: str) -> Any:
        return onnx.numpy_helper.to_array(matrices[name]).astype(np.float32)

    writer = _GraphWriter(onnx, opsets["ai.onnx"])
    for node in graph.node:
        if node.op_type == "MatMul" and node.input[1] in matrices:
            writer.add_product(node, values_of(node.input[1]))
        elif node.op_type == "Gather" and node.input[0] in matrices and _takes_rows(node):
            writer.add_lookup(node, values_of(node.input[0]))
        else:
            writer.nodes.append(node)

    unused = matrices.keys() - {name for node in writer.nodes for name in node.input}
    nodes = [node for node in writer.nodes if node.output[0] not in unused]
    unused = stored.keys() - {name for node in nodes for name in node.input}
    constants = [one for one in graph.initializer if one.name not in unused] + writer.constants
    inputs = [one for one in graph.input if one.name not in unused]
    graph.CopyFrom(onnx.helper.make_graph(nodes, graph.name, inputs, graph.output, constants))
    return bytes(model.SerializeToString())


def _takes_rows(gather: Any) -> bool:
    return all(attribute.i == 0 for attribute in gather.attribute)


def _rounded(values: Any, axis: int, largest: int) -> tuple[Any, Any]:
    """Whole numbers, and the scales that they are multiplied by."""
    scales = np.maximum(np.abs(values).max(axis=axis, keepdims=True), 1e-12) / largest
    return np.round(values / scales).astype(np.int8), scales.astype(np.float32)


class _GraphWriter:
    def __init__(self, onnx: Any, opset: int) -> None:
        self._onnx = onnx
        self._opset = opset
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self._states: dict[str, tuple[str, str]] = {}  # Queries, keys and values share one.

    def _constant(self, values: Any) -> str:
        name = f"quantised constant {len(self.constants)}"
        self.constants.append(self._onnx.numpy_helper.from_array(np.asarray(values), name))
        return name

    def _add(self, kind: str, *inputs: str, output: str = "", **attributes: Any) -> str:
        output = output or f"quantised {len(self.nodes)}"
        self.nodes.append(self._onnx.helper.make_node(kind, inputs, [output], **attributes))
        return output

    def _rounded_states(self, states: str) -> tuple[str, str]:
        """As `_rounded`, by token, but around 128."""
        if states not in self._states:
            sizes = self._add("Abs", states)
            if self._opset >= 18:
                largest = self._add("ReduceMax", sizes, self._constant(np.array([-1], np.int64)))
            else:
                largest = self._add("ReduceMax", sizes, axes=[-1])
            largest = self._add("Add", largest, self._constant(np.float32(1e-12)))
            step = self._constant(np.float32(1 / _LARGEST_STATE))
            within_one = self._add("Div", states, largest)
            whole = self._add("QuantizeLinear", within_one, step, self._constant(np.uint8(128)))
            self._states[states] = whole, largest
        return self._states[states]

    def add_product(self, node: Any, weights: Any) -> None:
        states, state_scales = self._rounded_states(node.input[0])
        whole, scales = _rounded(weights, 0, _LARGEST_WEIGHT)
        product = self._add(
            "MatMulIntegerToFloat",
            states,
            self._constant(whole),
            self._constant(np.float32(1 / _LARGEST_STATE)),
            self._constant(scales.ravel()),
            self._constant(np.uint8(128)),
            domain=_RUNTIME_DOMAIN,
        )
        self._add("Mul", product, state_scales, output=node.output[0])

    def add_lookup(self, node: Any, table: Any) -> None:
        whole, scales = _rounded(table, 1, _LARGEST_STATE)
        rows = self._add("Gather", self._constant(whole), node.input[1])
        rows = self._add("Cast", rows, to=self._onnx.TensorProto.FLOAT)
        row_scales = self._add("Gather", self._constant(scales), node.input[1])
        self._add("Mul", rows, row_scales, output=node.output[0])
