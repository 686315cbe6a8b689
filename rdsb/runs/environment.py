"""What a run records of the software and the machine that trained it."""

import json
import platform
import subprocess
from importlib import metadata
from pathlib import Path
from typing import Any

import rdsb

_PACKAGES = ("jax", "jaxlib", "equinox", "diffrax", "optax", "numpy", "scipy")


def describe_environment(device: str, devices: int) -> dict[str, Any]:
    return {
        "device": device,
        "devices": devices,
        "platform": platform.platform(),
        "python": platform.python_version(),
        "packages": {"rdsb": rdsb.__version__}
        | {name: metadata.version(name) for name in _PACKAGES},
        "git_commit": _source_commit(),
    }


def _source_commit() -> str | None:
    """The commit of rdsb itself: of its checkout, or of the git URL it was installed from."""
    checkout = Path(rdsb.__file__).parent.parent
    if (checkout / ".git").exists():
        commit = _git(checkout, "rev-parse", "HEAD")
        changed = _git(checkout, "status", "--porcelain", "--untracked-files=no")
        return f"{commit}-dirty" if commit and changed else commit
    for distribution in metadata.distributions(name="rdsb"):
        source = json.loads(distribution.read_text("direct_url.json") or "{}")
        return source.get("vcs_info", {}).get("commit_id")
    return None


def _git(checkout: Path, *arguments: str) -> str | None:
    command = ["git", "--no-optional-locks", "-C", str(checkout), *arguments]
    try:
        return subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL).strip()
    except (OSError, subprocess.CalledProcessError):
        return None
