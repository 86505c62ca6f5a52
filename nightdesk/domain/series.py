"""A measure over time, or over any number."""

from datetime import date

from nightdesk.domain.base import Frozen


class Series(Frozen):
    name: str  # what is measured, with its unit: "httpx: downloads a day"
    points: tuple[tuple[date | float, float], ...]  # in order; all at dates, or all at numbers
    url: str = ""  # the page that shows this data
    note: str = ""  # what a reader must know of how it was counted
    shares: tuple[tuple[str, float], ...] = ()  # in place of points: the parts of a whole, such as commits by author

    def since(self, day: date | None) -> "Series":
        points = tuple((x, y) for x, y in self.points if not (day and isinstance(x, date) and x < day))
        return self.model_copy(update={"points": points})
