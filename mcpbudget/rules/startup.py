"""Rules for how Gemini CLI starts: what stops it or all its servers, and what else it runs."""

from collections.abc import Iterator
from functools import partial

from mcpbudget.core.source import whole_file
from mcpbudget.gemini import MODELLED_RELEASE
from mcpbudget.gemini.releases import SINCE, UPGRADE, has, is_before
from mcpbudget.rules.finding import Autofix, Context, Finding, Rule
from mcpbudget.syntax.edit import Editor


def _invalid_settings(context: Context) -> Iterator[Finding]:
    for problem in context.setup.problems:
        if problem.effect == "fatal":
            repair = Autofix(problem.fix, partial(Editor.repair, fix=problem.fix), safe=True)
            can_repair = problem.location and problem.replacement is not None
            yield Finding.of(problem)._replace(autofix=repair if can_repair else None)


def _untrusted_folder(context: Context) -> Iterator[Finding]:
    setup = context.setup
    trust = setup.trust
    if not setup.starts:
        for problem in setup.problems:
            if problem.effect == "untrusted":
                yield Finding.of(problem)._replace(severity="error")
    elif trust.state == "untrusted":
        yield Finding(
            message="this folder is not trusted, so no server starts",
            fix=trust.remedy,
            location=trust.location,
        )
    elif trust.state == "undecided" and any(context.active):
        yield Finding(
            message="Gemini CLI does not trust this folder yet; the counts assume that it will",
            fix=trust.remedy,
            severity="note",
        )
    elif setup.skipped_project:
        yield Finding(
            message="the project's settings are ignored, since --skip-trust takes effect too late",
            fix="if you trust these settings, set GEMINI_CLI_TRUST_WORKSPACE=true instead",
            location=whole_file(setup.places.project_settings),
        )


def _discovered_tools(context: Context) -> Iterator[Finding]:
    if context.setup.discovers_tools:
        yield Finding(
            message="the total is not exact, since tools.discoveryCommand adds more tools",
            fix="see them with /tools in Gemini CLI, or remove the setting for an exact total",
            location=context.setup.settings.where("tools", "discoveryCommand"),
        )


def _other_release(context: Context) -> Iterator[Finding]:
    release = context.setup.launch.release
    if not has(release, "everything else"):
        fix = "raise the step's gemini_cli_version" if context.subject.kind == "step" else UPGRADE
        oldest = SINCE["everything else"]
        yield Finding(
            f"the counts cannot be exact: Gemini CLI {release} is older than {oldest}", fix
        )
    elif is_before(MODELLED_RELEASE, release):
        message = (
            f"Gemini CLI {release} is counted as {MODELLED_RELEASE}, the latest that is modelled"
        )
        yield Finding(message, "`mcpbudget verify` shows any difference", severity="note")


INVALID_SETTINGS = Rule(
    id="invalid-settings",
    severity="error",
    check=_invalid_settings,
    summary="Gemini CLI would refuse to start",
    explanation=(
        "Comments are allowed in settings, but a byte order mark, a trailing comma, an empty file "
        "or an unusual space character in a comment stops Gemini CLI, and so do a few values of "
        "the wrong type. Nothing else is checked until this is fixed."
    ),
    before='{"mcp": {"excluded": ["docs",]}}',
    after='{"mcp": {"excluded": ["docs"]}}',
)
UNTRUSTED_FOLDER = Rule(
    id="untrusted-folder",
    severity="warning",
    check=_untrusted_folder,
    summary="The folder is not trusted, so no server starts",
    explanation=(
        "In an untrusted folder Gemini CLI starts no server, not even those in your user "
        "settings. If you have not yet chosen whether to trust the folder, mcpbudget counts the "
        "tools as if you trusted it, and adds a note. A headless run does not start in either "
        "kind of folder, which is an error. With `--skip-trust` it starts your own servers, but "
        "ignores the project's settings."
    ),
)
DISCOVERED_TOOLS = Rule(
    id="discovered-tools",
    severity="note",
    check=_discovered_tools,
    summary="`tools.discoveryCommand` adds tools that are not counted",
    explanation=(
        "Gemini CLI runs this command as it starts, and sends the tools that it prints beside "
        "those of your servers. mcpbudget never runs it, so the totals leave those tools out and "
        "are not exact."
    ),
)


OTHER_RELEASE = Rule(
    id="other-release",
    severity="warning",
    check=_other_release,
    summary="The installed Gemini CLI is older or newer than those that are modelled",
    explanation=(
        "Before 0.40, tools are named and hidden by other rules, and a profile is refused. For a "
        "newer release this is a note."
    ),
)
