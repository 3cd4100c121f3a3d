"""The dual network as an int8 ONNX graph: `ids` (batch, time) and `lengths` in, `logits` out.

It is written by hand because no exporter finds these savings: the convolutions multiply the
int8 word table's rows directly, pool before they scale, and need no mask.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from sentiment.networks.sizes import Sizes

Weights = Mapping[str, NDArray[np.float32]]

_ZERO = 128  # What stands for 0.0 in the unsigned word table.
_WEIGHT_LIMIT = 63  # Seven bits: plain AVX2 adds pairs of products in 16 bits, and would saturate.
_ONNX_GATES = [0, 3, 1, 2]  # torch keeps input, forget, cell, output; ONNX has output second.


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[TensorProto] = []

    def op(self, kind: str, *inputs: Any, outputs: int = 1, **attributes: Any) -> str:
        """Add a node, whose inputs are names or constants, and name its last output."""
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        results = [f"{kind}_{len(self.nodes)}_{index}" for index in range(outputs)]
        self.nodes.append(helper.make_node(kind, names, results, **attributes))
        return results[-1]

    def constant(self, value: Any) -> str:
        name = f"constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name


def dual_graph(weights: Weights, sizes: Sizes) -> bytes:
    graph = _Graph()
    embedding = weights["embedding.weight"]
    step = np.abs(embedding).max() / np.float32(127)
    table = graph.constant((np.round(embedding / step) + _ZERO).astype(np.uint8))
    phrases = _textcnn(graph, weights, sizes, table, step)
    words = graph.op("Gather", table, graph.op("Transpose", "ids"))  # (time, batch, width)
    words = graph.op("DequantizeLinear", words, step, np.uint8(_ZERO))
    joined = graph.op("Concat", *phrases, _bilstm(graph, weights, sizes, words), axis=1)
    hidden = graph.op("Gemm", joined, weights["hidden.weight"].T, weights["hidden.bias"])
    graph.op("Gemm", graph.op("Relu", hidden), weights["output.weight"].T, weights["output.bias"])
    graph.nodes[-1].output[0] = "logits"

    inputs = [
        helper.make_tensor_value_info("ids", TensorProto.INT64, ["batch", "time"]),
        helper.make_tensor_value_info("lengths", TensorProto.INT64, ["batch"]),
    ]
    logits = helper.make_tensor_value_info("logits", TensorProto.FLOAT, ["batch", None])
    model = helper.make_model(
        helper.make_graph(graph.nodes, "dual", inputs, [logits], graph.constants),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)],
        ir_version=8,
    )
    return bytes(model.SerializeToString())


def _textcnn(
    graph: _Graph, weights: Weights, sizes: Sizes, table: str, step: np.float32
) -> list[str]:
    # Past a post's end its last window repeats, which leaves the maximum as it is.
    steps = graph.op("Range", 0, graph.op("Gather", graph.op("Shape", "ids"), 1), 1)
    last = graph.op("Unsqueeze", graph.op("Sub", "lengths", 1), [1])
    starts = graph.op("Unsqueeze", graph.op("Min", steps, last), [2])  # (batch, time, 1)
    padded = graph.op("Pad", "ids", [0, 0, 0, max(sizes.widths)])
    pooled = []
    for index, width in enumerate(sizes.widths):
        name = f"textcnn.convolutions.{index}"
        kernel = weights[f"{name}.weight"].transpose(2, 1, 0).reshape(-1, sizes.filters)
        kernel8, scales = _quantize(kernel)
        positions = graph.op("Flatten", graph.op("Add", starts, np.arange(width)))
        windows = graph.op("Gather", table, graph.op("GatherElements", padded, positions, axis=1))
        windows = graph.op("Reshape", windows, [0, -1, len(kernel)])  # (batch, time, taps * width)
        sums = graph.op("MatMulInteger", windows, kernel8, np.uint8(_ZERO))
        best = graph.op("ReduceMax", sums, axes=[1], keepdims=0)  # (batch, filters)
        scaled = graph.op("Mul", graph.op("Cast", best, to=TensorProto.FLOAT), scales * step)
        pooled.append(graph.op("Relu", graph.op("Add", scaled, weights[f"{name}.bias"])))
    return pooled


def _bilstm(graph: _Graph, weights: Weights, sizes: Sizes, words: str) -> str:
    lengths = graph.op("Cast", "lengths", to=TensorProto.INT32)
    for layer in range(sizes.lstm_layers):
        inward, inward_scales = _quantize(_gates(weights, layer, "weight_ih").transpose(0, 2, 1))
        onward, onward_scales = _quantize(_gates(weights, layer, "weight_hh").transpose(0, 2, 1))
        bias = np.hstack([_gates(weights, layer, "bias_ih"), _gates(weights, layer, "bias_hh")])
        zeros = np.zeros_like(inward_scales, dtype=np.int8)
        is_last = layer == sizes.lstm_layers - 1
        states = graph.op(
            "DynamicQuantizeLSTM",
            *(words, inward, onward, bias, lengths, "", "", ""),
            *(inward_scales, zeros, onward_scales, zeros),
            outputs=2 if is_last else 1,  # Every state comes first, the final ones second.
            domain="com.microsoft",
            direction="bidirectional",
            hidden_size=sizes.lstm_hidden,
        )
        if is_last:
            graph.nodes[-1].output[0] = ""
        else:  # (time, 2, batch, hidden) to (time, batch, 2 * hidden)
            words = graph.op("Transpose", states, perm=[0, 2, 1, 3])
            words = graph.op("Reshape", words, [0, 0, -1])
    return graph.op("Flatten", graph.op("Transpose", states, perm=[1, 0, 2]))  # (batch, 2 * hidden)


def _gates(weights: Weights, layer: int, name: str) -> NDArray[np.float32]:
    both = [weights[f"bilstm.{way}.{layer}.{name}_l0"] for way in ("forwards", "backwards")]
    return np.stack([np.concatenate([np.split(w, 4)[gate] for gate in _ONNX_GATES]) for w in both])


def _quantize(matrix: NDArray[np.float32]) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Return a (..., inputs, outputs) matrix in int8, and each output's scale."""
    scales = np.maximum(np.abs(matrix).max(axis=-2), 1e-12) / np.float32(_WEIGHT_LIMIT)
    return np.round(matrix / scales[..., None, :]).astype(np.int8), scales
