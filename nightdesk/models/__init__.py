"""Language models behind an API, and the local ranking and entailment models."""
