from typing import Annotated

from typer import Option

from mcpbudget.cli.options import Format
from mcpbudget.cli.output import show, style
from mcpbudget.cli.prompt import print_profile_name
from mcpbudget.jobs.status import find_status
from mcpbudget.project import Limits, open_project
from mcpbudget.report import status as report


def status(
    *,
    prompt: Annotated[
        bool, Option("--prompt", help="Print only the profile's name, for a shell prompt.")
    ] = False,
    format: Format = "text",
) -> None:
    """Show the profile, how it is applied and what it carries.

    \b
    Examples:
      mcpbudget status
      mcpbudget status --prompt
      mcpbudget status --format json
    """
    if prompt:
        print_profile_name()
        return
    project = open_project()
    found = find_status(project, Limits())
    if format == "json":
        show(report.as_json(found, project.env))
    else:
        show(report.as_text(found, project.env, style()))
