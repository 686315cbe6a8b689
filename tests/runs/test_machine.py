"""The limits of memory, on mock-ups of the system's files and of a device, and the cache."""

import os
from types import SimpleNamespace

import jax
import pytest
from jax._src.compilation_cache import compress_executable

from rdsb import memory, runtime
from rdsb.cache import tidy_compiled
from rdsb.errors import InputError

LIMIT = 2**29

COMPILES = """
import warnings
import jax
from rdsb import runtime

warnings.simplefilter("error")
runtime.configure()
jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
jax.jit(lambda x: x + 1)(1.0)
"""


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/job/step", {"job/memory.max": LIMIT, "job/step/memory.max": "max"}),
        ("0::/", {"memory.max": LIMIT}),
        ("3:cpu,cpuacct:/\n2:memory:/job\n0::/", {"memory/job/memory.limit_in_bytes": LIMIT}),
        ("2:memory:/unseen/container", {"memory/memory.limit_in_bytes": LIMIT}),
    ],
)
def test_a_control_group_limits_the_memory(membership, files, write, tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "MEMBERSHIP", write("membership", membership))
    monkeypatch.setattr(memory, "CGROUPS", tmp_path)
    runtime.require_memory(LIMIT + 1, "this", "ask for less")
    for name, value in files.items():
        write(name, f"{value}\n")
    runtime.require_memory(LIMIT, "this", "ask for less")
    with pytest.raises(InputError, match=r"container is limited to 0\.5 GiB: ask for less"):
        runtime.require_memory(LIMIT + 1, "this", "ask for less")


def test_an_accelerator_limits_what_lies_on_it(monkeypatch):
    device = SimpleNamespace(memory_stats=lambda: {"bytes_limit": LIMIT})
    monkeypatch.setattr(runtime, "platform", lambda: "gpu")
    monkeypatch.setattr(jax, "local_devices", lambda backend: [device])
    with pytest.raises(InputError, match=r"gpu offers 0\.5 GiB"):
        runtime.require_memory(LIMIT + 1, "this", "ask for less")
    for devices in (0, 2):
        runtime.require_memory(LIMIT + 1, "this", "ask for less", devices=devices)


def test_a_torn_program_is_compiled_and_kept_again(python, tmp_path):
    assert python(COMPILES, RDSB_CACHE_DIR=str(tmp_path)).wait() == 0
    tidy_compiled(tmp_path / "compiled")
    [entry] = tmp_path.glob("compiled/*-cache")
    torn = entry.read_bytes()[:100]
    entry.write_bytes(torn)
    assert python(COMPILES, RDSB_CACHE_DIR=str(tmp_path)).wait() == 0
    tidy_compiled(tmp_path / "compiled")
    assert len(entry.read_bytes()) > len(torn)


def test_the_least_recently_used_programs_make_room(write, tmp_path):
    program = compress_executable(b"a program")
    for name, used_and_written in {"a": (9, 1), "b": (2, 2), "c": (3, 3)}.items():
        os.utime(write(f"{name}-cache", program), used_and_written)
    tidy_compiled(tmp_path, 3 * len(program))
    tidy_compiled(tmp_path, 2 * len(program))
    assert sorted(path.name for path in tmp_path.glob("*-cache")) == ["a-cache", "c-cache"]
