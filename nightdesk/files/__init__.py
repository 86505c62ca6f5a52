"""Users' files in, our own files out. `text` is the one reader of text, and YAML and JSON are read on top of it."""

from nightdesk.files.checking import describe, key_name, validated
from nightdesk.files.disk import read_bytes, reading, real_path, write_whole
from nightdesk.files.json_text import json_items, json_values
from nightdesk.files.text import decode, read_text, tidy, unfenced
from nightdesk.files.yaml_text import load_yaml, located, parse_yaml, read_yaml, yaml_value

__all__ = [
    "decode",
    "describe",
    "json_items",
    "json_values",
    "key_name",
    "load_yaml",
    "located",
    "parse_yaml",
    "read_bytes",
    "read_text",
    "read_yaml",
    "reading",
    "real_path",
    "tidy",
    "unfenced",
    "validated",
    "write_whole",
    "yaml_value",
]
