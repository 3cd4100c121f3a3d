"""Matrices in eight bits."""

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, numpy_helper

from sentiment.networks.graph_builder import Floats, GraphBuilder

ZERO = 128
"""What stands for 0.0 in an unsigned byte."""

_WEIGHT_LIMIT = 63  # Seven bits: plain AVX2 adds pairs of products in 16 bits, and would saturate.
_LARGE = 50_000


def quantized(matrix: Floats, limit: int = _WEIGHT_LIMIT) -> tuple[NDArray[np.int8], Floats]:
    """Return a (..., inputs, outputs) matrix in int8, and each output's scale."""
    scales = np.maximum(np.abs(matrix).max(axis=-2), 1e-12) / np.float32(limit)
    return np.round(matrix / scales[..., None, :]).astype(np.int8), scales


def in_int8(traced: bytes) -> bytes:
    """Rewrite a traced model's large products and look-ups.

    Each token has a scale of its own. ONNX Runtime's quantizer takes one for the whole batch, so
    that a post's score would depend on its neighbours.
    """
    source, graph = onnx.load_from_string(traced).graph, GraphBuilder()
    large = {
        tensor.name: numpy_helper.to_array(tensor)
        for tensor in source.initializer
        if len(tensor.dims) == 2 and np.prod(tensor.dims) > _LARGE
    }
    bytewise: dict[str, tuple[str, str]] = {}
    for node in source.node:
        first, second = [*node.input, "", ""][:2]
        if node.op_type == "MatMul" and second in large:
            if first not in bytewise:
                bytewise[first] = _by_token(graph, first)
            tokens, token_scales = bytewise[first]
            matrix, scales = quantized(large[second])
            inputs = tokens, matrix, np.float32(1), scales, np.uint8(ZERO)
            product = graph.op("MatMulIntegerToFloat", *inputs, domain="com.microsoft")
            graph.op("Mul", product, token_scales)
        elif node.op_type == "Gather" and first in large:
            table, scales = quantized(large[first].T, limit=127)
            rows = graph.op("Cast", graph.op("Gather", table.T, second), to=TensorProto.FLOAT)
            graph.op("Mul", rows, graph.op("Gather", scales[:, None], second))
        else:
            graph.nodes.append(node)
            continue
        graph.nodes[-1].output[0] = node.output[0]
    used = {name for node in graph.nodes for name in node.input}
    graph.constants += [tensor for tensor in source.initializer if tensor.name in used]
    return graph.serialize(source.input, source.output)


def _by_token(graph: GraphBuilder, tokens: str) -> tuple[str, str]:
    largest = graph.op("ReduceMax", graph.op("Abs", tokens), axes=[-1])
    scales = graph.op("Div", graph.op("Max", largest, np.float32(1e-9)), np.float32(127))
    scaled = graph.op("Div", tokens, scales)
    return graph.op("QuantizeLinear", scaled, np.float32(1), np.uint8(ZERO)), scales
