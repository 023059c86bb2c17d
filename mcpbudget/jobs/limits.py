"""The budget in force."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from mcpbudget.project import Project
from mcpbudget.rules.finding import Budget

if TYPE_CHECKING:
    from mcpbudget.profiles.load import Profile
    from mcpbudget.profiles.store import Switch


@dataclass(frozen=True)
class Limits:
    """What the flags ask for. They beat the profile, which beats the config."""

    budget: int | None = None
    max_tokens: int | None = None
    strict: bool = False

    def budget_for(self, project: Project, profile: "Profile | Switch | None" = None) -> Budget:
        tools = project.config.budget
        tokens = project.config.max_tokens
        for source in (profile, self):
            if source and source.budget is not None:
                tools = source.budget
            if source and source.max_tokens is not None:
                tokens = source.max_tokens
        return Budget(tools=tools, tokens=tokens)
