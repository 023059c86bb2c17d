"""Judges an extension for its author, as if it were the only one installed in an empty project."""

import time
from dataclasses import replace

from mcpbudget.core.storage import cache_folder
from mcpbudget.gemini import keys
from mcpbudget.gemini.extensions import declared_names
from mcpbudget.gemini.launch import Launch
from mcpbudget.gemini.setup import Setup, load
from mcpbudget.gemini.variables import VARIABLE
from mcpbudget.project import Limits, Overlay, Probe, Project, probe_everything
from mcpbudget.rules import judge
from mcpbudget.rules.budget import BUDGET_RULES, OVER_API_LIMIT
from mcpbudget.rules.finding import Context, Finding, Result


class _ExtensionProject(Project):
    """The extension's folder gives the config and decides on trust, but no server starts in it."""

    def __init__(self, project: Project) -> None:
        vars(self).update(vars(project))
        self.workspace = cache_folder(self.env) / "empty-project"

    def load(self, overlay: Overlay | None = None, launch: Launch | None = None) -> Setup:
        places = replace(
            self.places,
            folder=self.workspace,
            project_settings=self.workspace / keys.PROJECT_SETTINGS,
            isolated=True,
            own_extension=self.folder,
        )
        return load(self.files.under(overlay or {}), places, self.env, launch or self.launch)


def check_manifest(project: Project, limits: Limits, probe: Probe | None) -> Result:
    installed = _ExtensionProject(project)
    if probe:
        installed.workspace.mkdir(parents=True, exist_ok=True)
    probe_everything(installed, probe)
    prediction = installed.predict()
    context = Context(prediction=prediction, budget=limits.budget_for(project), now=time.time())
    result = judge(context, project.config.severities, strict=limits.strict)
    findings = []
    for finding in result.findings:
        if not _is_asked_at_install(finding, prediction.setup):
            findings.append(_for_the_author(finding))
    return replace(result, findings=tuple(findings))


def _is_asked_at_install(finding: Finding, setup: Setup) -> bool:
    """The variables that the manifest declares get their values from whoever installs it."""
    if finding.rule != "unset-variable":
        return False
    declared = declared_names(setup.extensions[0].manifest)
    unset = [plain or braced for plain, braced, _ in VARIABLE.findall(finding.message)]
    return bool(unset) and all(name in declared for name in unset)


def _for_the_author(finding: Finding) -> Finding:
    """No lock or profile applies to an extension."""
    fix = finding.fix.replace("probe --lock`", f"check {keys.MANIFEST} --probe`")
    if finding.rule in (*BUDGET_RULES, OVER_API_LIMIT.id):
        fix = "list only the tools that the extension needs in includeTools"
    elif finding.rule == "unset-variable" and fix.startswith("export"):
        fix = "declare it under settings, with envVar, so that the installer asks for its value"
    return replace(finding, fix=fix, autofix=None)
