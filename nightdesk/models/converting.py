"""Turn a classifier's safetensors weights into an ONNX file: in integers, unless that changes its answers."""

import json
from pathlib import Path

import numpy as np
import onnx
from safetensors.numpy import load_file

from nightdesk.models.encoder import Encoder
from nightdesk.models.graphs import build

# Ordinary text, from which each layer's typical input is taken.
_SAMPLES = [
    (
        "The council approved the budget of $4.2 million in March 2021, after two members objected that the harbour "
        "repairs were not included. Work is expected to begin next year.",
        "Did the council refuse to pay for the repairs?",
    ),
    (
        "In mice, a high-fat diet raised insulin levels by 30% (p < 0.01), but had no effect on survival.",
        "Diet changes insulin levels in mice.",
    ),
    (
        "How does the parser handle errors?",
        "Parser guide: The function parse_line() raises ValueError when its input is empty; callers should catch it "
        "and go on.",
    ),
    ("She was born in Lisbon and wrote three novels.", "She never wrote a book."),
]
_MOST_DRIFT = 0.75  # logits


def _saved(graph: onnx.ModelProto, folder: Path) -> Encoder:
    """The weights go beside the graph, where the runtime maps them: only the rows of words that occur take memory."""
    (folder / "model.onnx_data").unlink(missing_ok=True)  # it would be appended to
    onnx.save_model(graph, folder / "model.onnx", save_as_external_data=True, location="model.onnx_data")
    return Encoder(folder)


def convert(weights_file: Path, folder: Path, *, exact: bool = False) -> None:
    """`folder` has the model's config.json and tokenizer.json, and gets its model.onnx and model.onnx_data."""
    config, weights = json.loads((folder / "config.json").read_bytes()), load_file(weights_file)
    encoder = _saved(build(config, weights), folder)
    if exact:
        return
    wanted, seen = [encoder.logits(pair) for pair in _SAMPLES], [encoder.further_outputs(pair) for pair in _SAMPLES]
    typical = {name: np.concatenate([inputs[name] for inputs in seen]).mean(0) for name in seen[0]}
    del encoder
    encoder = _saved(build(config, weights, typical), folder)
    if not np.allclose([encoder.logits(pair) for pair in _SAMPLES], wanted, rtol=0, atol=_MOST_DRIFT):
        _saved(build(config, weights), folder)
