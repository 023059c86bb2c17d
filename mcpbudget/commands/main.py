"""Builds the commands."""

import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import is_dataclass
from importlib import import_module
from inspect import Parameter, Signature, signature
from itertools import chain, takewhile
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from mcpbudget.core import __version__
from mcpbudget.core.errors import UserError
from mcpbudget.gemini import MODELLED_RELEASE

EVERY_DAY = ("check", "suggest", "use", "edit", "status", "watch")
OTHERS_BY_JOB = {
    "Set up": ("shell-init", "init", "probe"),
    "Look closer": ("tools", "profiles", "rules"),
    "Start once": ("run",),
    "After an error": ("explain", "verify", "bisect"),
    "Judge tools": ("lint", "trial"),
}
COMMANDS = [*EVERY_DAY, *chain.from_iterable(OTHERS_BY_JOB.values())]
# Gemini CLI's flags work in these too, but are rarely what someone is looking for.
_WITHOUT_GEMINI_FLAGS = ("edit", "suggest", "init", "profiles", "lint")


class _Overview(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if "--install-completion" in takewhile(lambda arg: arg not in COMMANDS, args):
            _refuse_in_powershell()
        return super().parse_args(ctx, args)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(
                [(name, self.commands[name].get_short_help_str(70)) for name in EVERY_DAY]
            )
        with formatter.section("More, each with its own --help"):
            formatter.write_dl([(job, ", ".join(names)) for job, names in OTHERS_BY_JOB.items()])


class _Command(TyperCommand):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Arguments": [], "Options": []}
        for parameter in self.get_params(ctx):
            heading = "Arguments" if parameter.param_type_name == "argument" else "Options"
            panel = getattr(parameter, "rich_help_panel", None)
            record = parameter.get_help_record(ctx)
            if record and not (panel and self.name in _WITHOUT_GEMINI_FLAGS):
                sections.setdefault(panel or heading, []).append(record)
        for heading, records in sections.items():
            if records:
                with formatter.section(heading):
                    formatter.write_dl(records)


def _refuse_in_powershell() -> None:
    """There, Typer's installer sets the execution policy to Unrestricted."""
    from shellingham import ShellDetectionFailure, detect_shell

    with suppress(ShellDetectionFailure):
        if detect_shell()[0] in ("powershell", "pwsh"):
            raise UserError(
                "nothing was installed, since that would change PowerShell's execution policy",
                "add to $PROFILE: `mcpbudget --show-completion | Out-String | Invoke-Expression`",
            )


def run_app() -> None:
    app = _build_app(sys.argv[1:])
    try:
        app(prog_name="mcpbudget", windows_expand_args=False)
    finally:
        sys.stdout.flush()  # a report that cannot be written is an error


def _build_app(args: list[str]) -> typer.Typer:
    app = typer.Typer(
        cls=_Overview,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_root)
    names = COMMANDS
    if args and args[0] in COMMANDS:
        names = [args[0]]  # building every command would take longer than a check does
    elif args[:1] == ["--version"]:
        names = []
    for name in names:
        identifier = name.replace("-", "_")
        command = getattr(import_module(f"mcpbudget.commands.{identifier}"), identifier)
        app.command(name, cls=_Command)(_with_groups(command))
    return app


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"mcpbudget {__version__}, modelling Gemini CLI {MODELLED_RELEASE}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Know exactly which MCP tools Gemini CLI will send, and keep them within a budget.

    \b
    Examples:
      mcpbudget check --probe    count the tools, and find what is wrong
      mcpbudget use review       carry only what a task needs
      mcpbudget shell-init bash  have `gemini` follow the profile you choose

    Exit status: 0 fine, 1 errors found or a switch refused, 2 could not do the job.
    """


def _with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """The command, with each dataclass parameter replaced by that dataclass's fields."""
    own_parameters = []
    group_parameters: list[Parameter] = []
    groups: dict[str, Any] = {}
    for name, parameter in signature(command).parameters.items():
        group: Any = parameter.annotation
        if is_dataclass(parameter.annotation):
            groups[name] = group
            group_parameters += signature(group).parameters.values()
        else:
            own_parameters.append(parameter)

    def call(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(**{key: values.pop(key) for key in signature(group).parameters})
        command(**values)

    keywords = [
        own.replace(kind=Parameter.KEYWORD_ONLY) for own in own_parameters + group_parameters
    ]
    call.__annotations__ = {parameter.name: parameter.annotation for parameter in keywords}
    call.__doc__ = command.__doc__
    call.__signature__ = Signature(keywords)  # type: ignore[attr-defined]
    return call
