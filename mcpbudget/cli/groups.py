"""Lets a command take a dataclass of options as one parameter, which Typer cannot by itself."""

from collections.abc import Callable
from dataclasses import is_dataclass
from inspect import Parameter, Signature, signature
from typing import Any


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """The command, with each dataclass parameter replaced by that dataclass's fields."""
    own_parameters = []
    group_parameters: list[Parameter] = []
    groups: dict[str, Any] = {}
    for name, parameter in signature(command).parameters.items():
        group: Any = parameter.annotation
        if is_dataclass(parameter.annotation):
            groups[name] = group
            group_parameters += signature(group).parameters.values()
        else:
            own_parameters.append(parameter)

    def call(**values: Any) -> None:
        for name, group in groups.items():
            members = {}
            for member in signature(group).parameters:
                members[member] = values.pop(member)
            values[name] = group(**members)
        command(**values)

    keywords = []
    call.__annotations__ = {}
    for parameter in own_parameters + group_parameters:
        keywords.append(parameter.replace(kind=Parameter.KEYWORD_ONLY))
        call.__annotations__[parameter.name] = parameter.annotation
    call.__doc__ = command.__doc__
    call.__signature__ = Signature(keywords)  # type: ignore[attr-defined]
    return call
