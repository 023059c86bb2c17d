"""YAML as a tree of nodes that know their places."""

import re

import yaml

from mcpbudget.core.errors import LimitError, UserError
from mcpbudget.core.source import Source, whole_file


def compose(source: Source, start: int = 0, end: int | None = None) -> yaml.Node | None:
    """The nodes of a part of the text. An alias is the same node again, so nothing is expanded."""
    try:
        root: yaml.Node | None = yaml.compose(source.text[start:end], yaml.SafeLoader)
    except RecursionError as error:
        message = "the YAML is nested deeper than mcpbudget reads"
        raise LimitError(message, "flatten it", whole_file(source.path)) from error
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        cause = "a character that is not allowed"
        offset = start + getattr(error, "position", 0)
        if isinstance(error, yaml.MarkedYAMLError) and error.problem and error.problem_mark:
            # What PyYAML quotes from the file may be a secret.
            cause = re.sub(r""" ['"][^'"]{2,}['"]$""", "", error.problem)
            offset = start + error.problem_mark.index
        place = source.at(offset, offset + 1)
        if source.text.startswith("\t", offset):
            # YAML allows some tabs that PyYAML does not.
            message = "mcpbudget cannot read YAML with a tab here"
            raise LimitError(message, "write a space in its place", place) from error
        fix = 'correct the YAML here; a value that holds ": " or begins with * needs quotes'
        raise UserError(f"not valid YAML: {cause}", fix, place) from error
    return root
