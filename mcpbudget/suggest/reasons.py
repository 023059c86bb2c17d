"""The reason that a draft gives beside a tool. It claims only what the tool's own text shows."""

from mcpbudget.core.terms import stem, words
from mcpbudget.core.words import listing
from mcpbudget.suggest import vocabulary
from mcpbudget.suggest.areas import Area
from mcpbudget.suggest.safety import only_looks, requested_action
from mcpbudget.suggest.task import Idea, Task
from mcpbudget.suggest.tool_terms import ToolTerms

_MOST_WORDS_NAMED = 3
# To ask to create an issue is no reason for a tool that creates branches.
_VAGUE_ACTIONS = ("create", "edit", "stage", "close", "click or type")


def reason(task: Task, area: Area, tool: ToolTerms) -> str:
    action = requested_action(task.text, tool.outcome)
    if action in _VAGUE_ACTIONS:
        action = None
    ideas = [idea for idea in task.single_words if idea.term != stem(action or "")]
    match = _match(ideas, area, tool)
    if action and match:
        return f"the task asks to {action}; {match}"
    if action:
        return f"the task asks to {action}"
    if match:
        return match
    if only_looks(tool.outcome):
        return f"looks things up on {area.server}, which the task may need"
    return f"a possible step on {area.server}, which the task may need"


def _match(ideas: list[Idea], area: Area, tool: ToolTerms) -> str:
    """A verb such as "tell" is named only if the tool's name has it."""
    name = area.distinctive_name(tool)
    literal = [idea for idea in ideas if stem(idea.word) == idea.term]
    in_name = [idea for idea in literal if idea.term in name]
    if in_name:
        return f"its name has {_quoted(in_name)}"
    nouns = [idea for idea in ideas if idea.term not in vocabulary.actions()]
    implied = _implied(nouns, name, tool)
    if implied:
        return implied
    opening = tool.opening - area.names
    in_opening = [idea for idea in nouns if idea in literal and idea.term in opening]
    if in_opening:
        return f"its description has {_quoted(in_opening)}"
    return ""


def _quoted(ideas: list[Idea]) -> str:
    return listing(f'"{idea.word}"' for idea in ideas[:_MOST_WORDS_NAMED])


def _implied(nouns: list[Idea], name: set[str], tool: ToolTerms) -> str:
    """Such as `"pr" suggests pull request`, for the word that explains most of the name."""
    best: set[str] = set()
    said = ""
    # A word with fewer meanings wins a tie.
    for idea in sorted(nouns, key=lambda idea: len(idea.related)):
        suggested = name.intersection([idea.term, *idea.related])
        if len(suggested) > len(best) and suggested - vocabulary.actions():
            best = suggested
            said = idea.word
    if not best:
        return ""
    spelled = [word for word in words(tool.outcome.name) if stem(word) in best]
    return f'"{said}" suggests {" ".join(spelled)}'
