"""Finds the secrets in a command line, so that the rest of it can be shown."""

import re
from collections.abc import Callable, Iterator, Sequence

from mcpbudget.core.secrets import (
    MASK,
    Span,
    flag_secrets,
    is_secret_name,
    names_a_credential,
    passwords_in,
    possible_secret_spans,
)
from mcpbudget.core.values import grouped

# The position of an argument, and the span of a secret in it.
_Place = tuple[int, Span]
_NameTest = Callable[[str], bool]

_SHELL_WORD = r"""'([^']*)'|"((?:[^"\\]|\\.)*+)"|([^\s;|&]+)"""
_CODE_FLAG = r"-[a-z]*c|/[cC]|-[cC]ommand"
_DEEPEST_COMMAND = 3

# Each of these matches at the start of an argument, and its last group is the password.
_PASSWORD_FORMS = (
    # -pSECRET, but not a port, or a long flag with one dash
    r"-p(?![\d:]+$|(?:ort|ath|ass|assword|rofile|roject|roxy|rint|lugin|refix|rotocol|rovider)\b)"
    r"(.+)",
    # user:password@host, but not npm:package@1.0 or image:tag@sha256:...
    r"(?:--?[\w-]+=|\w+=)?(?!(?:npm|jsr|pypi|git|github|gitlab|file|mailto|jdbc):)"
    r"[\w.-]+:(?!//)(\S+)@(?!sha256:)",
    # Oracle's user/password@host
    r"(?:--?[\w-]+=|\w+=)?jdbc:oracle:\w+:\w+/(\S+)@",
)
# A flag, and the form of its value. The last group is the password.
_LOGIN = (r"-[uU]|--(?:proxy-)?user|--login", r"(?!\d+:\d+$)[^:\s]*:(?!//)(.+)")
# Programs that take their password after a flag which means something else elsewhere.
_PASSWORD_FLAG_OF = {"sshpass": "-p", "mongo": "-p", "mongosh": "-p", "redis-cli": "-a"}
_CONTAINER_PROGRAMS = {"docker", "podman", "nerdctl", "finch", "container"}
_HEADER = (r"-H|--headers?", r"([\w-]+)\s*[:=]\s*(?:(?:Bearer|Basic|Token) +)?(.+)")
_ASSIGNMENT = r"(\w+)=(.+)"
_CONNECTION_PASSWORD = r"(?i);\s*(?:password|pwd)\s*=\s*([^;]+)|^(?:password|pwd)=([^;]+);"


def masked_arguments(args: Sequence[str]) -> list[str]:
    """A command line or URL with its possible secrets masked, and the rest left readable."""
    spans = grouped(_possible_secrets(args))
    return [_masked(arg, spans.get(index, [])) for index, arg in enumerate(args)]


def secrets_in_arguments(args: Sequence[str]) -> list[str]:
    """All that `masked_arguments` hides."""
    return [args[index][start:end] for index, (start, end) in _possible_secrets(args)]


def passwords_in_arguments(args: Sequence[str]) -> list[str]:
    """Only what its place or its name shows to be a credential."""
    places = _places(args, names_a_credential, names_a_credential)
    passwords = [args[index][start:end] for index, (start, end) in places]
    return passwords + [password for arg in args for password in passwords_in(arg)]


def _possible_secrets(args: Sequence[str]) -> Iterator[_Place]:
    # Every header and variable counts, as it does in a server's `headers` and `env`.
    yield from _places(args, is_secret_name, lambda _name: True)
    for index, arg in enumerate(args):
        for span in possible_secret_spans(arg):
            yield index, span


def _places(
    args: Sequence[str], is_secret_flag: _NameTest, is_secret_setting: _NameTest, depth: int = 1
) -> Iterator[_Place]:
    yield from _passwords(args)
    for index, value in flag_secrets(args, is_secret_flag):
        yield index, (0, len(value))
    for index, arg in enumerate(args):
        flag = re.match(r"(--?[\w-]+)=", arg)
        if flag and is_secret_flag(flag[1]):
            yield index, (flag.end(), len(arg))
    for index, match in _settings(args):
        if is_secret_setting(match[1]):
            yield index, match.span(2)

    # An argument may be a command line itself, as after `sh -c`.
    for index, arg in enumerate(args):
        if depth == _DEEPEST_COMMAND or " " not in arg:
            continue
        matches = list(re.finditer(_SHELL_WORD, arg))
        words = [match[match.lastindex or 0] for match in matches]
        for number, (start, end) in _places(words, is_secret_flag, is_secret_setting, depth + 1):
            match = matches[number]
            offset = match.start(match.lastindex or 0)
            yield index, (offset + start, offset + end)


def _passwords(args: Sequence[str]) -> Iterator[_Place]:
    flags = [_LOGIN]
    flags += [
        (_PASSWORD_FLAG_OF[program], r"(.+)")
        for program in _programs(args) & _PASSWORD_FLAG_OF.keys()
    ]
    for flag, form in flags:
        for index, match in _flag_values(args, flag, form):
            yield index, match.span(1)

    for index, arg in enumerate(args):
        if index > 0 and re.fullmatch(_CODE_FLAG, args[index - 1]) and " " in arg:
            continue  # Code is read word by word, so that no command is taken for a password.
        for form in _PASSWORD_FORMS:
            password = re.match(form, arg, re.DOTALL)
            if password:
                yield index, password.span(1)
        for match in re.finditer(_CONNECTION_PASSWORD, arg):
            yield index, match.span(match.lastindex or 0)


def _settings(args: Sequence[str]) -> Iterator[tuple[int, re.Match[str]]]:
    """The headers and variables that flags set. The groups are the name and the value."""
    yield from _flag_values(args, *_HEADER)
    yield from _flag_values(args, "--env", _ASSIGNMENT)
    if _programs(args) & _CONTAINER_PROGRAMS:  # Elsewhere, -e is often followed by code.
        yield from _flag_values(args, "-e", _ASSIGNMENT)


def _programs(args: Sequence[str]) -> set[str]:
    return {re.split(r"[/\\]", arg)[-1].removesuffix(".exe") for arg in args}


def _flag_values(args: Sequence[str], flag: str, form: str) -> Iterator[tuple[int, re.Match[str]]]:
    """The values of this form in `-f VALUE`, `-fVALUE`, `--flag VALUE` and `--flag=VALUE`."""
    flag_pattern = re.compile(flag)
    value_pattern = re.compile(form, re.DOTALL)
    for index, arg in enumerate(args):
        name, equals, _ = arg.partition("=")
        start = None
        if index > 0 and flag_pattern.fullmatch(args[index - 1]) and not arg.startswith("--"):
            start = 0
        elif equals and flag_pattern.fullmatch(name):
            start = len(name) + 1
        elif flag_pattern.fullmatch(arg[:2]):
            start = 2
        if start is None:
            continue
        value = value_pattern.match(arg, start)
        if value:
            yield index, value


def _masked(text: str, spans: list[Span]) -> str:
    pieces: list[str] = []
    position = 0
    for start, end in sorted(spans):
        if start == end or _runs_a_command(text[start:end]):
            continue
        if start > position or not pieces:
            pieces += [text[position:start], MASK]
        position = max(position, end)
    return "".join([*pieces, text[position:]])


def _runs_a_command(value: str) -> bool:
    """`TOKEN=$(program)` is code, which a person has to see before agreeing to it."""
    return value.lstrip("\"'").startswith(("$(", "`"))
