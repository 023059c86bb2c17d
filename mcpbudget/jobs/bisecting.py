"""`bisect`: sends smaller and smaller menus with the user's Gemini CLI, to find what fails."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from mcpbudget.core.errors import Refusal, UserError
from mcpbudget.core.secrets import Redactor, hide_tokens, is_secret_name
from mcpbudget.core.words import listing
from mcpbudget.gemini import MODELLED_RELEASE
from mcpbudget.gemini.outcome import Prediction, ToolOutcome
from mcpbudget.gemini.real import menus, session
from mcpbudget.gemini.setup import Setup
from mcpbudget.gemini.target import Target
from mcpbudget.jobs.bisect_search import Diagnosis, Menu, Rejection, diagnose
from mcpbudget.profiles.current import active_profile, applied_at_launch, named_profile
from mcpbudget.profiles.plan import plan_launch, probed
from mcpbudget.project import Probe, Project, probe_everything

_LONGEST_ERROR = 600  # characters

# Is told of each menu once it has been sent.
Progress = Callable[[Menu, Rejection | None], None]


@dataclass(frozen=True, kw_only=True)
class Bisected:
    release: str
    prediction: Prediction  # of the session that fails
    builtins: int  # those that went with every menu
    diagnosis: Diagnosis

    @property
    def tools(self) -> dict[str, ToolOutcome]:
        return {tool.gemini_name: tool for tool in self.prediction.loaded}

    @property
    def unsent_builtins(self) -> int:
        """The built-in tools that the session has, and a headless request cannot."""
        return len(self.prediction.builtins) - self.builtins


def failing_session(project: Project, profile: str | None, probe: Probe) -> Prediction:
    """What the user's own session sends. A menu can hold only tools that are known by name."""
    found = applied_at_launch(project)
    chosen = named_profile(project, profile) if profile else None
    if found and not chosen:
        chosen, _ = active_profile(project, found)
    if chosen:
        prediction = probed(project, partial(plan_launch, project, chosen), probe).prediction
        probe(project, prediction.setup, prediction.setup.active)
        prediction = project.predict(prediction.setup)
    else:
        probe_everything(project, probe)
        prediction = project.predict()
    unknown = [server.name for server in prediction.having("unknown")]
    unknown += [tool.server for tool in prediction.loaded if tool.concealed]
    if unknown:
        message = f"the tools of {listing(dict.fromkeys(unknown))} are not known by name"
        fix = "run `mcpbudget verify`, or name the other servers with --allowed-mcp-server-names"
        raise UserError(message, fix)
    return prediction


def bisect(
    prediction: Prediction, gemini: str, progress: Progress, *, seconds: float, most_menus: int
) -> Bisected:
    tools = [tool.gemini_name for tool in prediction.loaded]
    redactor = _redactor(prediction.setup)
    with TemporaryDirectory(prefix="mcpbudget-", ignore_cleanup_errors=True) as folder:
        root = Path(folder).resolve()
        sender = menus.MenuSender.staged(gemini, prediction, root, seconds)
        release = session.version_of(gemini, root, sender.stage.env, seconds)
        if release != MODELLED_RELEASE:
            _require_obedience(sender, tools, release)

        def send(menu: Menu) -> Rejection | None:
            rejection = _rejection_of(menu, sender, redactor)
            progress(menu, rejection)
            return rejection

        diagnosis = diagnose(tools, _risky_names(prediction), send, most_menus)
    return Bisected(
        release=release,
        prediction=prediction,
        builtins=len(menus.headless_builtins(prediction)),
        diagnosis=diagnosis,
    )


def _require_obedience(sender: menus.MenuSender, tools: list[str], release: str) -> None:
    """A release that we do not model first has to show the fake API that it follows the policy."""
    menu = tools[::2]
    if set(sender.rehearse(menu)) - set(sender.declared(())) != set(menu):
        message = f"Gemini CLI {release} does not follow the policy of bisect, so nothing was sent"
        raise Refusal(message, f"install Gemini CLI {MODELLED_RELEASE}, or upgrade mcpbudget")


def _rejection_of(menu: Menu, sender: menus.MenuSender, redactor: Redactor) -> Rejection | None:
    error = sender.send(menu)
    if error is None:
        return None
    suspect = None
    declared = sender.declared(menu)
    if error.index is not None and error.index < len(declared):
        suspect = declared[error.index]
    masked = hide_tokens(redactor.text(error.message))
    one_line = " ".join(masked.split())
    return Rejection(error.status, one_line[:_LONGEST_ERROR], suspect)


def _risky_names(prediction: Prediction) -> list[str]:
    return [tool.gemini_name for tool in prediction.loaded if tool.offered and tool.offered.risks]


def _redactor(setup: Setup) -> Redactor:
    secrets = [value for name, value in setup.env.items() if is_secret_name(name)]
    for server in setup.active:
        if server.connection:
            secrets += Target.of(server, setup).secrets
    return Redactor(secrets)
