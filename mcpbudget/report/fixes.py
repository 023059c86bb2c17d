"""What `check --fix` did, or would do."""

from mcpbudget.jobs.fixing import Fixes
from mcpbudget.report import quoting
from mcpbudget.report.style import Style


def sentences(fixes: Fixes, *, preview: bool) -> list[str]:
    verb = "Would fix" if preview else "Fixed"
    summaries = dict.fromkeys(autofix.summary for autofix in fixes.applied)
    lines = [f"{verb}: {summary}" for summary in summaries]
    for summary, reason in fixes.skipped.items():
        lines.append(f"Not fixed: {summary}: {reason}")
    for autofix in fixes.applied:
        if autofix.renames:
            old_name, new_name = autofix.renames
            lines.append(
                "warning: a login, a policy file or a personal profile kept under the name "
                f"{old_name} does not follow; log in again with /mcp auth {new_name}"
            )
    return lines or ["Nothing to fix."]


def diffs(fixes: Fixes, style: Style) -> list[str]:
    return [quoting.diff(path, fixes.old[path], data, style) for path, data in fixes.new.items()]
