"""A survey: which fields are wanted of which entities."""

import re
from collections.abc import Sequence
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from nightdesk.domain.base import Frozen, Several, Words, has_words
from nightdesk.domain.criteria import Criteria
from nightdesk.domain.inputs import TRUTHS, listed
from nightdesk.domain.patterns import pattern
from nightdesk.domain.values import FieldType
from nightdesk.errors import Misplaced

MOST_ENTITIES, _MOST_FIELDS = 500, 30
_SITE = pattern(r"(https?://)?[\w-]+(\.[\w-]+)+(:\d{1,5})?(/[^\s?#]*)?|https?://localhost(:\d{1,5})?/?", re.I)
_TYPES = {"string": "text", "str": "text", "bool": "boolean", "int": "number", "integer": "number", "float": "number"}


def _named(text: str) -> str:
    if not 0 < len(text) <= 200 or not has_words(text):
        raise ValueError("give a name, with a letter or a digit and at most 200 characters")
    return text


def _site(text: str) -> str:
    if text and not _SITE.fullmatch(text := re.split(r"[?#]", text)[0]):
        raise ValueError(f"{text[:60]!r} is not a domain such as example.org")
    return text.rstrip("/")


def _type(value: object) -> object:
    return _TYPES.get(name := str(value).strip().lower(), name or "text")


Label = Annotated[Words, AfterValidator(_named)]
Labels = Annotated[Several[Label], BeforeValidator(listed), Field(max_length=30)]


class Entity(Frozen):
    name: Label
    domain: Annotated[Words, AfterValidator(_site)] = ""
    aliases: Labels = ()

    @model_validator(mode="before")
    @classmethod
    def _from_a_name(cls, value: object) -> object:
        return value if isinstance(value, dict | Entity) else {"name": value}

    @property
    def site(self) -> str:
        return self.domain and (self.domain if "//" in self.domain else f"https://{self.domain}")


class Column(Frozen):
    """One field."""

    name: Label
    description: Annotated[Words, Field(max_length=300)] = ""
    type: Annotated[FieldType, BeforeValidator(_type)] = "text"
    choices: Labels = ()
    labels: Labels = Field((), description="What else sources call it.")
    weight: float = Field(0, ge=0, le=1e6)
    prefer: Labels = Field((), description="high or low; yes or no; or the values that are wanted.")

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if (self.type == "choice") != bool(self.choices):
            raise Misplaced("a field has choices exactly if its type is choice", "choices")
        wanted = [text.lower() for text in self.prefer]
        fitting = {"boolean": list(TRUTHS), "choice": [choice.lower() for choice in self.choices]}
        fitting |= {kind: ["high", "low"] for kind in ("number", "money", "date")}
        if self.type in fitting and set(wanted) - set(fitting[self.type]):
            known = ["yes", "no"] if self.type == "boolean" else fitting[self.type]
            raise Misplaced(f"choose from {', '.join(known)}", "prefer")
        if self.weight and not wanted and self.type in ("text", "choice", "list"):
            raise Misplaced(f"to weigh a field of type {self.type}, say which values you `prefer`", "weight")
        return self

    @property
    def words(self) -> str:
        return re.sub(r"[_-]+|(?<=[a-z])(?=[A-Z][a-z])", " ", self.name)

    @property
    def meaning(self) -> str:
        return self.description or self.words


def distinct(entities: Sequence[Entity]) -> tuple[Entity, ...]:
    """One that is listed twice is one, with all that is said of it."""
    found: dict[str, Entity] = {}
    for new in entities:
        old = found.get(new.name.casefold(), new)
        aliases = tuple(dict.fromkeys((*old.aliases, *new.aliases)))
        found[new.name.casefold()] = old.model_copy(update={"domain": old.domain or new.domain, "aliases": aliases})
    return tuple(found.values())


Entities = Annotated[Several[Entity], Field(max_length=MOST_ENTITIES), AfterValidator(distinct)]


class Survey(Frozen):
    entities: Entities = ()
    discover: int = Field(0, ge=0, le=MOST_ENTITIES, description="How many to find, besides those that are listed.")
    fields: dict[str, Column] = Field(max_length=_MOST_FIELDS)
    shortlist: int = Field(5, ge=1)
    criteria: Criteria = Field((), description="For --auto-improve.")

    @model_validator(mode="after")
    def _has_both(self) -> Self:
        if not self.fields:
            raise Misplaced("name at least one, as in `price: {type: money}`", "fields")
        if not (self.entities or self.discover):
            raise Misplaced("give a list, the name of a CSV or XLSX file, or `discover: 20`", "entities")
        return self
