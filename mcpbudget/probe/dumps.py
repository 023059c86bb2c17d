"""A server's `tools/list` in a file."""

import json
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from mcpbudget import jsonc
from mcpbudget.core.errors import LimitError, UserError
from mcpbudget.core.files import Files
from mcpbudget.core.source import Source, whole_file
from mcpbudget.core.storage import write_atomically
from mcpbudget.core.values import as_object
from mcpbudget.gemini.catalog import Catalog
from mcpbudget.gemini.target import Target
from mcpbudget.probe.listing import (
    MAX_REPLY_BYTES,
    MAX_REPLY_DEPTH,
    ProbeError,
    catalog_from,
    is_too_deep,
)


def read_catalog(path: Path, target: Target) -> Catalog:
    source, result = read_dump(path)
    try:
        catalog = catalog_from(result["tools"], target.redactor(for_catalog=True))
    except ProbeError as error:
        message = target.redactor().text(f"the file {error.failure.cause}")
        raise UserError(message, error.failure.fix, whole_file(source.path)) from error
    return replace(catalog, source="file", paged=bool(result.get("nextCursor")))


def write_catalog(path: Path, catalog: Catalog) -> None:
    text = json.dumps({"tools": [tool.definition for tool in catalog.tools]}, indent=2)
    if str(path) == "-":
        print(text)
    elif path.exists() and not path.is_file():
        path.write_text(f"{text}\n")  # a device or a pipe must not be replaced
    elif path.exists() and path.stat().st_size and not _is_dump(path):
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
    if (source := files.source(path, MAX_REPLY_BYTES)) is None:
        raise UserError("there is no such file", "check the path", whole_file(path))
    value = _parsed(source) if source.text.strip() else None
    result = {"tools": value} if isinstance(value, list) else as_object(value)
    result = as_object(result.get("result", result))
    if not isinstance(result.get("tools"), list):
        fix = 'give an array of tools, {"tools": [...]} or a JSON-RPC reply to tools/list'
        raise UserError("the file holds no list of tools", fix, whole_file(path))
    return source, result


def _is_dump(path: Path) -> bool:
    try:
        return "mcpServers" not in read_dump(path)[1]
    except UserError:
        return False


def _parsed(source: Source) -> Any:
    try:
        value = json.loads(source.text)
    except (ValueError, RecursionError):
        # Slower, but it allows comments and names the cause.
        value = jsonc.parse(source, any_encoding=True).root.value
    if is_too_deep(value):
        message = f"the file is nested deeper than {MAX_REPLY_DEPTH} levels"
        raise LimitError(message, "flatten the schemas", whole_file(source.path))
    return value
