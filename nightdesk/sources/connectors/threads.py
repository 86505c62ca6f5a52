"""A discussion as a snapshot. Each post stands under a heading that names its author, and so do its passages."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

from nightdesk.documents.builder import Builder
from nightdesk.domain.source import Snapshot
from nightdesk.domain.words import clean
from nightdesk.sources.connectors import markup

MOST_POSTS = 200


@dataclass(frozen=True)
class Post:
    kind: str  # Question, Comment, Accepted answer
    author: str | None
    written: date | None
    html: str | None


def by_depth(comments: Sequence[Any], replies: Callable[[Any], Sequence[Any]]) -> Iterator[Any]:
    """Level by level, so that what a long thread loses is its deepest replies."""
    waiting = deque(comments)
    while waiting:
        yield (comment := waiting.popleft())
        waiting.extend(replies(comment))


def thread(extractor: str, title: str, posts: Sequence[Post], *, facts: str = "", is_cut: bool = False) -> Snapshot:
    """The first post opens the thread, and dates it. `is_cut`: the service has more posts than it gave."""
    builder = Builder(extractor)
    builder.title, builder.published, builder.genre = clean(title), posts[0].written, "forum"
    builder.heading(1, title)
    builder.add("field", facts)
    said = [post for post in posts if post.html]
    for post in said[:MOST_POSTS]:
        when = f", {post.written}" if post.written else ""
        builder.heading(2, f"{post.kind} by {post.author or 'a deleted account'}{when}")
        markup.read(post.html or "", builder, under=2)
    if is_cut or len(said) > MOST_POSTS:
        builder.add("note", "The thread has more posts, which were not read.")
    return builder.snapshot()
