"""The grounding path: claims and sentences checked against their evidence."""
