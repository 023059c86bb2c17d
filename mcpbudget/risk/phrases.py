"""The words of a tool's name, and the opening of its description."""

import re

from mcpbudget.core.words import split_humps

_LONGEST_READ = 400


def name_words(name: str) -> list[str]:
    return re.findall(r"[a-z]+", split_humps(name[:_LONGEST_READ]).lower())


def first_sentence(description: str) -> list[str]:
    """Its words, without a label such as "Notion |" or an opening such as "Use this tool to"."""
    text = description[:_LONGEST_READ].strip().lower()
    text = re.sub(r"^[\w -]{1,30}\| *|^\[[^\]]*\] *", "", text)
    text = re.sub(
        r"^(?:use )?(?:this|a|the) (?:tool|function|endpoint) (?:to|for|will|can|that)? ?", "", text
    )
    sentence = re.split(r"[.!:]\s|\n", text, maxsplit=1)[0]
    return re.findall(r"[a-z]+", sentence)


def base_form(verb: str) -> str:
    """`deletes` gives `delete`, and `searches` gives `search`."""
    if verb.endswith("ies"):
        return verb.removesuffix("ies") + "y"
    if verb.endswith(("ches", "shes", "sses", "xes")):
        return verb.removesuffix("es")
    return verb.removesuffix("s")
