"""The errors that rdsb reports to its users without a traceback."""

FELL_SHORT = 3
"""The exit code of work that is done, and whose verdict has failed."""


class RdsbError(Exception):
    """A failure whose message names the place, the cause and the fix."""

    exit_code = 1


class InputError(RdsbError):
    """A mistake in a spec, a data file or an option."""

    exit_code = 2


class NumericalError(RdsbError):
    """A loss, path or density that is not finite, or a solve that did not converge."""
