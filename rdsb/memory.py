"""How much of the machine's memory this process may use."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

MEMBERSHIP = Path("/proc/self/cgroup")
CGROUPS = Path("/sys/fs/cgroup")


def host_limits() -> Iterator[tuple[int, str]]:
    """Each limit in bytes, with the words that come before it in a message."""
    import psutil

    yield psutil.virtual_memory().total, "this machine has"
    for file in _cgroup_files():
        with suppress(OSError, ValueError):  # Without a limit it is absent, or reads "max".
            yield int(file.read_text()), "this job or container is limited to"


def _cgroup_files() -> Iterator[Path]:
    """A group is bound by those above it. In a container only the topmost may be visible."""
    with suppress(OSError, ValueError):
        for line in MEMBERSHIP.read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            group = PurePosixPath(name.lstrip("/"))
            for level in (group, *group.parents):
                if not controllers:  # Version 2.
                    yield CGROUPS / level / "memory.max"
                elif "memory" in controllers.split(","):
                    yield CGROUPS / controllers / level / "memory.limit_in_bytes"
