"""A cross-encoder's files on ONNX Runtime: from a pair of texts to its outputs."""

import json
import threading
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from tokenizers import Tokenizer, Truncation

Pair = tuple[str, str]


class Encoder:
    """Each pair is read on the caller's thread alone. Many threads can read at once, with one copy of the weights."""

    def __init__(self, folder: Path) -> None:
        config = json.loads((folder / "config.json").read_bytes())
        self.labels = {label.lower(): int(n) for n, label in config.get("id2label", {}).items()}
        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        tokenizer.truncation, tokenizer.padding = Truncation(max_length=512), None
        self._tokenizer = tokenizer.compile()
        self._tokenizing = threading.Lock()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False  # it would keep a plan for every length
        onnxruntime.disable_telemetry_events()
        self._session = onnxruntime.InferenceSession(folder / "model.onnx", options, ["CPUExecutionProvider"])
        self._inputs = [entry.name for entry in self._session.get_inputs()]
        self._outputs = [entry.name for entry in self._session.get_outputs()]

    def _run(self, pair: Pair, outputs: list[str]) -> list[Any]:
        with self._tokenizing:  # a "[SEP]" in a page is text, not a separator
            (encoding,) = self._tokenizer.encode_batch([pair], encode_special_tokens=True)
        ids, types = np.array([encoding.ids], np.int64), np.array([encoding.type_ids], np.int64)
        feed = {"input_ids": ids, "token_type_ids": types, "attention_mask": np.ones_like(ids)}
        return list(self._session.run(outputs, {name: feed[name] for name in self._inputs}))

    def logits(self, pair: Pair) -> list[float]:
        return list(self._run(pair, self._outputs[:1])[0][0].tolist())

    def further_outputs(self, pair: Pair) -> dict[str, Any]:
        return dict(zip(self._outputs[1:], self._run(pair, self._outputs[1:]), strict=True))

    def has_token(self, word: str) -> bool:
        with self._tokenizing:
            return len(self._tokenizer.encode(word, add_special_tokens=False).ids) == 1
