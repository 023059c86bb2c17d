"""Waits while a chat is open, so that `use` and `edit` in it can resume it with other tools.

The command in the chat leaves a request and prints a mark. Gemini CLI records that mark in the chat
on the screen, which is how the launcher knows what to resume.
"""

import json
import os
import signal
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from mcpbudget.commands.console import complain, confirm, reporting_errors, show, tell
from mcpbudget.core.errors import UserError
from mcpbudget.core.programs import hand_over, start_beside
from mcpbudget.core.signals import catching, numbers_of
from mcpbudget.core.storage import PRIVATE, state_folder, write_atomically
from mcpbudget.gemini.launch import NO_SERVER, resuming
from mcpbudget.gemini.outcome import Prediction
from mcpbudget.project import Project, open_project

if TYPE_CHECKING:
    from subprocess import Popen

    from mcpbudget.profiles.plan import Plan

# Plans the next start, after the command of that name. No plan means no profile.
Replan = Callable[[Project, str], "Plan | None"]

_CHAT = "MCPBUDGET_CHAT"
_POLL_SECONDS = 0.1
_SECONDS_TO_CONNECT = 15  # by then Gemini CLI has its servers, as a rule
_ALL_TOOLS = "*"
_CLOSED = (f"--allowed-mcp-server-names={NO_SERVER}",)
_agreed: set[tuple[str, str]] | None = None  # the chat's tools, while a command runs for it


def takes_over(project: Project, format: str) -> bool:
    """Leaves this command to the launcher, if one waits for the chat that it was typed in."""
    chat = _chat(project)
    if not chat or is_at_work():
        return False
    mark = os.urandom(5).hex()
    request = {"args": sys.argv[1:], "mark": mark, "time": time.time()}
    write_atomically(Path(chat["request"]), json.dumps(request).encode(), PRIVATE)
    said = (
        f"Switch {mark}: this chat resumes with the change.\n"
        "If Gemini CLI does not end by itself, the change follows /quit."
    )
    show(json.dumps({"ok": True, "written": False, "pending": said}) if format == "json" else said)
    return True


def profile_of_chat(project: Project) -> str | None:
    return _chat(project).get("profile")


def _chat(project: Project) -> dict[str, Any]:
    if _CHAT not in project.env:
        return {}
    import psutil

    with suppress(ValueError, LookupError, TypeError):
        chat = dict(json.loads(project.env[_CHAT]))
        if chat["project"] == str(project.folders[-1]) and psutil.pid_exists(chat["launcher"]):
            return chat
    return {}


def is_at_work() -> bool:
    return _agreed is not None


def require_yes(prediction: Prediction) -> None:
    """The model can type a command too, so only the user may add tools to a chat."""
    if _agreed is None:
        return
    from mcpbudget.tools.risk import risk_of

    risks = {(tool.server, tool.name): risk_of(tool).level for tool in prediction.loaded}
    added = [tool for tool in _tools(prediction) if not _agreed & {tool, (tool[0], _ALL_TOOLS)}]
    if not added:
        return
    tell("This adds to the chat:")
    # The riskiest come last, where a long list leaves them on the screen.
    order = ("read", "write", "destructive", None)
    for tool in sorted(added, key=lambda tool: order.index(risks.get(tool))):
        tell(f"  {tool[0]}/{tool[1]} ({risks.get(tool, 'any tool, risk unknown')})")
    _drop_typed_keys()
    if not confirm("Add them?"):
        sys.exit(1)  # a no is not an error; the launcher resumes the chat as it was
    agree_to(prediction)


def agree_to(prediction: Prediction) -> None:
    if _agreed is not None:
        _agreed.update(_tools(prediction))


def _tools(prediction: Prediction) -> list[tuple[str, str]]:
    unknown = [(server.name, _ALL_TOOLS) for server in prediction.having("unknown")]
    return [(tool.server, tool.name) for tool in prediction.loaded] + unknown


def start_chat(
    gemini: str,
    args: Sequence[str],
    project: Project,
    plan: "Plan | None",
    replan: Replan,
    *,
    closed: bool = False,
) -> NoReturn:
    """A `closed` chat starts without MCP tools, since its profile cannot be applied."""
    flags = _CLOSED if closed else _flags(plan)
    launch = project.launch
    may_wait = not (launch.headless or launch.worktree) and os.isatty(0)
    with suppress(Exception):  # Gemini CLI has its own words for settings that cannot be read
        may_wait = may_wait and not project.setup.may_use_sandbox
    if not may_wait:
        hand_over([gemini, *flags, *args])
    _Launcher(gemini, project, plan, flags).run(args, replan)


def _flags(plan: "Plan | None") -> Sequence[str]:
    # Without a policy, Gemini CLI is expected to stop with a message of its own.
    return (plan.arguments or _CLOSED) if plan else ()


class _Launcher:
    def __init__(
        self, gemini: str, project: Project, plan: "Plan | None", flags: Sequence[str]
    ) -> None:
        self.gemini = gemini
        self.project = project
        self.plan = plan
        self.flags = flags
        self.request = state_folder(project.env) / "requests" / os.urandom(8).hex()
        self.child: Popen[bytes] | None = None
        self.stopped_by: int | None = None

    def run(self, args: Sequence[str], replan: Replan) -> NoReturn:
        with catching(self._pass_on):
            while True:
                status, request = self._chat(args)
                if not request or self.stopped_by:
                    break
                self._do(request["args"], replan)
                if self.stopped_by:
                    break
                args = resuming(args, request.get("session") or "latest")
        if status < 0:  # end as Gemini CLI did
            with suppress(OSError):
                signal.signal(-status, signal.SIG_DFL)
            signal.raise_signal(-status)
        sys.exit(status)

    def _pass_on(self, number: int, _: object) -> None:
        # The terminal's keys reach Gemini CLI by themselves.
        if number not in numbers_of("SIGINT", "SIGQUIT", "SIGBREAK"):
            self.stopped_by = number
            if self.child:
                self.child.send_signal(number)

    def _chat(self, args: Sequence[str]) -> tuple[int, dict[str, Any] | None]:
        """Gemini CLI's exit status, and the request that was made in it."""
        os.environ[_CHAT] = json.dumps(
            {
                "request": str(self.request),
                "launcher": os.getpid(),
                "project": str(self.project.folders[-1]),
                "profile": self.plan.profile.name if self.plan else None,
            }
        )
        request = None
        refresh_at: float | None = time.monotonic() + _SECONDS_TO_CONNECT
        with _terminal_kept(), ExitStack() as at_exit:
            self.child = child = start_beside([self.gemini, *self.flags, *args])
            while not _has_ended(child):
                with suppress(Exception):  # nothing here may cost the chat
                    if not (request and request.get("session")):
                        request = self._read_request()
                        if request and request["session"]:
                            _end(child)
                    if refresh_at and time.monotonic() > refresh_at:
                        refresh_at = None
                        self._start_refresh(at_exit)
        with suppress(Exception):
            request = request if request and request["session"] else self._read_request()
            self.request.unlink(missing_ok=True)
        return child.returncode, request

    def _read_request(self) -> dict[str, Any] | None:
        if not self.request.exists():
            return None
        from mcpbudget.gemini.history import chat_that_shows

        request = json.loads(self.request.read_bytes())
        if request["args"][0] not in ("use", "edit"):
            return None
        session = chat_that_shows(self.project.places, request["mark"], request["time"] - 2)
        return {"args": [str(arg) for arg in request["args"]], "session": session}

    def _start_refresh(self, at_exit: ExitStack) -> None:
        import subprocess

        from mcpbudget.profiles import freshness

        names = freshness.due(self.project, self.plan.prediction) if self.plan else []
        if names:
            command = [sys.executable, "-E", "-P", "-m", freshness.__name__, *names]
            null = subprocess.DEVNULL
            process = subprocess.Popen(
                command, stdin=null, stdout=null, stderr=null, start_new_session=True
            )
            at_exit.callback(process.terminate)

    def _do(self, args: list[str], replan: Replan) -> None:
        """After a no or a failure, the old plan stays."""
        global _agreed
        _agreed = set()
        with suppress(Exception):
            if self.flags != _CLOSED:
                agree_to(self.plan.prediction if self.plan else self.project.predict())
        try:
            if sys.platform != "win32":  # after a signal, the cursor stands inside the chat's frame
                print("\r\x1b[J", flush=True)
            tell(f"$ mcpbudget {' '.join(args)}")
            _run_command(args)
            with reporting_errors():
                project = open_project(launch=self.project.launch)
                plan = replan(project, args[0])
                require_yes(plan.prediction if plan else project.predict())
            self.project, self.plan, self.flags = project, plan, _flags(plan)
        except (SystemExit, Exception):  # a bug of ours must not cost the chat either
            tell("The chat resumes with the tools that it had.")
        finally:
            _agreed = None


def _run_command(args: list[str]) -> None:
    from mcpbudget.commands.main import run_app

    # The model may have typed these, so the user is asked instead.
    if any(arg.partition("=")[0] == "--allow-write" for arg in args):
        complain(UserError("--allow-write does not count in a chat", "run this outside it"))
        sys.exit(UserError.exit_status)
    sys.argv[1:] = [arg for arg in args if arg not in ("--yes", "--trust")]
    try:
        with reporting_errors():
            run_app()
    except SystemExit as ending:
        if ending.code:
            raise


def _has_ended(child: "Popen[bytes]") -> bool:
    from subprocess import TimeoutExpired

    with suppress(TimeoutExpired):
        child.wait(_POLL_SECONDS)
    return child.returncode is not None


def _end(child: "Popen[bytes]") -> None:
    """Gemini CLI starts itself again, and only that inner process tidies up on a signal."""
    import psutil

    if sys.platform == "win32":  # it has no signal that lets a process tidy up
        return
    outer = psutil.Process(child.pid)
    for process in (outer, *outer.children(recursive=True)):
        with suppress(psutil.Error):
            if process.environ().get("GEMINI_CLI_NO_RELAUNCH"):
                process.terminate()
                return
    child.terminate()


@contextmanager
def _terminal_kept() -> Iterator[None]:
    """Restores the terminal's modes, which a Gemini CLI that was ended may have left."""
    if sys.platform == "win32":
        yield
        return
    import termios

    modes = termios.tcgetattr(0)
    yield
    with suppress(termios.error):
        termios.tcsetattr(0, termios.TCSANOW, modes)


def _drop_typed_keys() -> None:
    """What was typed for the chat must not answer our question."""
    if sys.platform != "win32":
        import termios

        termios.tcflush(0, termios.TCIFLUSH)
