"""Rules for what keeps Gemini CLI, or all its servers, from starting."""

from collections.abc import Iterator
from functools import partial

from mcpbudget.gemini.problems import Problem
from mcpbudget.jsonc.edit import Editor
from mcpbudget.rules.finding import Autofix, Context, Finding, Rule


def _invalid_settings(context: Context) -> Iterator[Finding]:
    for problem in context.setup.problems:
        if problem.effect == "fatal":
            yield Finding(
                message=problem.message,
                fix=problem.fix,
                location=problem.location,
                autofix=_repair(problem),
            )


def _repair(problem: Problem) -> Autofix | None:
    if problem.location is None or problem.replacement is None:
        return None
    return Autofix(summary=problem.fix, edit=partial(Editor.repair, fix=problem.fix), safe=True)


def _untrusted_folder(context: Context) -> Iterator[Finding]:
    trust = context.setup.trust
    if trust.state == "untrusted":
        if trust.variable:
            fix = f"unset {trust.variable}"
        else:
            fix = "trust it with /permissions in Gemini CLI"
        yield Finding(
            message="this folder is not trusted, so no server starts",
            fix=fix,
            location=trust.location,
        )
    elif trust.state == "undecided" and any(context.active):
        yield Finding(
            message="Gemini CLI does not trust this folder yet; the counts assume that it will",
            fix="start Gemini CLI here and trust the folder",
            severity="note",
        )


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
        "tools as if you trusted it, and adds a note."
    ),
)
