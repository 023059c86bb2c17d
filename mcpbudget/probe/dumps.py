"""A server's `tools/list` in a file."""

import json
import sys
from pathlib import Path
from typing import Any

from mcpbudget.core.errors import LimitError, UserError
from mcpbudget.core.files import Files
from mcpbudget.core.source import Source, whole_file
from mcpbudget.core.storage import write_atomically
from mcpbudget.core.values import as_object
from mcpbudget.core.words import escape_commands
from mcpbudget.gemini.catalog import Catalog
from mcpbudget.gemini.keys import SERVERS
from mcpbudget.probe.listing import (
    MAX_REPLY_BYTES,
    MAX_REPLY_DEPTH,
    ProbeError,
    catalog_from,
    is_too_deep,
)
from mcpbudget.probe.target import Target
from mcpbudget.syntax import jsonc


def read_catalog(path: Path, target: Target) -> Catalog:
    """The catalog in a dump, without the secrets of the server that it is for."""
    source, result = read_dump(path)
    try:
        catalog = catalog_from(result["tools"], target)
    except ProbeError as error:
        message = target.redactor().text(f"the file {error.failure.cause}")
        raise UserError(message, error.failure.fix, whole_file(source.path)) from error
    return catalog._replace(source="file", paged=bool(result.get("nextCursor")))


def write_catalog(path: Path, catalog: Catalog) -> None:
    """Writes a dump, or prints it if the path is `-`. It only ever replaces another dump."""
    text = json.dumps({"tools": [tool.definition for tool in catalog.tools]}, indent=2)
    if str(path) == "-":
        print(escape_commands(text))
    elif path.exists() and not path.is_file():
        path.write_text(f"{text}\n")  # a device or a pipe must not be replaced
    elif path.exists() and path.stat().st_size > 0 and not _is_dump(path):
        fix = "name another file, or delete this one"
        raise UserError("this file is no dump, so it is not overwritten", fix, whole_file(path))
    else:
        write_atomically(path, f"{text}\n".encode())


def read_dump(path: Path) -> tuple[Source, dict[str, Any]]:
    """A `tools/list` result from a bare array, `{"tools": [...]}` or a JSON-RPC reply."""
    files = Files()
    if str(path) == "-":
        path = Path("<stdin>")
        files.overlay[path] = sys.stdin.buffer.read(MAX_REPLY_BYTES + 1)
    source = files.source(path, MAX_REPLY_BYTES)
    if source is None:
        raise UserError("there is no such file", "check the path", whole_file(path))
    value = _parse(source)
    fields = {"tools": value} if isinstance(value, list) else as_object(value)
    result = as_object(fields.get("result", fields))
    if not isinstance(result.get("tools"), list):
        fix = 'give an array of tools, {"tools": [...]} or a JSON-RPC reply to tools/list'
        raise UserError("the file holds no list of tools", fix, whole_file(path))
    return source, result


def _is_dump(path: Path) -> bool:
    try:
        _, result = read_dump(path)
    except UserError:
        return False
    return SERVERS not in result  # a settings file may have a `tools` key too


def _too_deep(source: Source) -> LimitError:
    message = f"the file is nested deeper than {MAX_REPLY_DEPTH} levels"
    return LimitError(message, "flatten the schemas", whole_file(source.path))


def _parse(source: Source) -> Any:
    if not source.text.strip():
        return None
    try:
        value = json.loads(source.text)
    except RecursionError:
        raise _too_deep(source) from None
    except ValueError:
        # Our own parser is slower, but it allows comments and explains what is wrong.
        value = jsonc.parse(source, any_encoding=True).root.value
    if is_too_deep(value):
        raise _too_deep(source)
    return value
