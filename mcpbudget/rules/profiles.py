"""Rules about profiles. `profiles` gives the findings."""

from mcpbudget.rules.finding import Rule

PROFILE_MISMATCH = Rule(
    id="profile-mismatch",
    severity="error",
    summary="A profile cannot be applied as it is written",
    explanation=(
        "The profile names a server or a tool that does not exist or that another setting keeps "
        "off, it needs the catalog of a server that has not been probed, or it would let a tool "
        "run without confirmation."
    ),
)
SERVER_IN_PARENT_FOLDER = Rule(
    id="server-in-parent-folder",
    severity="warning",
    summary="A profile names a server that only a parent folder's settings define",
    explanation=(
        "Gemini CLI reads project settings only in the folder where it starts. The profile "
        "applies to its other servers. To get this one, start Gemini CLI in the parent folder."
    ),
)
MISSING_SERVER = Rule(
    id="missing-server",
    severity="warning",
    summary="A profile's optional server is not configured",
    explanation=(
        "The profile applies to its other servers. If you have the server under another name, map "
        'it in the [servers] table of your own mcpbudget.toml: `atlassian = "mcp-atlassian"`. With '
        "--isolated, the tools that the profile names in full count towards the budget, and this "
        "is a note. A glob or a whole server cannot be counted, and stays a warning."
    ),
)
PROFILE_DRIFT = Rule(
    id="profile-drift",
    severity="warning",
    summary="The active profile no longer matches the tools that load",
    explanation=(
        "The profile's file was edited or removed, tools that are not in the profile load now, "
        "or the settings were replaced, as by `git stash`, and no longer hold the profile. "
        "Switch to the profile again to bring the settings up to date."
    ),
)
SWITCHED_SETTINGS = Rule(
    id="switched-settings",
    severity="error",
    summary="Settings that hold a profile were committed, or are about to be",
    explanation=(
        "`mcpbudget use` writes a profile into the settings, and keeps the policy and the record "
        "that undoes it on one machine. Anywhere else, the file hides servers and tools with no "
        "way to switch back. Run `mcpbudget use --off` where the switch was made, and commit the "
        "result, or restore the file from git's history. `check --for-commit`, which the "
        "pre-commit hook runs, also reports a staged file that this machine switched."
    ),
)
OUTRANKED_APPROVAL = Rule(
    id="outranked-approval",
    severity="note",
    summary="A written profile has to outrank an approval, so its kept tools lose it",
    explanation=(
        "A wildcard such as trust or mcp.allowed would let a server's other tools through, so the "
        "profile's policy stands above it. A policy that is stored copies no approval, since you "
        "may take that back. The shell hook makes a policy for each launch, which keeps it."
    ),
)
