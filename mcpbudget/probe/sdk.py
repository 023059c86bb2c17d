"""The parts of the MCP SDK that a probe needs, imported in half the usual time.

A plain import takes as long as the servers take to start: it loads the SDK's whole server side,
and builds validators for some 500 messages, of which a probe meets five.
"""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec, module_from_spec
from typing import Any

from pydantic import BaseModel

__all__ = ["ClientSession", "JSONRPCDispatcher", "MCPError", "SessionMessage", "types"]


def _postpone(name: str) -> None:
    """Lets a package's modules be imported, and runs its `__init__` only when that is needed."""
    if name in sys.modules or not (spec := find_spec(name)):
        return
    package = sys.modules[name] = module_from_spec(spec)
    parent, _, own_name = name.rpartition(".")
    if parent:
        setattr(sys.modules[parent], own_name, package)

    def initialise(attribute: str) -> Any:
        assert spec.loader
        del vars(package)["__getattr__"]
        spec.loader.exec_module(package)
        return getattr(package, attribute)

    vars(package)["__getattr__"] = initialise


@contextmanager
def _sparingly() -> Iterator[None]:
    _postpone("mcp")
    _postpone("mcp.client")
    usual = BaseModel.model_config
    BaseModel.model_config = {**usual, "defer_build": True}
    gc.disable()  # the import makes many objects and no garbage
    try:
        yield
    finally:
        BaseModel.model_config = usual
        gc.freeze()
        gc.enable()


with _sparingly():
    import mcp_types as types
    from mcp.client.session import ClientSession
    from mcp.shared.exceptions import MCPError
    from mcp.shared.jsonrpc_dispatcher import JSONRPCDispatcher
    from mcp.shared.message import SessionMessage
