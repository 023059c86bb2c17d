"""The actions that a task speaks of, each with the way in which it does."""

from dataclasses import dataclass, field
from typing import Literal

# An action is "mentioned" as a noun, as a past event, in a question, or as someone else's job.
Mood = Literal["asked", "refused", "mentioned"]


@dataclass(frozen=True, kw_only=True)
class Mention:
    action: str  # a key of `words.ACTIONS`
    mood: Mood
    is_past: bool = False
    target: frozenset[str] = frozenset()  # the terms of what it is done to


@dataclass
class Intent:
    mentions: list[Mention] = field(default_factory=list)
    forbids_changes: bool = False  # "without changing anything"
    is_inquiry: bool = False  # every clause asks a question, or asks to find or read something
    unwanted_servers: set[str] = field(default_factory=set)  # terms, as in "without Slack"
    unwanted_things: list[frozenset[str]] = field(default_factory=list)  # "no screenshots"

    def having(self, mood: Mood, actions: set[str] | None = None) -> list[Mention]:
        return [
            mention
            for mention in self.mentions
            if mention.mood == mood and (actions is None or mention.action in actions)
        ]
