"""Failures that a user can act on end in a message and an exit code, not a traceback."""

import io
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from rdsb.errors import InputError, RdsbError

INTERRUPTED = 130
_WRONG_PATH = (
    FileNotFoundError,
    FileExistsError,
    IsADirectoryError,
    NotADirectoryError,
    PermissionError,
)


class ReportingGroup(click.Group):
    """A group of commands whose expected failures are reported in words."""

    def main(self, *args: Any, **kwargs: Any) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):  # Its encoding may lack → or a user's letters.
            sys.stdout.reconfigure(errors="backslashreplace")
        return super().main(*args, **kwargs)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except RdsbError as error:
            message, code = f"Error: {error}", error.exit_code
        except BrokenPipeError:
            raise  # click ends quietly when a reader such as `head` has had enough.
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            message = f"Error: {place}{error.strerror or error}"
            code = (InputError if isinstance(error, _WRONG_PATH) else RdsbError).exit_code
        except MemoryError:
            message, code = "Error: out of memory. Ask for less, or free some.", RdsbError.exit_code
        except KeyboardInterrupt:
            resumes = ctx.invoked_subcommand in ("run", "reproduce")
            message = "\nInterrupted." + (" The same command resumes." if resumes else "")
            code = INTERRUPTED
        click.echo(message, err=True)
        ctx.exit(code)


@contextmanager
def unwinding_when_terminated() -> Iterator[None]:
    """Let `kill` and a scheduler's time limit remove a half-written file, as Ctrl-C does."""
    if threading.current_thread() is not threading.main_thread():  # Only it may handle signals.
        yield
        return
    before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
