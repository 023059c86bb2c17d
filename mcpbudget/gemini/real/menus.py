"""Has the real Gemini CLI declare a chosen menu of tools, while a policy denies every call."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from mcpbudget.core.errors import Refusal
from mcpbudget.core.source import whole_file
from mcpbudget.core.tomlfile import toml_value
from mcpbudget.gemini.launch import split_commas
from mcpbudget.gemini.order import declaration_names
from mcpbudget.gemini.outcome import Prediction
from mcpbudget.gemini.policy import ADMIN_TIER
from mcpbudget.gemini.policy_files import HIGHEST_PRIORITY
from mcpbudget.gemini.program import may_use_sandbox
from mcpbudget.gemini.real import answers, session, staging
from mcpbudget.gemini.setup import Setup

_HOOKS_ENABLED = ("hooksConfig", "enabled")
_INTERACTIVE_TOOL = "ask_user"  # no policy gets it into a headless request
_QUIET_ENV = {
    "GEMINI_CLI_NO_RELAUNCH": "true",
    "GEMINI_TELEMETRY_ENABLED": "false",
    "GEMINI_SANDBOX": "false",
    "NO_BROWSER": "true",
}
_BY_HAND = "try smaller menus by hand, with `mcpbudget run --without SERVER/TOOL`"

# The first rule keeps its tools declared, although it matches no call: arguments are JSON.
_POLICY = """\
[[rule]]
toolName = [{names}]
argsPattern = "^never$"
decision = "ask_user"
priority = {first}

[[rule]]
toolName = "*"
decision = "deny"
priority = {second}
"""


def require_control(setup: Setup) -> None:
    """Refuses if something that a launch cannot override could let a tool or a hook run."""
    for rule in setup.policy_rules:
        if rule.tier == ADMIN_TIER and rule.decision != "deny":
            message = "an admin policy could let a tool run, so nothing was sent"
            raise Refusal(message, _BY_HAND, rule.location)
    if may_use_sandbox(setup):
        message = "Gemini CLI uses a sandbox here, in which bisect cannot keep tools from running"
        raise Refusal(message, "set tools.sandbox to false and unset GEMINI_SANDBOX for this run")
    system = setup.settings.layer("system")
    if system and (system.clears(_HOOKS_ENABLED) or system.get(_HOOKS_ENABLED, False) is not False):
        message = "the system settings keep hooks on, so nothing was sent"
        raise Refusal(message, _BY_HAND, system.document.locate(_HOOKS_ENABLED))


def headless_builtins(prediction: Prediction) -> list[str]:
    """The built-in tools that go with every menu."""
    return [name for name in prediction.builtins if name != _INTERACTIVE_TOOL]


@dataclass(frozen=True, kw_only=True)
class MenuSender:
    """Sends menus, which are sent names of MCP tools, from the scratch folder `root`."""

    gemini: str
    prediction: Prediction  # of the session that fails
    root: Path
    stage: staging.Stage
    seconds: float

    @classmethod
    def staged(
        cls, gemini: str, prediction: Prediction, root: Path, seconds: float
    ) -> "MenuSender":
        if split_commas([str(root)]) != (str(root),):
            message = "Gemini CLI cannot load a policy from a temporary folder with a comma"
            raise Refusal(message, "set TMPDIR to another folder", whole_file(root.parent))
        stage = staging.stage(prediction.setup, root, keeps_login=True)
        # Gemini CLI leaves a report of each failed request in the temporary folder.
        temporary = root / "tmp"
        temporary.mkdir()
        stage.env.update(dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(temporary)))
        stage.env.update(_QUIET_ENV)
        return cls(gemini=gemini, prediction=prediction, root=root, stage=stage, seconds=seconds)

    def send(self, menu: Sequence[str]) -> answers.RequestFailure | None:
        command = self._command(self.stage, menu)
        return answers.error_of_request(command, self.stage.cwd, self.stage.env, self.seconds)

    def rehearse(self, menu: Sequence[str]) -> list[str]:
        """The names that Gemini CLI declares for this menu, to the fake API."""
        stage = staging.stage(self.prediction.setup, self.root / "rehearsal")
        declarations = session.first_request(
            self._command(stage, menu),
            stage.cwd,
            stage.env,
            headless=True,
            seconds=self.seconds,
            secrets=stage.secrets,
        )
        return [str(declaration.get("name")) for declaration in declarations]

    def declared(self, menu: Sequence[str]) -> list[str]:
        """The names that are declared for this menu, in the order of the request."""
        setup = self.prediction.setup
        headless = setup._replace(launch=setup.launch._replace(headless=True))
        wanted = {*menu, *headless_builtins(self.prediction)}
        names = declaration_names(replace(self.prediction, setup=headless))
        return [name for name in names if name in wanted]

    def _command(self, stage: staging.Stage, menu: Sequence[str]) -> list[str]:
        """Our policy replaces the user's own, and is stronger than every setting."""
        # The last name is that of no tool, and keeps the list from being empty.
        names = [*headless_builtins(self.prediction), *menu, "mcpbudget-no-tool"]
        text = _POLICY.format(
            names=", ".join(toml_value(name) for name in names),
            first=HIGHEST_PRIORITY,
            second=HIGHEST_PRIORITY - 1,
        )
        policy = self.root / "menu.toml"
        policy.write_bytes(text.encode())
        mode = "default"
        if self.prediction.setup.mode == "plan":  # it has built-in tools of its own
            mode = "plan"
        launch = stage.launch._replace(policies=(str(policy),), approval_mode=mode)
        return [self.gemini, *launch.arguments()]
