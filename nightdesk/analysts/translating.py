"""Ask the writer for a report's fixed labels in the language of the question."""

from pydantic import BaseModel

from nightdesk.analysts.asking import Ask
from nightdesk.domain.labels import LABELS, sound_labels
from nightdesk.models.replies import BadReply


class Translation(BaseModel):
    english: str
    translation: str


class Translations(BaseModel):
    labels: list[Translation]


def translated_labels() -> Ask[Translations, dict[str, str]]:
    def accept(reply: Translations, _: int) -> dict[str, str]:
        if not (labels := sound_labels({entry.english.strip(): entry.translation for entry in reply.labels})):
            raise BadReply("it held no plain translation of any label")
        return labels

    return Ask("labels", "writer", Translations, accept, 1800, items=list(LABELS))
