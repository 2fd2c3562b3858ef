"""Turn a BERT's weights into an int8 ONNX graph in which each token is quantised by its own scale.

Ready-made int8 graphs scale activations by the batch, so a text's vector depends on its batch mates.
With a scale for each token, and batches of equal length that need no padding, it cannot.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

FUSED = "com.microsoft"
# Weights keep 7 bits, because AVX2 adds pairs of 8-bit products in 16 bits and would saturate on 8.
WEIGHT_RANGE = 63


class _Graph:
    """An ONNX graph under construction. Inputs are names of earlier results, or arrays."""

    def __init__(self, weights: Mapping[str, np.ndarray], epsilon: float) -> None:
        self.weights, self.epsilon = weights, epsilon
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def name(self, value: Any) -> str:
        if not isinstance(value, str):
            self.constants.append(numpy_helper.from_array(np.asarray(value), f"c{len(self.constants)}"))
            return self.constants[-1].name
        return value

    def op(self, kind: str, *inputs: Any, outputs: tuple[str, ...] = (), **attributes: Any) -> str:
        outputs = outputs or (f"n{len(self.nodes)}",)
        self.nodes.append(helper.make_node(kind, [self.name(x) for x in inputs], outputs, **attributes))
        return outputs[0]

    def product(self, x: str, weight: np.ndarray) -> str:
        """`x @ weight.T` in integers."""
        scales = np.maximum(np.abs(weight).max(axis=1), 1e-12) / WEIGHT_RANGE
        last, step, zero = np.array([-1]), np.float32(1 / 127), np.uint8(128)
        low = self.op("Neg", self.op("ReduceMin", x, last))
        peak = self.op("Max", self.op("ReduceMax", x, last), low, np.float32(1e-12))
        small = self.op("QuantizeLinear", self.op("Mul", x, self.op("Reciprocal", peak)), step, zero)
        integers = np.rint(weight.T / scales).astype(np.int8)
        y = self.op("MatMulIntegerToFloat", small, integers, step, scales, zero, domain=FUSED)
        return self.op("Mul", y, peak)

    def normalise(self, x: str, at: str) -> str:
        scale, bias = self.weights[f"{at}.LayerNorm.weight"], self.weights[f"{at}.LayerNorm.bias"]
        return self.op("LayerNormalization", x, scale, bias, epsilon=self.epsilon)

    def residual(self, x: str, inner: str, at: str) -> str:
        y = self.product(inner, self.weights[f"{at}.dense.weight"])
        return self.normalise(self.op("Add", self.op("Add", y, self.weights[f"{at}.dense.bias"]), x), at)

    def layer(self, x: str, at: str, heads: int) -> str:
        parts = tuple(f"{at}.attention.self.{part}" for part in ("query", "key", "value"))
        weight, bias = (np.concatenate([self.weights[f"{p}.{s}"] for p in parts]) for s in ("weight", "bias"))
        self.op("Split", self.product(x, weight), outputs=parts, axis=2, num_outputs=3)
        attended = self.op("MultiHeadAttention", *parts, bias, num_heads=heads, domain=FUSED)
        x = self.residual(x, attended, f"{at}.attention.output")
        wide = self.product(x, self.weights[f"{at}.intermediate.dense.weight"])
        wide = self.op("FastGelu", wide, self.weights[f"{at}.intermediate.dense.bias"], domain=FUSED)
        return self.residual(x, wide, f"{at}.output")


def build_graph(weights: Mapping[str, np.ndarray], config: Mapping[str, Any]) -> bytes:
    """A graph from word embeddings to the last hidden states, both of shape (texts, tokens, width)."""
    graph = _Graph(weights, config.get("layer_norm_eps", 1e-12))
    positions = weights["embeddings.position_embeddings.weight"]
    positions = positions + weights["embeddings.token_type_embeddings.weight"][0]
    used = graph.op("Slice", positions, np.array([0]), graph.op("Shape", "words", start=1, end=2))
    x = graph.normalise(graph.op("Add", "words", used), "embeddings")
    for layer in range(config["num_hidden_layers"]):
        x = graph.layer(x, f"encoder.layer.{layer}", config["num_attention_heads"])
    shape = ["texts", "tokens", config["hidden_size"]]
    words, states = (helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name in ("words", x))
    model = helper.make_model(
        helper.make_graph(graph.nodes, "bert", [words], [states], graph.constants),
        opset_imports=[helper.make_opsetid("", 18), helper.make_opsetid(FUSED, 1)],
        ir_version=9,
    )
    return model.SerializeToString()
