"""Fixtures that read a file as a spec would."""

from pathlib import Path

import numpy as np
import pytest

from rdsb.compiler.datasets import load_datasets
from rdsb.spec.load import parse_spec


def manifold_table(name):
    """A `[manifold]` from a short name such as "torus 2" or "so3 x euclidean 3"."""
    if " x " in name:
        return {"kind": "product", "factors": [manifold_table(part) for part in name.split(" x ")]}
    kind, *dim = name.split()
    return {"kind": kind, "dim": int(dim[0])} if dim else {"kind": kind}


@pytest.fixture
def save(tmp_path):
    """Put text, bytes, an array or a dict of arrays in a file; a path is passed through."""

    def save(content, name="points"):
        if isinstance(content, Path):
            return content
        with open(tmp_path / name, "wb") as stream:
            if isinstance(content, np.ndarray):
                np.save(stream, content)
            elif isinstance(content, dict):
                np.savez(stream, **content)
            else:
                stream.write(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


@pytest.fixture
def spec_for(save):
    def spec_for(content, manifold="sphere 2", seed=0, **keys):
        data = {"kind": "file", "path": str(save(content)), **keys}
        table = {"seed": seed, "manifold": manifold_table(manifold), "marginals": {"data": data}}
        return parse_spec(table)

    return spec_for


@pytest.fixture
def load(spec_for):
    return lambda *arguments, **keys: load_datasets(spec_for(*arguments, **keys))["data"]
