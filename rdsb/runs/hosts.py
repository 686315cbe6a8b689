"""Keeping the processes of one run in step while only the first of them writes."""

import sys
from collections.abc import Callable

from rdsb import runtime
from rdsb.errors import InputError, RdsbError


def on_primary(work: Callable[[], object]) -> None:
    """Do `work` in the primary process. The others wait for it, and stop if it fails."""
    together(work if runtime.is_primary() else lambda: None)


def together(work: Callable[[], object]) -> None:
    """Do `work` in every process, and go on only once it has succeeded in all."""
    try:
        work()
    except Exception as error:
        _worst_exit_code(error.exit_code if isinstance(error, RdsbError) else 1)
        raise
    if code := _worst_exit_code(0):
        failure = InputError if code == InputError.exit_code else RdsbError
        raise failure("Another process of this run has stopped: its output gives the cause.")


def _worst_exit_code(own: int) -> int:
    # Joining other processes takes JAX: where it is not loaded, this one is alone.
    jax = sys.modules.get("jax")
    if jax is None or not jax.distributed.is_initialized():
        return own
    import numpy as np
    from jax.experimental.multihost_utils import process_allgather

    return int(process_allgather(np.int32(own)).max())
