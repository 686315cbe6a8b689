"""The machine that the numerics run on: device, threads, precision, cache and memory."""

from __future__ import annotations

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from typing import TypeVar

from rdsb.cache import cache_folder, tidy_compiled
from rdsb.errors import InputError
from rdsb.memory import host_limits

T = TypeVar("T")
F = TypeVar("F", bound=Callable)
DEVICES = ("auto", "cpu", "gpu")


def configure(
    device: str | None = None,
    *,
    coordinator: str | None = None,
    processes: int = 1,
    process_id: int = 0,
) -> str:
    """Choose the device, join the other processes and turn the compilation cache on.

    Call it before any other JAX work. It returns a description of the device in use.
    """
    import jax

    if device not in (None, *DEVICES):
        raise InputError(f"device {device!r} is not known: use one of {', '.join(DEVICES)}")
    if jax.config.values["jax_compilation_cache_dir"] is None:
        tidy_compiled(compiled := cache_folder() / "compiled")
        jax.config.update("jax_compilation_cache_dir", str(compiled))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.05)
    # Each of our threads then runs its own program, where a shared queue would serialise them.
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    if coordinator is not None and not jax.distributed.is_initialized():
        jax.distributed.initialize(
            coordinator, processes, process_id, coordinator_bind_address=coordinator
        )
    if device in ("cpu", "gpu"):
        try:
            jax.config.update("jax_default_device", jax.local_devices(backend=device)[0])
        except RuntimeError:
            raise InputError(
                f"--device {device}: JAX finds no such device here. Install the `cuda` extra on "
                "a machine with an NVIDIA driver, or use --device cpu"
            ) from None
    if on_accelerator():
        return f"gpu ({jax.local_devices(backend=platform())[0].device_kind})"
    return f"cpu ({cores()} cores)"


def hot_jit(function: F) -> F:
    """`eqx.filter_jit` for the long programs, with options that make them a fifth faster on a CPU.

    As XLA_FLAGS they would be lost in a process that had already used JAX, changing the bits.
    """
    import equinox
    import jax

    options: dict[str, int | str] = {"xla_cpu_prefer_vector_width": 512}
    # XLA refuses an option that it does not know, and this one is marked experimental.
    if jax.__version__.startswith("0.10."):
        options["xla_cpu_experimental_ynn_fusion_type"] = "LIBRARY_FUSION_TYPE_INDIVIDUAL_DOT"
    return equinox.filter_jit(function, compiler_options=options)  # type: ignore[call-overload]


def platform() -> str:
    import jax

    chosen = jax.config.values["jax_default_device"]
    return getattr(chosen, "platform", chosen) or jax.default_backend()


def on_accelerator() -> bool:
    return platform() != "cpu"


def is_primary() -> bool:
    """Whether this is the one process, of those that share a run, that writes it."""
    jax = sys.modules.get("jax")  # a process that never imported it has joined no others
    return jax is None or not jax.distributed.is_initialized() or jax.process_index() == 0


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def precision(name: str) -> AbstractContextManager[None]:
    """A context in which JAX's default float type is `name`."""
    import jax

    return jax.enable_x64(name == "float64")


def in_order(tasks: Iterable[Callable[[], T]]) -> Iterator[T]:
    """Run tasks on all cores and yield their results in order, holding only a few at a time.

    Our programs are too small for XLA to spread over cores, so each core gets a program.
    """
    import jax

    double, workers = jax.enable_x64.value, min(cores(), 8)

    def run(task: Callable[[], T]) -> T:
        with jax.enable_x64(double):  # the setting belongs to a thread
            return task()

    pool = ThreadPoolExecutor(workers)
    pending: deque[Future[T]] = deque()
    try:
        for task in tasks:
            pending.append(pool.submit(run, task))
            if len(pending) > 2 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def in_parallel(*tasks: Callable[[], T]) -> list[T]:
    return list(in_order(tasks))


def require_memory(needed: float, what: str, fix: str, *, devices: int = 1) -> None:
    """Refuse, before it starts, a job that needs more bytes than it can have.

    On an accelerator they must also fit in its `devices`: 0 for what stays in NumPy.
    """
    limits = list(host_limits())
    if devices and on_accelerator():
        import jax

        statistics = jax.local_devices(backend=platform())[0].memory_stats() or {}
        if each := statistics.get("bytes_limit"):
            limits.append((devices * each, f"the {platform()} offers"))
    total, holder = min(limits)
    if needed > total:
        raise InputError(
            f"{what} needs about {needed / 2**30:,.1f} GiB of memory and {holder} "
            f"{total / 2**30:,.1f} GiB: {fix}"
        )
