"""Lets a command take a dataclass of options as one parameter, which Typer cannot by itself."""

from collections.abc import Callable
from dataclasses import is_dataclass
from inspect import Parameter, Signature, signature
from typing import Any


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    declared = signature(command).parameters
    groups: dict[str, Any] = {
        name: it.annotation for name, it in declared.items() if is_dataclass(it.annotation)
    }
    members = {name: signature(group).parameters for name, group in groups.items()}
    flat = [it for name, it in declared.items() if name not in groups]
    flat += (it for parameters in members.values() for it in parameters.values())

    def call(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(**{key: values.pop(key) for key in members[name]})
        command(**values)

    call.__doc__ = command.__doc__
    call.__annotations__ = {it.name: it.annotation for it in flat}
    keywords = [it.replace(kind=Parameter.KEYWORD_ONLY) for it in flat]
    call.__signature__ = Signature(keywords)  # type: ignore[attr-defined]
    return call
