"""`mcpbudget --help`, with the commands grouped by job."""

from typing import Any

from typer.core import TyperGroup

from mcpbudget.cli import COMMANDS_BY_JOB


class Overview(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        name_width = max(len(name) for name in self.commands)
        room = formatter.width - name_width - len("    ")
        for job, names in COMMANDS_BY_JOB.items():
            rows = []
            for name in names:
                if name in self.commands:
                    summary = self.commands[name].get_short_help_str(room)
                    rows.append((name.ljust(name_width), summary))
            if rows:
                with formatter.section(job):
                    formatter.write_dl(rows)
