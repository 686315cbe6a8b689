"""A tree of arrays as a safetensors file, keyed by tree path, with notes and a checksum."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from rdsb.errors import InputError
from rdsb.runs.atomic import plain, write_bytes
from rdsb.runs.damage import RESTORE, reading
from rdsb.runs.migration import FORMAT, require_known_format

# safetensors orders its metadata at random: one entry keeps equal contents equal in bytes.
_HEADER = "rdsb"


@dataclass(frozen=True)
class Tensors:
    """The verified contents of a file."""

    path: Path
    arrays: dict[str, np.ndarray]
    notes: dict[str, Any]

    def like(self, template: Any) -> Any:
        """The arrays in the structure of `template`, with which they must agree exactly."""
        import equinox as eqx
        import jax

        template, rest = eqx.partition(template, eqx.is_array)
        leaves = _by_tree_path(template)
        wanted, found = _layout(leaves), _layout(self.arrays)
        if wanted != found:
            name = min(key for key, _ in wanted.items() ^ found.items())
            raise InputError(
                f"{self.path} does not fit this run's model: {name} is "
                f"{found.get(name, 'absent')} in the file and {wanted.get(name, 'absent')} in the "
                "model. Use the versions of rdsb and its plug-ins that wrote it (see "
                "manifest.json), or train again into a new folder."
            )
        restored = [
            self.arrays[name] if isinstance(leaf, np.ndarray) else jax.device_put(self.arrays[name])
            for name, leaf in leaves.items()
        ]
        return eqx.combine(jax.tree.unflatten(jax.tree.structure(template), restored), rest)


def save_tensors(path: Path, tree: Any, notes: dict[str, Any]) -> None:
    # safetensors writes an array's buffer as it lies, whatever its strides.
    arrays = {name: np.asarray(leaf, order="C") for name, leaf in _by_tree_path(tree).items()}
    notes = plain(notes)
    header = {"format": FORMAT, "sha256": _checksum(arrays, notes), "notes": notes}
    write_bytes(path, safetensors.numpy.save(arrays, {_HEADER: json.dumps(header)}))


def load_tensors(path: Path, fix: str = RESTORE) -> Tensors:
    with reading(path, fix):
        try:
            with safetensors.safe_open(path, framework="numpy") as file:
                header = json.loads(file.metadata()[_HEADER])
                require_known_format(path, header["format"])
                arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        except safetensors.SafetensorError as error:
            raise ValueError(error) from error
        if _checksum(arrays, header["notes"]) != header["sha256"]:
            raise ValueError("its checksum does not match")
        return Tensors(path, arrays, header["notes"])


def _by_tree_path(tree: Any) -> dict[str, Any]:
    """The arrays alone: a user's network may also hold functions, which its factory rebuilds."""
    import equinox as eqx
    import jax

    leaves = jax.tree.leaves_with_path(eqx.filter(tree, eqx.is_array))
    return {jax.tree_util.keystr(path): leaf for path, leaf in leaves}


def _layout(arrays: dict[str, Any]) -> dict[str, str]:
    return {name: f"{array.dtype}{list(array.shape)}" for name, array in arrays.items()}


def _checksum(arrays: dict[str, np.ndarray], notes: dict[str, Any]) -> str:
    digest = hashlib.sha256(json.dumps([_layout(arrays), notes], sort_keys=True).encode())
    for name in sorted(arrays):
        digest.update(arrays[name].tobytes())
    return digest.hexdigest()
