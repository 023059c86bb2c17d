"""What keeps Gemini CLI, or all its servers, from starting."""

from collections.abc import Iterator

from mcpbudget.gemini.problems import Problem
from mcpbudget.rules.finding import Autofix, Context, Finding, Rule


def _invalid_settings(context: Context) -> Iterator[Finding]:
    for problem in context.setup.problems:
        if problem.effect == "fatal":
            yield Finding(problem.message, problem.fix, problem.location, autofix=_mend(problem))


def _mend(problem: Problem) -> Autofix | None:
    place, new = problem.location, problem.replacement
    if place is None or new is None:
        return None
    return Autofix(problem.fix, lambda it: it[: place.start] + new + it[place.end :], safe=True)


def _untrusted_folder(context: Context) -> Iterator[Finding]:
    trust = context.setup.trust
    if trust.state == "untrusted":
        fix = "trust it with /permissions in Gemini CLI"
        fix = f"unset {trust.variable}" if trust.variable else fix
        yield Finding("this folder is not trusted, so no server starts", fix, trust.location)
    elif trust.state == "undecided" and any(context.active):
        message = "Gemini CLI does not trust this folder yet; it is counted as trusted"
        yield Finding(message, "start Gemini CLI here and trust the folder", severity="note")


INVALID_SETTINGS = Rule(
    "invalid-settings",
    "error",
    _invalid_settings,
    "Gemini CLI would refuse to start",
    "Comments are fine, but a byte order mark, a trailing comma, an empty file or an odd space "
    "in a comment stops Gemini CLI, as do a few values of the wrong type. Nothing else is "
    "checked until this is mended.",
    '{"mcp": {"excluded": ["docs",]}}',
    '{"mcp": {"excluded": ["docs"]}}',
)
UNTRUSTED_FOLDER = Rule(
    "untrusted-folder",
    "warning",
    _untrusted_folder,
    "Nothing loads in this folder",
    "In an untrusted folder no server starts, not even the user's own. A folder that is not "
    "decided yet is counted as trusted, and gets a note.",
)
