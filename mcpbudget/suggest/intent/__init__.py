"""What a task asks for, what it rules out, and what it only speaks of."""

import unicodedata
from functools import lru_cache

from mcpbudget.suggest.intent import english, japanese
from mcpbudget.suggest.intent.model import Intent


@lru_cache(maxsize=8)
def intent_of(task: str) -> Intent:
    text = unicodedata.normalize("NFKC", task).lower().replace("\u2019", "'")
    intent = Intent()
    english.read(text, intent)
    japanese.read(text, intent)
    return intent
