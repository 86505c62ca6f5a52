"""Whether two sentences are about the same thing. An entailment model takes unrelated facts for contradictions."""

from nightdesk.domain.figures import figures, names, names_another_version
from nightdesk.domain.hedges import is_intention
from nightdesk.domain.patterns import pattern
from nightdesk.domain.qualifiers import missing_figures
from nightdesk.domain.words import coverage, keywords, stems, without_digits

# An opening word with one of these endings is capitalised for its place, not for being a name.
_ORDINARY = pattern(r"(?:ed|ing|ly|al|er|ive|ic|ion|ce|cy|ty|s)$|^(?:High|Low|Lack|New)$")
_SCOPE = pattern(r"\b([Ii]n|[Oo]n|[Ff]or|[Uu]nder|[Aa]mong) (?:an? |the )?([A-Za-z]+)")
_NO_SCOPE = stems(
    "test study benchmark measurement trial experiment analysis review survey fact average total practice"
)
_YEAR = pattern(r"\b(?:19|20)\d\d\b")


def _opener(text: str) -> list[str]:
    first = keywords(text)[:1]
    return [word for word in first if text.startswith(word) and word[0].isalpha() and not _ORDINARY.search(word)]


def _mentions(text: str, name: str) -> bool:
    """Loosely, so that "Georg" is found in "Georges"."""
    return {stem[:5] for stem in stems(name)} <= {stem[:5] for stem in stems(text)}


def _other_scope(statement: str, nearest: str) -> bool:
    """Whether `nearest` is of a place of its own ("in Europe"), or each is of another case ("on a laptop")."""
    ours, theirs = (
        {word.lower(): case for word, case in _SCOPE.findall(one) if stems(case) - stems(other) - _NO_SCOPE}
        for one, other in ((statement, nearest), (nearest, statement))
    )
    return bool(ours.keys() & theirs.keys()) or any(case[0].isupper() for case in (*ours.values(), *theirs.values()))


def has_rival_figure(statement: str, nearest: str) -> bool:
    """Whether `nearest` says what the statement says, with another figure of the same kind."""
    units = {figure.unit for figure in figures(nearest) - figures(statement)}
    alike = coverage(without_digits(statement), nearest) >= 0.6
    return alike and all(figure.unit in units for figure in missing_figures(statement, nearest))


def same_subject(statement: str, nearest: str, setting: str, source: str, *, strict: bool) -> bool:
    """`nearest` is the sentence that seems to contradict, `setting` its title and heading, and `source` all of it."""
    if not all(_mentions(source, word) for word in _opener(statement)):
        return False
    if not strict and not missing_figures(statement, nearest):
        return True
    # Another figure, or any contradiction that we would print, must be of the same party, version and year.
    strangers = [name for name in (*_opener(nearest), *names(nearest)) if not _mentions(statement, name)]
    place = f"{setting} {nearest}" if strangers or strict else source
    years = [set(_YEAR.findall(text)) for text in (statement, nearest)]
    other_year = all(years) and not years[0] & years[1] and len(missing_figures(statement, nearest)) > len(years[0])
    other = other_year or names_another_version(f"{setting} {nearest}", statement) or is_intention(nearest)
    other = other or (strict and bool(missing_figures(statement, nearest)) and _other_scope(statement, nearest))
    subject = [*(_opener(statement) if strangers else []), *names(statement)[:1]]
    return not other and all(_mentions(place, name) for name in subject)
