"""The local models: one copy of each, shared by all steps, with a thread for each core."""

import hashlib
import math
import threading
import time
from collections import OrderedDict
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import structlog

from nightdesk import clock
from nightdesk.errors import SetupError
from nightdesk.models.download import prepare
from nightdesk.models.encoder import Encoder, Pair

log = structlog.get_logger()

_REMEMBERED = 50_000
_NEVER = -4.0  # log-odds


def _key(pair: Pair) -> bytes:
    return hashlib.blake2b(repr(pair).encode(), digest_size=16).digest()


class _Scores:
    """No pair is read twice, even when two steps want it at the same moment."""

    def __init__(self, encoder: Encoder, threads: ThreadPoolExecutor) -> None:
        self.encoder = encoder
        self._threads = threads
        self._lock = threading.Lock()
        self._known: OrderedDict[bytes, list[float]] = OrderedDict()
        self._awaited: dict[bytes, Future[list[float]]] = {}

    def logits(self, pairs: Sequence[Pair]) -> list[list[float]]:
        keys = list(map(_key, pairs))
        seconds: list[float] = []
        with self._lock:
            for key, pair in zip(keys, pairs, strict=True):
                if key not in self._known and key not in self._awaited:
                    self._awaited[key] = self._threads.submit(self._read, key, pair, seconds)
            entries = [self._known.get(key) or self._awaited[key] for key in keys]
        with clock.stopped():
            found = [entry.result() if isinstance(entry, Future) else entry for entry in entries]
        clock.count(seconds)  # its own work, and not its waiting
        return found

    def _read(self, key: bytes, pair: Pair, seconds: list[float]) -> list[float]:
        began, logits = time.monotonic(), None
        try:
            logits = self.encoder.logits(pair)
        finally:
            with self._lock:
                del self._awaited[key]
                if logits:
                    self._known[key] = logits
                if len(self._known) > _REMEMBERED:
                    self._known.popitem(last=False)
        seconds.append(time.monotonic() - began)
        return logits


class LocalModels:
    def __init__(self, cache: Path) -> None:
        self._cache = cache
        self._lock = threading.Lock()
        self._loaded: dict[str, _Scores] = {}
        self._threads = ThreadPoolExecutor(clock.CORES, thread_name_prefix="inference")

    def _get(self, name: str) -> _Scores:
        with clock.stopped(), self._lock:
            if name not in self._loaded:
                self._loaded[name] = _Scores(Encoder(prepare(name, self._cache, log.info)), self._threads)
            return self._loaded[name]

    def relevance(self, name: str, pairs: Sequence[Pair]) -> list[float]:
        """For each (question, passage), a logit: above zero, it more likely answers than not."""
        return [row[-1] for row in self._get(name).logits(pairs)] if pairs else []

    def is_word(self, name: str, word: str) -> bool:
        """Whether `word` is common enough to be one token of the model's vocabulary."""
        return any(map(self._get(name).encoder.has_token, (word, word.removesuffix("s"))))

    def inferences(self, name: str, pairs: Sequence[Pair]) -> list[tuple[float, float]]:
        """For each (premise, hypothesis), the log-odds that it follows, and that its opposite does."""
        if not pairs:
            return []
        model = self._get(name)
        if "entailment" not in model.encoder.labels:
            raise SetupError(f"The checker {name} has no label called entailment.")
        logits = np.array(model.logits(pairs))

        def odds(label: str) -> list[float]:
            if (n := model.encoder.labels.get(label)) is None:  # a model of two labels never finds a contradiction
                return [_NEVER] * len(pairs)
            return list(map(float, logits[:, n] - np.logaddexp.reduce(np.delete(logits, n, axis=1), axis=1)))

        return list(zip(odds("entailment"), odds("contradiction"), strict=True))

    def entailment(self, name: str, pairs: Sequence[Pair]) -> list[float]:
        """For each (premise, hypothesis), the probability that it follows."""
        return [1 / (1 + math.exp(-odds)) for odds, _ in self.inferences(name, pairs)]
