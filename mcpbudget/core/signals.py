"""The signals that would end us, caught so that children and temporary files go first."""

import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from types import FrameType

_HARMLESS = "SIGCHLD SIGCONT SIGINFO SIGTSTP SIGTTIN SIGTTOU SIGURG SIGWINCH".split()
# After a real crash, a handler that returns would only run into the same crash again.
_UNCATCHABLE = "SIGKILL SIGSTOP SIGBUS SIGFPE SIGILL SIGSEGV".split()


def numbers_of(*names: str) -> set[int]:
    """The numbers of those signals that this system has."""
    return {getattr(signal, name) for name in names if hasattr(signal, name)}


@contextmanager
def catching(handler: Callable[[int, FrameType | None], None]) -> Iterator[None]:
    """Inside, the handler gets every signal that would end us. An ignored one stays ignored."""
    left_alone = numbers_of(*_HARMLESS, *_UNCATCHABLE)
    if sys.platform != "linux":
        left_alone |= numbers_of("SIGIO")  # it is harmless elsewhere
    with ExitStack() as undo:
        for number in signal.valid_signals() - left_alone:
            if signal.getsignal(number) not in (signal.SIG_IGN, None):
                earlier_handler = signal.signal(number, handler)
                undo.callback(signal.signal, number, earlier_handler)
        yield


@contextmanager
def unwinding() -> Iterator[None]:
    """Inside, a signal runs all clean-up as Ctrl-C does. It then has its usual effect."""
    received: list[int] = []

    def interrupt(number: int, _: FrameType | None) -> None:
        received.append(number)
        raise KeyboardInterrupt

    try:
        with catching(interrupt):
            yield
    finally:
        if received:
            signal.raise_signal(received[0])
