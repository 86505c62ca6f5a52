"""Cross-encoders on ONNX Runtime: one copy of each, run one batch at a time."""

import json
import math
import threading
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import onnxruntime
import structlog
from tokenizers import Tokenizer, Truncation

from nightdesk import clock
from nightdesk.errors import SetupError
from nightdesk.models.download import prepare

log = structlog.get_logger()

Pair = tuple[str, str]
_BATCH_TOKENS = 1024
_REMEMBERED = 20_000
_NEVER = -4.0  # log-odds


class CrossEncoder:
    def __init__(self, folder: Path) -> None:
        config = json.loads((folder / "config.json").read_bytes())
        self.labels = {label.lower(): int(n) for n, label in config.get("id2label", {}).items()}
        self._pad = config.get("pad_token_id") or 0
        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        tokenizer.truncation, tokenizer.padding = Truncation(max_length=512), None
        self._tokenizer = tokenizer.compile()
        options = onnxruntime.SessionOptions()
        # Idle threads would otherwise spin on the cores that Temporal and the ledger need.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        onnxruntime.disable_telemetry_events()
        self._session = onnxruntime.InferenceSession(folder / "model.onnx", options, ["CPUExecutionProvider"])
        self._inputs = [entry.name for entry in self._session.get_inputs()]
        self._lock = threading.Lock()
        self._known: OrderedDict[Pair, list[float]] = OrderedDict()

    def logits(self, pairs: Sequence[Pair]) -> list[list[float]]:
        with self._turn():
            self._compute([pair for pair in dict.fromkeys(pairs) if pair not in self._known])
            found = [self._known[pair] for pair in pairs]
            while len(self._known) > _REMEMBERED:
                self._known.popitem(last=False)
        return found

    @contextmanager
    def _turn(self) -> Iterator[None]:
        with clock.stopped():
            self._lock.acquire()
        try:
            yield
        finally:
            self._lock.release()

    def has_token(self, word: str) -> bool:
        with self._turn():
            return len(self._tokenizer.encode(word, add_special_tokens=False).ids) == 1

    def _compute(self, pairs: list[Pair]) -> None:
        # A "[SEP]" in a page is text, not a separator.
        encodings = self._tokenizer.encode_batch(pairs, encode_special_tokens=True)
        waiting = sorted(zip(pairs, encodings, strict=True), key=lambda entry: -len(entry[1]))
        while waiting:  # like lengths go together, so that little of a batch is padding
            longest = len(waiting[0][1])
            size = max(1, _BATCH_TOKENS // longest)
            batch, waiting = waiting[:size], waiting[size:]
            ids, types, mask = (np.full((len(batch), longest), fill, np.int64) for fill in (self._pad, 0, 0))
            for row, (_, encoding) in enumerate(batch):
                used = slice(len(encoding))
                ids[row, used], types[row, used], mask[row, used] = encoding.ids, encoding.type_ids, 1
            feed = {"input_ids": ids, "token_type_ids": types, "attention_mask": mask}
            output = self._session.run(None, {name: feed[name] for name in self._inputs})[0]
            self._known.update(zip((pair for pair, _ in batch), output.tolist(), strict=True))


class LocalModels:
    def __init__(self, cache: Path) -> None:
        self._cache = cache
        self._lock = threading.Lock()
        self._loaded: dict[str, CrossEncoder] = {}

    def _get(self, name: str) -> CrossEncoder:
        with clock.stopped(), self._lock:
            if name not in self._loaded:
                self._loaded[name] = CrossEncoder(prepare(name, self._cache, log.info))
            return self._loaded[name]

    def relevance(self, name: str, pairs: Sequence[Pair]) -> list[float]:
        """For each (question, passage), a logit: above zero, it more likely answers than not."""
        return [row[-1] for row in self._get(name).logits(pairs)] if pairs else []

    def is_word(self, name: str, word: str) -> bool:
        """Whether `word` is common enough to be one token of the model's vocabulary."""
        return any(map(self._get(name).has_token, (word, word.removesuffix("s"))))

    def inferences(self, name: str, pairs: Sequence[Pair]) -> list[tuple[float, float]]:
        """For each (premise, hypothesis), the log-odds that it follows, and that its opposite does."""
        if not pairs:
            return []
        model = self._get(name)
        if "entailment" not in model.labels:
            raise SetupError(f"The checker {name} has no label called entailment.")
        logits = np.array(model.logits(pairs))

        def odds(label: str) -> list[float]:
            if (n := model.labels.get(label)) is None:  # a model of two labels never finds a contradiction
                return [_NEVER] * len(pairs)
            return list(map(float, logits[:, n] - np.logaddexp.reduce(np.delete(logits, n, axis=1), axis=1)))

        return list(zip(odds("entailment"), odds("contradiction"), strict=True))

    def entailment(self, name: str, pairs: Sequence[Pair]) -> list[float]:
        """For each (premise, hypothesis), the probability that it follows."""
        return [1 / (1 + math.exp(-odds)) for odds, _ in self.inferences(name, pairs)]
