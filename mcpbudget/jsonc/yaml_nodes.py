"""YAML as a tree of nodes that know their places."""

import re

import yaml

# YAML allows a tab in these places, but PyYAML does not.
_SEPARATING_SPACE = r"(?m)(?<=:)[ \t]+|(?<=\S)[ \t]+(?=#|\r?$)"


def compose(text: str) -> yaml.Node | None:
    """An alias is the same node again, so nothing is expanded."""
    without_tabs = re.sub(_SEPARATING_SPACE, lambda gap: " " * len(gap[0]), text)
    root: yaml.Node | None = yaml.compose(without_tabs, yaml.SafeLoader)
    return root
