"""The templates, styles and scripts of HTML pages. A page carries its own, and may load nothing else."""

import base64
import hashlib
from pathlib import Path
from typing import NamedTuple

import jinja2
from markupsafe import Markup

from nightdesk.reports.markup import counted

HERE = Path(__file__).parent


class Inlined(NamedTuple):
    style: Markup
    script: Markup

    @property
    def policy(self) -> str:
        """A Content-Security-Policy under which only these two apply, even if some text were taken for markup."""
        style, script = (base64.b64encode(hashlib.sha256(part.encode()).digest()).decode() for part in self)
        own = f"style-src 'sha256-{style}'; script-src 'sha256-{script}'"
        return f"default-src 'none'; {own}; img-src data:; base-uri 'none'"


def inlined(style: Path, script: Path) -> Inlined:
    theme, own, code = (path.read_text(encoding="utf-8") for path in (HERE / "theme.css", style, script))
    return Inlined(Markup(theme + own), Markup(code))


def templates(*folders: Path) -> jinja2.Environment:
    made = jinja2.Environment(
        loader=jinja2.FileSystemLoader([*folders, HERE]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    made.filters["counted"] = counted
    return made
