"""Know exactly which MCP tools Gemini CLI will send, and keep them within a budget."""

from mcpbudget.core import __version__ as __version__

TYPE_CHECKING = False  # importing it from typing would slow a shell prompt down
if TYPE_CHECKING:
    from mcpbudget.api import Finding, Report, Server, Tool, check
    from mcpbudget.core.errors import UserError

__all__ = ["Finding", "Report", "Server", "Tool", "UserError", "check"]


def __getattr__(name: str) -> object:
    """The API loads on first use, since the command line does not need it."""
    if name in __all__:
        from importlib import import_module

        return getattr(import_module("mcpbudget.api"), name)
    raise AttributeError(f"module 'mcpbudget' has no attribute {name!r}")
