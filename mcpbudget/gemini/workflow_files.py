"""Finds the workflows that run Gemini CLI. Every `check` does this, so it parses nothing."""

from pathlib import Path

from mcpbudget.core.errors import UserError
from mcpbudget.core.files import Files

ACTION = "google-github-actions/run-gemini-cli"
GITHUB_FOLDER = ".github"


def is_workflow(path: Path) -> bool:
    return path.suffix in (".yml", ".yaml")


def repository_of(workflow: Path) -> Path | None:
    """The folder that the workflow's steps run in, if its path tells."""
    for parent in workflow.parents:
        if parent.name == GITHUB_FOLDER:
            return parent.parent
    return None


def workflows_in(files: Files, folder: Path) -> list[Path]:
    """The workflows and local actions that name the action. One that cannot be read might."""
    paths = files.children(folder / GITHUB_FOLDER / "workflows")
    actions = [folder]
    for action in files.children(folder / GITHUB_FOLDER / "actions"):
        actions += [action, *files.children(action)]
    for action in actions:
        paths = [*paths, action / "action.yml", action / "action.yaml"]
    return [path for path in paths if is_workflow(path) and _may_use_the_action(files, path)]


def _may_use_the_action(files: Files, path: Path) -> bool:
    try:
        source = files.source(path)
    except UserError:
        return True
    return source is not None and f"{ACTION}@" in source.text.lower()
