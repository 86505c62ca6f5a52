"""The manual's pages, as the tests read them."""

import re
import shlex

from markdown_it import MarkdownIt

from tests.harness import ROOT

PAGES = {path.stem: path for path in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")))}


def tokens(path):
    parsed = MarkdownIt().enable("table").parse(path.read_text())
    return [leaf for token in parsed for leaf in (token, *(token.children or ()))]


def blocks(page, language):
    return [token.content for token in tokens(PAGES[page]) if token.type == "fence" and token.info == language]


def lines(page):
    """Of its shell examples, in order."""
    found = "".join(blocks(page, "sh")).replace("\\\n", "").replace("scripts/nightdesk", "nightdesk").splitlines()
    return list(filter(None, found))


def arguments(line):
    """None unless the line runs nightdesk."""
    found = re.match(r"(?:\w+=\S+ +)*(?:nightdesk|docker compose run --rm cli) (.*)", line)
    return found and shlex.split(found[1], comments=True)


def every(command):
    yield command
    for inner in getattr(command, "commands", {}).values():
        yield from every(inner)


def parse(command, words):
    """As far as running it."""
    if hasattr(command, "commands"):
        return words[0].startswith("--") or parse(command.commands[words[0]], words[1:])
    return command.make_context(command.name, [word for word in words if word != "--help"])
