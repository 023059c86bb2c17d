from typing import Annotated

from typer import Argument, BadParameter, Exit, Option

from mcpbudget.cli.options import Format, LimitOptions, ProbeFirst, Scope, complete_profile
from mcpbudget.cli.output import lines, show, style
from mcpbudget.cli.probing import Prober
from mcpbudget.core.source import display_path
from mcpbudget.core.words import listing
from mcpbudget.jobs.checking import named_profile
from mcpbudget.jobs.switching import FORCEABLE_RULES, Change, Switcher
from mcpbudget.profiles.store import Store
from mcpbudget.project import Project
from mcpbudget.report import json, quoting, text
from mcpbudget.report.summary import amount, came_and_went


def use(
    name: Annotated[
        str | None, Argument(metavar="[NAME]", help="A profile.", autocompletion=complete_profile)
    ] = None,
    *,
    off: Annotated[bool, Option("--off", help="Give back your own settings.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Show the diff, and write nothing.")] = False,
    force: Annotated[bool, Option("--force", help="Switch even if over budget.")] = False,
    probe: ProbeFirst = False,
    format: Format = "text",
    limits: LimitOptions,
    prober: Prober,
    scope: Scope,
) -> None:
    """Switch the project to a profile, or back.

    \b
    Examples:
      mcpbudget use review
      mcpbudget use triage --dry-run
      mcpbudget use --off
    """
    if off == bool(name):
        raise BadParameter("give a profile's NAME or --off; `mcpbudget profiles` lists them")
    if scope.isolated:
        raise BadParameter("a switch has to see every layer, so it cannot be --isolated")
    project = scope.project()
    profile = named_profile(project, name) if name else None
    if probe:
        prober.everything(project)
    change = Switcher(project, profile, limits, force).run(prober.if_allowed, dry_run=dry_run)
    if format == "json":
        findings = change.objections or (change.result.findings if change.result else ())
        fields = {
            "ok": not change.objections,
            "profile": name,
            "written": change.is_needed and not (dry_run or change.objections),
            "before": json.totals(change.before),
            "after": json.totals(change.after),
            "conflicts": change.conflicts,
            "copy": change.copy and display_path(change.copy),
            "findings": [json.finding(it) for it in findings],
        }
        show(json.dumps(fields))
    elif change.objections:
        can_force = all(it.rule in FORCEABLE_RULES for it in change.objections)
        closing = (
            f"Not switched to {name}; nothing was written." + " --force overrides." * can_force
        )
        show(text.findings(change.objections, style()), lines([closing]))
    else:
        _describe(project, change, name, dry_run=dry_run)
    raise Exit(1 if change.objections else 0)


def _describe(project: Project, change: Change, name: str | None, *, dry_run: bool) -> None:
    if not change.is_needed:
        show(
            lines(
                [
                    f"Already using {name}: {amount(change.after)}."
                    if name
                    else "No profile is active."
                ]
            )
        )
        return
    said = [f"Before: {amount(change.before)}.", f"After:  {amount(change.after)}."]
    if change.conflicts:
        kept = f"is kept as {display_path(change.copy)}" if change.copy else "would be kept"
        said.append(
            f"warning: you edited {listing(change.conflicts)}, which the profile had changed too. "
            "Where the two disagree, your value from before the switch counts. "
            f"A copy of your edited file {kept}."
        )
    done = f"Using {name}." if name else "Your own settings are back."
    said.append("Nothing was written." if dry_run else f"{done} Restart Gemini CLI to apply this.")
    problems = (
        [it for it in change.result.findings if it.severity != "note"] if change.result else []
    )
    show(
        *(_diffs(project, change) if dry_run else ()),
        lines(came_and_went(change.before, change.after)),
        text.findings(problems, style()),
        lines(said),
    )


def _diffs(project: Project, change: Change) -> list[str]:
    path = project.places.project_settings
    diffs = [quoting.diff(path, change.old.data or b"", change.new.data or b"", style())]
    if change.policy:
        policy_path = Store(path).policy_path(change.policy)
        diffs.append(quoting.diff(policy_path, b"", change.policy, style()))
    return diffs
