"""Build an ONNX graph from a BERT or DeBERTa-v3 classifier's safetensors weights, without torch.

The graph reads one sequence, so nothing is spent on padding and no score depends on what else is being read.
Its last layer works out only the first token, which is all that a classifier looks at.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import ModelProto, TensorProto, helper, numpy_helper

from nightdesk.errors import SetupError

Array = NDArray[Any]
Config = Mapping[str, Any]

# Seven bits. With eight, the sums overflow on processors without VNNI, and DeBERTa's answers become noise.
_LARGEST_WEIGHT = 63
_RUNTIME = "com.microsoft"


class _Graph:
    """Every method adds nodes and returns the name of their output."""

    def __init__(self, config: Config, weights: Mapping[str, Array], typical: Mapping[str, Array] | None) -> None:
        self.config = config
        self.weights = weights
        self.heads: int = config["num_attention_heads"]
        self.head_size: int = config["hidden_size"] // self.heads
        self._typical = typical
        self._nodes: list[Any] = []
        self._constants: list[TensorProto] = []
        self._watched: list[str] = []
        self._evened: dict[str, tuple[str, str]] = {}

    def op(self, kind: str, *inputs: str | Array, output: str = "", **attributes: Any) -> str:
        names = []
        for value in inputs:
            if not isinstance(value, str):
                self._constants.append(numpy_helper.from_array(value, f"c{len(self._constants)}"))
            names.append(value if isinstance(value, str) else self._constants[-1].name)
        output = output or f"n{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def weight(self, name: str) -> Array:
        return self.weights[name].astype(np.float32)

    def lookup(self, name: str, ids: str) -> str:
        # Tables stay in the precision they came in: DeBERTa's would take 400 MB as float32.
        found = self.op("Gather", self.weights[f"{name}.weight"], self.op("Squeeze", ids, np.array([0])))
        return self.op("Cast", found, to=TensorProto.FLOAT)

    def exact_dense(self, name: str, x: str) -> str:
        return self.op("Gemm", x, self.weight(f"{name}.weight").T, self.weight(f"{name}.bias"))

    def dense(self, name: str, x: str, *, centre: bool = True) -> str:
        """In integers, once its typical input is known. That input's share of the result is worked out exactly, and
        each token gets a scale of its own: a few features and tokens are so large that they would drown the rest."""
        if self._typical is None:
            self._watched.append(self.op("Identity", x, output=name))
            return self.exact_dense(name, x)
        weight, typical = self.weight(f"{name}.weight").T, self._typical[name]
        step = np.abs(weight).max(0).clip(1e-8) / _LARGEST_WEIGHT
        rounded = np.round(weight / step).astype(np.int8)
        bias = self.weight(f"{name}.bias") + typical @ (weight if centre else weight - rounded * step)
        if x not in self._evened:  # the query, the key and the value share theirs
            rest = self.op("Sub", x, typical) if centre else x
            size = self.op("Max", self.op("ReduceMax", self.op("Abs", rest), np.array([1])), np.array(1e-6, np.float32))
            self._evened[x] = self.op("Div", rest, size), size
        even, size = self._evened[x]
        product = self.op("DynamicQuantizeMatMul", even, rounded, step, domain=_RUNTIME)
        return self.op("Add", self.op("Mul", product, size), bias)

    def norm(self, name: str, x: str) -> str:
        scale, bias = self.weight(f"{name}.weight"), self.weight(f"{name}.bias")
        return self.op("LayerNormalization", x, scale, bias, epsilon=self.config["layer_norm_eps"])

    def by_head(self, name: str, x: str) -> str:
        shaped = self.op("Reshape", self.dense(name, x), np.array([-1, self.heads, self.head_size]))
        return self.op("Transpose", shaped, perm=[1, 0, 2])

    def flipped(self, x: str) -> str:
        return self.op("Transpose", x, perm=[0, 2, 1])

    def first(self, x: str) -> str:
        return self.op("Slice", x, np.array([0]), np.array([1]))

    def length(self) -> str:
        return self.op("Shape", "input_ids", start=1)

    def rest_of_layer(self, layer: str, x: str, scores: str, scale: float, values: str) -> str:
        attention = self.op("Softmax", self.op("Mul", scores, np.array(scale, np.float32)))
        mixed = self.op("Transpose", self.op("MatMul", attention, values), perm=[1, 0, 2])
        attended = self.dense(f"{layer}.attention.output.dense", self.op("Flatten", mixed))
        x = self.norm(f"{layer}.attention.output.LayerNorm", self.op("Add", attended, x))
        widened = self.op("Gelu", self.dense(f"{layer}.intermediate.dense", x))
        narrowed = self.dense(f"{layer}.output.dense", widened, centre=False)  # most of those are near zero as it is
        return self.norm(f"{layer}.output.LayerNorm", self.op("Add", narrowed, x))

    def classify(self, pooler: str, activation: str, x: str, inputs: list[str]) -> ModelProto:
        logits = self.exact_dense("classifier", self.op(activation, self.exact_dense(pooler, x)))
        graph = helper.make_graph(
            self._nodes,
            "classifier",
            [helper.make_tensor_value_info(name, TensorProto.INT64, [1, "length"]) for name in inputs],
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in (logits, *self._watched)],
            self._constants,
        )
        versions = [helper.make_opsetid("", 20), helper.make_opsetid(_RUNTIME, 1)]
        return helper.make_model(graph, opset_imports=versions, ir_version=9)


def _bert(g: _Graph) -> ModelProto:
    positions = g.op("Slice", g.weight("bert.embeddings.position_embeddings.weight"), np.array([0]), g.length())
    x = g.op("Add", g.lookup("bert.embeddings.word_embeddings", "input_ids"), positions)
    x = g.op("Add", x, g.lookup("bert.embeddings.token_type_embeddings", "token_type_ids"))
    x, layers = g.norm("bert.embeddings.LayerNorm", x), g.config["num_hidden_layers"]
    for n in range(layers):
        layer, asking = f"bert.encoder.layer.{n}", g.first(x) if n == layers - 1 else x
        query, key, value = (f"{layer}.attention.self.{part}" for part in ("query", "key", "value"))
        scores = g.op("MatMul", g.by_head(query, asking), g.flipped(g.by_head(key, x)))
        x = g.rest_of_layer(layer, asking, scores, g.head_size**-0.5, g.by_head(value, x))
    return g.classify("bert.pooler.dense", "Tanh", x, ["input_ids", "token_type_ids"])


def _distance_buckets(buckets: int, longest: int) -> Array:
    """For each pair of positions, its row in the relative embeddings: exact when near, logarithmic when far."""
    distance = np.subtract.outer(np.arange(longest), np.arange(longest))
    half, size = buckets // 2, np.abs(distance)
    far = np.ceil(np.log(np.maximum(size, half) / half) / math.log((longest - 1) / half) * (half - 1)) + half
    rows: Array = np.where(size <= half, distance, far * np.sign(distance)) + buckets
    return rows.clip(0, 2 * buckets - 1).astype(np.int64)


def _deberta(g: _Graph) -> ModelProto:
    config, layers = g.config, g.config["num_hidden_layers"]
    relative = g.weight("deberta.encoder.rel_embeddings.weight")
    centred = relative - relative.mean(-1, keepdims=True)
    relative = centred / np.sqrt(centred.var(-1, keepdims=True) + config["layer_norm_eps"])
    relative = relative * g.weight("deberta.encoder.LayerNorm.weight") + g.weight("deberta.encoder.LayerNorm.bias")
    table = _distance_buckets(config["position_buckets"], config["max_position_embeddings"])
    rows = g.op("Slice", table, np.array([0, 0]), g.op("Concat", g.length(), g.length(), axis=0))
    # Only the distances that a sequence of this length has are worked out.
    low, high = (g.op("Reshape", g.op(end, rows), np.array([1])) for end in ("ReduceMin", "ReduceMax"))
    rows, high = g.op("Sub", rows, low), g.op("Add", high, np.array([1]))

    def picks(rows: str) -> list[str]:
        return [g.op("Expand", pick, np.array([g.heads, 1, 1])) for pick in (rows, g.op("Transpose", rows))]

    def by_distance(content: str, projection: str, pick: str) -> str:
        """Each token's score against the embedding of its distance from every other token."""
        projected = relative @ g.weight(f"{projection}.weight").T + g.weight(f"{projection}.bias")
        by_head = projected.reshape(-1, g.heads, g.head_size).transpose(1, 2, 0)
        against = g.op("MatMul", content, g.op("Slice", by_head, low, high, np.array([2])))
        return g.op("GatherElements", against, pick, axis=-1)

    x = g.norm("deberta.embeddings.LayerNorm", g.lookup("deberta.embeddings.word_embeddings", "input_ids"))
    of_all = picks(rows)
    for n in range(layers):
        layer = f"deberta.encoder.layer.{n}"
        asking, (forward, back) = (g.first(x), picks(g.first(rows))) if n == layers - 1 else (x, of_all)
        query, key, value = (f"{layer}.attention.self.{part}_proj" for part in ("query", "key", "value"))
        q, k = g.by_head(query, asking), g.by_head(key, x)
        scores = g.op("Add", g.op("MatMul", q, g.flipped(k)), by_distance(q, key, forward))
        scores = g.op("Add", scores, g.flipped(by_distance(k, query, back)))
        x = g.rest_of_layer(layer, asking, scores, (3 * g.head_size) ** -0.5, g.by_head(value, x))
    return g.classify("pooler.dense", "Gelu", x, ["input_ids"])


def build(config: Config, weights: Mapping[str, Array], typical: Mapping[str, Array] | None = None) -> ModelProto:
    """In float32, and giving each dense layer's input after the logits. With the means of those, in integers."""
    is_v3 = config.get("share_att_key") and not config.get("position_biased_input", True)
    if config.get("hidden_act") == "gelu" and "classifier.weight" in weights:
        if config.get("model_type") == "bert":
            return _bert(_Graph(config, weights, typical))
        if config.get("model_type") == "deberta-v2" and is_v3 and not config.get("conv_kernel_size"):
            return _deberta(_Graph(config, weights, typical))
    raise SetupError("only BERT and DeBERTa-v3 classifiers run from safetensors; give one with an ONNX file")
