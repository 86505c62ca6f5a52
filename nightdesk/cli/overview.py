"""The list of all commands, as plain text: importing rich would double the time of `nightdesk --help`."""

from collections import defaultdict
from typing import Any

from typer.core import TyperGroup


class Overview(TyperGroup):
    def format_help(self, ctx: Any, formatter: Any) -> None:
        self.format_usage(ctx, formatter)
        self.format_help_text(ctx, formatter)
        groups = defaultdict(list)
        for name, command in self.commands.items():
            if not command.hidden:
                summary = (command.help or "").partition("\n\n")[0]
                groups[getattr(command, "rich_help_panel", "")].append((name.ljust(11), " ".join(summary.split())))
        groups["Options"] = [(", ".join(p.opts), getattr(p, "help", "")) for p in self.get_params(ctx)]
        for title, rows in groups.items():
            with formatter.section(title):
                formatter.write_dl(rows)
        with formatter.section("Examples"):
            formatter.write("".join(f"  {line}\n" for line in (self.epilog or "").splitlines()[1:]))
