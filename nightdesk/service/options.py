"""A request as programs write it. It has no place for a model, a service's address or any other setting."""

from typing import Annotated, Any, Literal

from pydantic import Field, JsonValue

from nightdesk.domain.base import Frozen
from nightdesk.domain.brief import Subject
from nightdesk.domain.recipe import Depth
from nightdesk.domain.template import Citations, SourceList
from nightdesk.errors import InputError
from nightdesk.request import Request
from nightdesk.service.places import Places

Cost = Annotated[float | None, Field(gt=0, le=1e6, description="Cap on model spend, in dollars.")]
Tokens = Annotated[int | None, Field(gt=0, lt=2**53, description="Cap on model tokens.")]


class Caps(Frozen):
    max_cost: Cost = None
    max_tokens: Tokens = None
    max_time: str | None = Field(None, description="Cap on working time, such as 20m or 3h.")

    def request(self, places: Places) -> Request:
        """With no question, unless it has one."""
        given: dict[str, Any] = {"question": ""} | self.model_dump(exclude_defaults=True, exclude={"spec"})
        given = {name: list(value) if isinstance(value, tuple) else value for name, value in given.items()}
        readers = {"docs": places.documents, "context": places.path}
        given |= {name: list(map(read, given[name])) for name, read in readers.items() if name in given}
        given |= {"codebase": places.path(given["codebase"])} if "codebase" in given else {}
        given |= {"recipe": places.on_shelf("recipes", given["recipe"])} if "recipe" in given else {}
        given |= {"template": places.on_shelf("templates", given["template"])} if "template" in given else {}
        return Request(**given)


class Reach(Caps):
    docs: tuple[str, ...] | None = Field(
        None, description="Files and folders to read. With any, the web is left alone."
    )
    web: bool = Field(False, description="Search the web as well as `docs`.")

    def request(self, places: Places) -> Request:
        if self.docs == () and not self.web:  # as from a glob that matched nothing, with a private question
            raise InputError("docs is empty. Name a file or a folder, or leave it out to search the web.")
        return super().request(places)


class Options(Reach):
    depth: Depth | None = Field(None, description="By default, the recipe's.")
    recipe: str | None = Field(None, description="Such as deep-research, quick-scan or decision.")
    inputs: dict[str, JsonValue] = Field(default_factory=dict, description="The recipe's inputs.")
    focus: tuple[str, ...] = Field((), description="Use exactly these specialists.")
    context: tuple[str, ...] = Field((), description="Files of private background, for the plan and the analysis.")
    codebase: str | None = Field(None, description="A repository to map the findings to.")
    include_domains: tuple[str, ...] = ()
    exclude_domains: tuple[str, ...] = ()
    since: str | None = Field(None, description="Skip sources dated before this, such as 2025-03.")
    length: str | None = Field(None, description="short, medium, long, or a number of words.")
    template: str | None = None
    citation_style: Citations | None = None
    source_list: SourceList | None = None
    approve: tuple[Subject, ...] = Field((), description="Wait for a person's approval of these.")
    approve_timeout: str | None = Field(None, description="Stop waiting after this, such as 2d.")
    on_timeout: Literal["approve", "reject"] = "reject"
    notify: Literal["all", "changes", "none"] = Field("all", description="What the webhook hears of.")
    adversary: bool = Field(True, description="Whether claims are attacked.")
    memory: bool = Field(True, description="Whether the run recalls, and is remembered.")


class Order(Options):
    question: str = Field("", description="What to find out. A spec may give it instead.")
    spec: str | None = Field(None, description="A YAML file with a question and options, or a survey.")

    def request(self, places: Places) -> Request:
        request = super().request(places)
        if not self.spec:
            return request
        from nightdesk.service.specs import read_spec

        return read_spec(places.path(self.spec), request, places)
