"""Which entity of a survey a title, a heading, a cell or a sentence is about."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache
from urllib.parse import unquote, urlsplit

from nightdesk.domain.patterns import pattern
from nightdesk.domain.source import Block, Snapshot, Source
from nightdesk.domain.survey import Entity
from nightdesk.domain.words import UNSPACED, any_of, stems

OTHER = "\n"  # something else, or several things. No entity can have this name
_TOKEN = pattern(rf"[{UNSPACED}]|\d+(?:\.\d+)*|[^\W\d_{UNSPACED}]+[+#]*")
_LEGAL = {"inc", "llc", "ltd", "gmbh", "ag", "corp", "corporation", "plc", "co", "sa", "bv", "limited"}
_SPACED = str.maketrans("_-", "  ")
# Words that name a kind of page or section, and so make no new subject.
_ANY_PAGE = stems(
    "about overview summary profile key facts fact sheet factsheet datasheet details glance quick general basic basics"
    " information info data company business corporate organisation organization vendor supplier product service"
    " price pricing plans cost features capabilities specs specification technical security compliance support contact"
    " history background location office team people funding financials licence license terms review notes report"
    " analysis evaluation assessment documentation docs guide faq home homepage official website site blog news update"
    " status metadata figures numbers benchmark roadmap release questionnaire quote proposal call meeting"
)
_HEAD = pattern(r":\s|\s[|–—·-]\s")
_RIVALS = any_of(
    "vs|versus|alternatives?|competitors?|competition|rivals?|compared|comparison"
    "|rejected ideas|other (?:options|vendors|tools)"
)
_NAMING = pattern(r"(?:(?:company|vendor|product) )?name|(?P<weak>vendor|company|product|entity|tool|project)", re.I)


def _token(text: str) -> str:
    folded = "".join(c for c in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(c))
    return (folded.lstrip("0") or "0") if folded.isdecimal() else folded


def tokens(text: str) -> tuple[str, ...]:
    """ "pep-0008" is "PEP 8", and "Acme, Inc." is "Acme"."""
    found = tuple(map(_token, _TOKEN.findall(text)))
    return found[:-1] if len(found) > 1 and found[-1] in _LEGAL else found


def is_on_site(url: str, entity: Entity) -> bool:
    page, site = urlsplit(url), urlsplit(entity.site)
    host, own = (f".{(parts.hostname or '').removeprefix('www.')}" for parts in (page, site))
    folder = f"{page.path.lower()}/".startswith(f"{site.path.lower()}/")
    return bool(entity.domain) and host.endswith(own) and page.port == site.port and folder


def is_naming(label: str) -> bool:
    return bool(_NAMING.fullmatch(label.strip()))


class Names:
    def __init__(self, entities: Sequence[Entity], fields: str = "") -> None:
        """`fields` are the words of the survey's fields."""
        self._plain = _ANY_PAGE | stems(fields)
        self._entities = entities
        spellings = [(text, e.name) for e in entities for text in e.aliases] + [(e.name, e.name) for e in entities]
        self._known = {tokens(text): (name, text) for text, name in spellings}
        self._longest = max(map(len, self._known), default=0)
        # "PEP 1" is a rival of "PEP 2", whether or not the survey has it.
        self._series = {key[-2] for key in self._known if len(key) > 1 and key[-1][0].isdigit()}
        self.subject = lru_cache(maxsize=4096)(self._subject)

    def exactly(self, text: str) -> str | None:
        found = self._known.get(tokens(text)) or self._known.get(tokens(re.sub(r"^\d+[.)] |\(.*\)$", "", text)))
        return found[0] if found else None

    def mentions(self, text: str, *, in_prose: bool = False) -> Iterator[tuple[str, int, int]]:
        """With their places. The longest name wins, and in prose "box" is not "Box"."""
        found, at = list(_TOKEN.finditer(text)), 0
        said = [_token(match[0]) for match in found]
        while at < len(said):
            sizes = (
                n for n in range(min(self._longest, len(said) - at), 0, -1) if tuple(said[at : at + n]) in self._known
            )
            if size := next(sizes, 0):
                name, spelling = self._known[tuple(said[at : at + size])]
                start, end = found[at].start(), found[at + size - 1].end()
                if self._runs_on(text, end):
                    yield OTHER, start, end
                elif not (in_prose and size == 1 and text[start:end].islower() and not spelling.islower()):
                    yield name, start, end
            elif said[at] in self._series and "".join(said[at + 1 : at + 2])[:1].isdigit():
                yield OTHER, found[at].start(), found[at + 1].end()
            at += size or 1

    def _runs_on(self, text: str, end: int) -> bool:
        """ "Acme Robotics" is another name than "Acme". "Acme Pricing" and "Acme Inc" are not."""
        word = re.match(r" ([^\W\d]{2,})", text[end : end + 40])
        return bool(word and word[1][0].isupper() and word[1].lower() not in _LEGAL and stems(word[1]) - self._plain)

    def is_plainly_its_own(self, snapshot: Snapshot, block: Block) -> bool:
        """Under a heading such as "Parent company" or "Pro plan", a label may be of something else."""
        first = snapshot.text[: snapshot.blocks[0].end] if snapshot.blocks[0].kind == "heading" else ""
        for heading in reversed(block.heading.split(" › ")):
            if self.subject(heading) or heading == first:
                break
            if {stem for stem in stems(heading) if not stem.isdigit()} - self._plain:
                return False
        return True

    def _subject(self, text: str) -> str | None:
        """Of a title or a heading. "PEP 749: Implementing PEP 649" is about the first."""
        if name := self.exactly(text):
            return name
        for part in (_HEAD.split(text)[0], text):
            named = {name for name, *_ in self.mentions(part)}
            if len(named) > 1 or _RIVALS.search(part):
                return OTHER
            if named:
                return named.pop()
        return None

    def owner(self, source: Source) -> str | None:
        """By its title; failing that by its file's or its folder's name, or by its site."""
        path = unquote(urlsplit(source.url).path).split("/")
        if source.title != path[-1] and (subject := self.subject(source.title)):
            return subject
        if source.url.startswith("file:"):
            return self.subject(path[-1].rpartition(".")[0].translate(_SPACED).title()) or self.exactly(path[-2])
        owners = [entity.name for entity in self._entities if is_on_site(source.url, entity)]
        return owners[0] if len(owners) == 1 else None

    def scopes(self, source: Source, snapshot: Snapshot) -> list[str | None]:
        """For each block. The nearest heading that names anything decides, or a line that only names something."""
        owner, named, found = self.owner(source), None, []
        for block in snapshot.blocks:
            text = snapshot.text[block.start : block.end]
            label, _, rest = text.partition(": ")
            if block.kind == "heading":
                named = None
            elif len(text) < 200 and block.kind in ("paragraph", "field", "item"):
                naming = _NAMING.fullmatch(label) if rest else None
                stranger = OTHER if naming and (named or not (naming["weak"] or owner)) else None
                named = self.exactly(rest if naming else text) or stranger or named
            headings = map(self.subject, reversed(block.heading.split(" › ")))
            found.append(named or next(filter(None, headings), None) or owner)
        return found
