"""Memories as JSON, and as lines for a terminal."""

from collections.abc import Iterator, Mapping
from textwrap import shorten
from typing import Any

from nightdesk.domain.memory import Memory, Recalled


def described(memory: Memory) -> dict[str, Any]:
    row = memory.model_dump(mode="json", exclude={"claim", "source", "rests_on", "needs", "read_on", "is_sealed"})
    source = memory.source and memory.source.model_dump(
        mode="json", include={"url", "title", "published_at", "retrieved_at"}
    )
    quote = memory.claim and memory.claim.evidence[0].quote
    return row | {"source": source, "quote": quote, "private": not memory.is_public}


def as_row(entry: Recalled) -> dict[str, Any]:
    weighed = {"score": round(entry.score, 3), "relevance": entry.relevance, "freshness": entry.freshness}
    return described(entry.memory) | weighed | {"stale": entry.is_stale, "uses": entry.uses}


def lines(row: Mapping[str, Any]) -> Iterator[str]:
    marks = [row["level"], row["tag"] or row["status"], row["at"][:10], f"run {row['run']}"]
    marks += [name for name in ("stale", "private") if row.get(name)]
    marks += [f"withdrawn by run {row['withdrawn_by']}"] if row.get("withdrawn_by") else []
    yield f"{row['id']}  {', '.join(marks)}"
    yield from [f"    Asked: {shorten(row['question'], 200)}"] * (row["level"] == "summary")
    yield f"    {shorten(row['text'], 400)}"
    yield from [f"    Topics: {', '.join(row['topics'])}"] * bool(row["topics"])
    yield from [f"    {row['source']['title']}, {row['source']['url']}"] if row["source"] else []
