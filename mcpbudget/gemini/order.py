"""The order of the declarations in a request, by which the API's errors refer to a tool."""

import unicodedata

from mcpbudget.core.words import listing
from mcpbudget.gemini.builtins import RESOURCE_TOOLS, TRACKER_TOOLS
from mcpbudget.gemini.outcome import Prediction, ServerOutcome

_SKILL_TOOL = "activate_skill"
_BUILTIN_ORDER = (
    "update_topic",
    "list_directory",
    "read_file",
    "grep_search",
    "glob",
    "replace",
    "write_file",
    "web_fetch",
    *RESOURCE_TOOLS,
    "run_shell_command",
    "list_background_processes",
    "read_background_output",
    "google_web_search",
    "ask_user",
    "write_todos",
    "exit_plan_mode",
    "enter_plan_mode",
    *TRACKER_TOOLS,
    "invoke_agent",
    _SKILL_TOOL,
)
# How JavaScript's `localeCompare` ranks these in English. Digits and then letters follow them.
_PUNCTUATION = " _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$"


def declaration_names(prediction: Prediction) -> list[str]:
    """The sent names in the order of the request: the first of the `possible_orders`."""
    return possible_orders(prediction)[0]


def possible_orders(prediction: Prediction) -> list[list[str]]:
    """One order, or two for a session in a terminal. `doubt_about` says where they can be wrong.

    The skill tool moves to the end once skills are loaded, and back among the built-in tools if
    a server connects after that. Only a session in a terminal does not wait for its servers.
    """
    names = sorted(prediction.builtins, key=_BUILTIN_ORDER.index)
    for server in _sorted_servers(prediction):
        names += _names_of(server)
    skill_tool_last = sorted(names, key=lambda name: name == _SKILL_TOOL)
    launch = prediction.setup.launch
    if launch.headless or launch.acp or names == skill_tool_last:
        return [skill_tool_last]
    return [names, skill_tool_last]


def doubt_about(prediction: Prediction, index: int) -> str | None:
    """Why the declaration at this index is not known, if it is not."""
    names = declaration_names(prediction)
    # A server with resources adds built-in tools, which moves everything after these.
    fixed = _BUILTIN_ORDER[: _BUILTIN_ORDER.index(RESOURCE_TOOLS[0])]
    if index < len(names) and names[index] in fixed:
        return None
    if prediction.setup.discovers_tools:
        return "tools.discoveryCommand adds an unknown number of tools"
    unlisted = [server.name for server in prediction.having("bounded", "unknown")]
    has_resources = RESOURCE_TOOLS[0] in names
    if unlisted and not (has_resources and index < _known_count(prediction)):
        return f"the tools and resources of {listing(unlisted)} are not known"
    if index >= len(names):
        return f"only {len(names):,} declarations are sent from here"
    for group in prediction.collisions:
        if len({tool.server for tool in group}) > 1:
            return f"several servers send {group[0].gemini_name}, and any of them may win"
    sending = [server.name for server in prediction.servers if server.loaded]
    foreign = [name for name in sending if not (name.isascii() and name.isprintable())]
    if foreign and len(sending) > 1:
        return f"the place of {listing(foreign)} among the servers depends on your language"
    return None


def _known_count(prediction: Prediction) -> int:
    """How many declarations are sure to come before those of the first server without a catalog."""
    known = len(set(prediction.builtins) - {_SKILL_TOOL})
    for server in _sorted_servers(prediction):
        if server.status != "loaded":
            break
        known += len(server.loaded)
    return known


def _sorted_servers(prediction: Prediction) -> list[ServerOutcome]:
    servers = prediction.having("loaded", "bounded", "unknown")
    return sorted(servers, key=lambda server: collation_key(server.name))


def _names_of(server: ServerOutcome) -> list[str]:
    """A tool that overwrites an earlier one of its server takes that one's place."""
    sent = {tool.gemini_name for tool in server.loaded}
    registered = [tool.gemini_name for tool in server.tools if tool.rule is not None]
    return [name for name in dict.fromkeys(registered) if name in sent]


def collation_key(name: str) -> tuple[list[int], list[str], list[bool]]:
    """Sorts as `localeCompare` does: by letters, then by accents, then lower case first.

    It is exact for ASCII. Letters of other scripts are ranked by their code points.
    """
    ranks = []
    accents: list[str] = []
    capitals = []
    for character in unicodedata.normalize("NFD", name):
        if unicodedata.combining(character) and accents:
            accents[-1] += character
            continue
        if character in _PUNCTUATION:
            ranks.append(_PUNCTUATION.index(character) - len(_PUNCTUATION))
        else:
            ranks.append(ord(character.lower()[0]))
        accents.append("")
        capitals.append(character.isupper())
    return ranks, accents, capitals
