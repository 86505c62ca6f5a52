"""Templates: the data that says what shape a report takes."""

from typing import Literal

from pydantic import Field

from nightdesk.domain.base import Frozen, Several, Words

Citations = Literal["footnotes", "numbered", "author-year", "inline"]
SourceList = Literal["tiers", "plain", "all", "none"]


class Part(Frozen):
    heading: Words = Field(min_length=1, max_length=80)
    purpose: Words = ""
    cues: Several[Words] = Field((), description="With no model, a quote goes under the part whose cues it has.")
    needs_cue: bool = Field(False, description="Whether the quote itself must have one, and not just its question.")
    table: bool = False
    code: bool = Field(False, description="Whether it shows example code.")


class Template(Frozen):
    name: str = "general"
    description: Words = ""
    instructions: Words = Field("", description="For the analyst and the writer.")
    opening: Words = Field("Answer", min_length=1, max_length=80)
    sections: Several[Part] = Field((), max_length=12, description="With none, the analyst chooses them.")
    length: Words = ""
    weakest_points: bool = Field(True, description="Whether each section names its own. The answer always does.")
    citation_style: Citations = "footnotes"
    source_list: SourceList = "tiers"
