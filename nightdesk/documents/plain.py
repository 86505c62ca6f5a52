"""Plain text."""

from nightdesk.documents.builder import Builder
from nightdesk.documents.lines import ends_sentence, is_labelled, pieces


def read(text: str, builder: Builder) -> None:
    found = list(pieces(text.split("\n")))
    for n, (kind, content, line) in enumerate(found):
        # A short line is a heading only above prose. In a run of short lines it is a note like the others.
        above_prose = n + 1 < len(found) and (n == 0 or found[n + 1].kind != "heading")
        is_title = n == 0 and "\n" not in content and len(content) < 200 and not ends_sentence(content)
        is_title = is_title and not (len(found) > 1 and is_labelled(content) and is_labelled(found[1].text))
        if (kind == "heading" or is_title) and above_prose:
            builder.heading(1, content, line=line)
        else:
            builder.add("item" if kind == "heading" else kind, content, line=line)
