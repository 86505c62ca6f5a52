"""Build an ONNX graph from a BERT or DeBERTa-v3 classifier's safetensors weights, without torch."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import ModelProto, TensorProto, helper, numpy_helper

from nightdesk.errors import SetupError

Array = NDArray[Any]
Config = Mapping[str, Any]


class _Graph:
    """Every method adds nodes and returns the name of their output."""

    def __init__(self, config: Config, weights: Mapping[str, Array]) -> None:
        self.config = config
        self.weights = weights
        self.heads: int = config["num_attention_heads"]
        self.head_size: int = config["hidden_size"] // self.heads
        self._nodes: list[Any] = []
        self._constants: list[TensorProto] = []

    def op(self, kind: str, *inputs: str | Array, **attributes: Any) -> str:
        names = []
        for value in inputs:
            if not isinstance(value, str):
                self._constants.append(numpy_helper.from_array(value, f"c{len(self._constants)}"))
            names.append(value if isinstance(value, str) else self._constants[-1].name)
        output = f"n{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def weight(self, name: str) -> Array:
        return self.weights[name].astype(np.float32)

    def lookup(self, name: str, ids: str) -> str:
        # Tables stay in the precision they came in: DeBERTa's would take 400 MB as float32.
        return self.op("Cast", self.op("Gather", self.weights[f"{name}.weight"], ids), to=TensorProto.FLOAT)

    def dense(self, name: str, x: str) -> str:
        return self.op("Add", self.op("MatMul", x, self.weight(f"{name}.weight").T), self.weight(f"{name}.bias"))

    def norm(self, name: str, x: str) -> str:
        scale, bias = self.weight(f"{name}.weight"), self.weight(f"{name}.bias")
        return self.op("LayerNormalization", x, scale, bias, epsilon=self.config["layer_norm_eps"])

    def by_head(self, name: str, x: str) -> str:
        shaped = self.op("Reshape", self.dense(name, x), np.array([0, 0, self.heads, self.head_size]))
        return self.op("Transpose", shaped, perm=[0, 2, 1, 3])

    def flipped(self, x: str) -> str:
        return self.op("Transpose", x, perm=[0, 1, 3, 2])

    def length(self) -> str:
        return self.op("Shape", "input_ids", start=1)

    def padding(self) -> str:
        """Added to attention scores: very negative at padding."""
        mask = self.op("Cast", self.op("Unsqueeze", "attention_mask", np.array([1, 2])), to=TensorProto.FLOAT)
        return self.op("Mul", self.op("Sub", mask, np.array(1, np.float32)), np.array(1e9, np.float32))

    def rest_of_layer(self, layer: str, x: str, scores: str, scale: float, values: str, padding: str) -> str:
        scaled = self.op("Add", self.op("Mul", scores, np.array(scale, np.float32)), padding)
        mixed = self.op("Transpose", self.op("MatMul", self.op("Softmax", scaled), values), perm=[0, 2, 1, 3])
        attended = self.dense(f"{layer}.attention.output.dense", self.op("Reshape", mixed, np.array([0, 0, -1])))
        x = self.norm(f"{layer}.attention.output.LayerNorm", self.op("Add", attended, x))
        widened = self.op("Gelu", self.dense(f"{layer}.intermediate.dense", x))
        return self.norm(f"{layer}.output.LayerNorm", self.op("Add", self.dense(f"{layer}.output.dense", widened), x))

    def classify(self, pooler: str, activation: str, x: str, inputs: list[str]) -> ModelProto:
        pooled = self.op(activation, self.dense(pooler, self.op("Gather", x, np.array(0), axis=1)))
        logits = self.dense("classifier", pooled)
        graph = helper.make_graph(
            self._nodes,
            "classifier",
            [helper.make_tensor_value_info(name, TensorProto.INT64, ["batch", "length"]) for name in inputs],
            [helper.make_tensor_value_info(logits, TensorProto.FLOAT, ["batch", "labels"])],
            self._constants,
        )
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=9)


def _bert(g: _Graph) -> ModelProto:
    positions = g.op("Slice", g.weight("bert.embeddings.position_embeddings.weight"), np.array([0]), g.length())
    x = g.op("Add", g.lookup("bert.embeddings.word_embeddings", "input_ids"), positions)
    x = g.op("Add", x, g.lookup("bert.embeddings.token_type_embeddings", "token_type_ids"))
    x, padding = g.norm("bert.embeddings.LayerNorm", x), g.padding()
    for n in range(g.config["num_hidden_layers"]):
        layer = f"bert.encoder.layer.{n}"
        q, k, v = (g.by_head(f"{layer}.attention.self.{part}", x) for part in ("query", "key", "value"))
        x = g.rest_of_layer(layer, x, g.op("MatMul", q, g.flipped(k)), g.head_size**-0.5, v, padding)
    return g.classify("bert.pooler.dense", "Tanh", x, ["input_ids", "attention_mask", "token_type_ids"])


def _distance_buckets(buckets: int, longest: int) -> Array:
    """For each pair of positions, its row in the relative embeddings: exact when near, logarithmic when far."""
    distance = np.subtract.outer(np.arange(longest), np.arange(longest))
    half, size = buckets // 2, np.abs(distance)
    far = np.ceil(np.log(np.maximum(size, half) / half) / math.log((longest - 1) / half) * (half - 1)) + half
    rows: Array = np.where(size <= half, distance, far * np.sign(distance)) + buckets
    return rows.clip(0, 2 * buckets - 1).astype(np.int64)


def _deberta(g: _Graph) -> ModelProto:
    config = g.config
    relative = g.weight("deberta.encoder.rel_embeddings.weight")
    centred = relative - relative.mean(-1, keepdims=True)
    relative = centred / np.sqrt(centred.var(-1, keepdims=True) + config["layer_norm_eps"])
    relative = relative * g.weight("deberta.encoder.LayerNorm.weight") + g.weight("deberta.encoder.LayerNorm.bias")
    table = _distance_buckets(config["position_buckets"], config["max_position_embeddings"])
    rows = g.op("Slice", table, np.array([0, 0]), g.op("Concat", g.length(), g.length(), axis=0))

    def by_distance(content: str, projection: str, pick: str, shape: str) -> str:
        """Each token's score against the embedding of its distance from every other token."""
        projected = relative @ g.weight(f"{projection}.weight").T + g.weight(f"{projection}.bias")
        against = g.op("MatMul", content, projected.reshape(-1, g.heads, g.head_size).transpose(1, 2, 0))
        return g.op("GatherElements", against, g.op("Expand", pick, shape), axis=-1)

    x = g.norm("deberta.embeddings.LayerNorm", g.lookup("deberta.embeddings.word_embeddings", "input_ids"))
    padding, columns = g.padding(), g.op("Transpose", rows)
    for n in range(config["num_hidden_layers"]):
        layer = f"deberta.encoder.layer.{n}"
        query, key, value = (f"{layer}.attention.self.{part}_proj" for part in ("query", "key", "value"))
        q, k, v = (g.by_head(name, x) for name in (query, key, value))
        scores = g.op("MatMul", q, g.flipped(k))
        shape = g.op("Shape", scores)
        scores = g.op("Add", scores, by_distance(q, key, rows, shape))
        scores = g.op("Add", scores, g.flipped(by_distance(k, query, columns, shape)))
        x = g.rest_of_layer(layer, x, scores, (3 * g.head_size) ** -0.5, v, padding)
    return g.classify("pooler.dense", "Gelu", x, ["input_ids", "attention_mask"])


def build(config: Config, weights: Mapping[str, Array]) -> ModelProto:
    is_v3 = config.get("share_att_key") and not config.get("position_biased_input", True)
    if config.get("hidden_act") == "gelu" and "classifier.weight" in weights:
        if config.get("model_type") == "bert":
            return _bert(_Graph(config, weights))
        if config.get("model_type") == "deberta-v2" and is_v3 and not config.get("conv_kernel_size"):
            return _deberta(_Graph(config, weights))
    raise SetupError("only BERT and DeBERTa-v3 classifiers run from safetensors; give one with an ONNX file")
