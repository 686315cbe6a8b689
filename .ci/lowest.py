"""Print each direct dependency at the lowest version that pyproject.toml allows."""

import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))
for requirement in project["project"]["dependencies"]:
    name, lowest = requirement.split(">=")  # Fails for a dependency that has no lower bound.
    print(f"{name}=={lowest.split(',')[0]}")
