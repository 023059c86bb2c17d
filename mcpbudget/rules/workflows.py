"""Rules about workflows that run Gemini CLI. `check` reads those, and gives the findings."""

from mcpbudget.rules.finding import Rule

UNCHECKED_WORKFLOW = Rule(
    id="unchecked-workflow",
    severity="note",
    summary="A workflow runs Gemini CLI, and was not checked",
    explanation=(
        "The run-gemini-cli action starts Gemini CLI with --yolo, and often with settings of its "
        "own, so it sends other tools than a session on your machine. `check --workflows` checks "
        "each of its steps."
    ),
)
UNKNOWN_SETTINGS = Rule(
    id="unknown-settings",
    severity="warning",
    summary="The tools of a workflow's step cannot be known from the file",
    explanation=(
        "An expression or a variable decides the servers or their filters, the step installs "
        "extensions, an earlier script may write the settings, or the workflow cannot be read. "
        "Expressions elsewhere, such as in a server's env, do no harm."
    ),
    before='"includeTools": ${{ vars.TOOLS }}',
    after='"includeTools": ["get_issue"]',
)
UNTRUSTED_WORKFLOW = Rule(
    id="untrusted-workflow",
    severity="note",
    summary="A workflow's step does not trust its folder",
    explanation=(
        "A headless run refuses to start in a folder that is not trusted, and the action does "
        "not trust it for you. This is a note because the runner may be set up to trust it. "
        "Trust lets the checked-out files start programs, so do not give it to code from a fork."
    ),
)
