"""URLs, DOIs and arXiv ids, as citations."""

import re
from urllib.parse import unquote

from nightdesk.documents.manuscripts.blocks import LINK, RAISED, one_line
from nightdesk.domain.manuscript import Citation
from nightdesk.domain.words import clean

_LETTER = f'[^\\s<>"“”‘’()\\[\\]{RAISED}\u3000-\u303f\uff00-\uffef\ufdd0-\ufdef]'
# Parentheses belong to an address only in pairs, and the punctuation that ends it belongs to the sentence.
_REST = f"(?:{_LETTER}|\\({_LETTER}{{1,80}}\\))+(?<![.,;:!?'*|])"
ADDRESS = (
    rf"(?P<address>(?<![A-Za-z0-9/.])(?:(?i:https?://|file:/|www\.){_REST}"
    rf"|(?i:doi(?::\s?|\s|\.org/))?(?P<doi>10\.\d{{4,9}}/{_REST})"
    r"|(?i:arxiv)(?::\s?|\s)(?P<arxiv>(?:\d{4}\.\d{4,5}|[a-z-]{2,12}(?:\.[A-Z]{2})?/\d{7})(?:v\d+)?)))"
)
_ANY = re.compile(f"{LINK}|{ADDRESS}")
_BARE = re.compile(ADDRESS)


def _url(found: re.Match[str]) -> str:
    if found["doi"]:
        return f"https://doi.org/{found['doi']}"
    if found["arxiv"]:
        return f"https://arxiv.org/abs/{found['arxiv']}"
    return f"https://{found[0]}" if found[0].lower().startswith("www.") else found[0]


def _pieces(directives: str) -> tuple[str, ...]:
    """Each directive is `text=[before-,]start[,end][,-after]`, and only the start and the end are pointed at."""
    pieces = []
    for directive in directives.removeprefix("text=").split("&text="):
        terms = directive.split(",")
        quoted = [term for term in terms if not term.startswith("-") and not term.endswith("-")]
        pieces += [clean(unquote(term)) for term in quoted or terms]
    return tuple(filter(None, pieces))


def citation(found: re.Match[str]) -> Citation | None:
    """For a match of `LINK` or `ADDRESS`. None for a link that leads to no source, such as `mailto:`."""
    if found["address"]:
        url = _url(found)
    elif re.match(r"(?i)https?://|file:", found["url"]):
        url = found["url"]
    elif bare := _BARE.match(found["url"]):
        url = _url(bare)
    else:
        return None
    url, _, directives = url.partition(":~:")
    return Citation(label=one_line(found[0]), url=url.removesuffix("#"), points_at=_pieces(directives))


def citations_in(text: str) -> list[Citation]:
    return list({cited.url: cited for cited in map(citation, _ANY.finditer(text)) if cited}.values())
