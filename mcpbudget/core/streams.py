"""Standard streams that are closed or broken. `status --prompt` uses this, so it stays light."""

import os
import sys
from contextlib import suppress


def replace_closed() -> None:
    """A closed stream becomes the null device, so no file that we open can take its number."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            descriptor = os.open(os.devnull, os.O_RDWR)
            setattr(sys, name, os.fdopen(descriptor, mode, encoding="utf-8", closefd=False))


def drop_unwritable() -> None:
    """Python would try such output again as it exits, complain, and change the exit status."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            with suppress(OSError), open(os.devnull, "wb") as null:
                os.dup2(null.fileno(), stream.fileno())
