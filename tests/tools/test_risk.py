"""What a tool is taken to do, and on whose word."""

import pytest

from mcpbudget.tools.risk import Risk, assess

READS = {"readOnlyHint": True}
WRITES = {"readOnlyHint": False, "destructiveHint": False}
DESTROYS = {"readOnlyHint": False, "destructiveHint": True}


@pytest.mark.parametrize(
    ("name", "description", "annotations", "expected"),
    [
        ("frobnicate", "", READS, ("read", "annotation")),
        ("get_thing", "", WRITES, ("write", "annotation")),
        ("frobnicate", "", DESTROYS, ("destructive", "annotation")),
        ("delete_page", "", DESTROYS, ("destructive", "annotation", "delete")),
        ("delete_page", "", WRITES, ("destructive", "guess", "delete")),
        ("click", "Click on the page.", DESTROYS, ("write", "guess")),
        (
            "browser_evaluate",
            "Evaluate JavaScript.",
            DESTROYS,
            ("destructive", "annotation", "execute"),
        ),
        ("frobnicate", "", {}, ("write", "guess")),
        ("slack_get_users", "", {}, ("read", "guess")),
        ("listDeployments", "", {}, ("read", "guess")),
        ("get_deleted_files", "", {}, ("read", "guess")),
        ("git_status", "", {}, ("read", "guess")),
        ("weather", "Returns the forecast.", {}, ("read", "guess")),
        ("get_or_create_user", "", {}, ("write", "guess")),
        ("get_token", "Creates a token.", {}, ("write", "guess")),
        ("resolve_issue", "Resolve an issue.", {}, ("write", "guess")),
        ("create_merge_request", "Create merge request", {}, ("write", "guess")),
        ("run_report", "", {}, ("write", "guess")),
        ("merge_pull_request", "", {}, ("destructive", "guess", "merge")),
        ("push_files", "", {}, ("destructive", "guess", "push")),
        ("deploy_edge_function", "", {}, ("destructive", "guess", "deploy")),
        ("create_deployment", "", {}, ("destructive", "guess", "deploy")),
        ("deploy_status", "Get the status of a deploy.", {}, ("read", "guess")),
        ("delete_history", "Returns what is left.", {}, ("destructive", "guess", "delete")),
        ("query", "Run a read-only SQL query.", {}, ("read", "guess")),
        ("query", "Run a SQL query.", {}, ("destructive", "guess", "execute")),
        ("view_once", "Shows a secret, then deletes it.", {}, ("destructive", "guess", "delete")),
        ("log_workout", "Log a workout.", {}, ("write", "guess")),
        ("python_repl", "", {}, ("destructive", "guess", "execute")),
        ("git_reset", "", {}, ("destructive", "guess", "reset")),
        ("execute_sql", "", {}, ("destructive", "guess", "execute")),
        ("tidy", "Permanently deletes old rows.", {}, ("destructive", "guess", "delete")),
        ("labels", "List, create or delete labels.", {}, ("destructive", "guess", "delete")),
    ],
)
def test_the_risk_of_a_tool(name, description, annotations, expected):
    assert assess(name, description, annotations) == Risk(*expected)
