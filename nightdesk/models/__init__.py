"""Language models behind an API, and the local ranking and entailment models."""

import os

# Unless told so before it is imported, ONNX Runtime stores a device id and sends events to its makers.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
