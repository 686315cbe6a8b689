"""Samples and log densities written to users' files, in memory that does not grow with them."""

from __future__ import annotations

import shutil
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from rdsb.errors import InputError
from rdsb.runs.atomic import replacing
from rdsb.runs.folder import RunFolder
from rdsb.runs.inputs import is_input, local_files
from rdsb.runs.run import Run, count_paths
from rdsb.sde.origin import Origin, choose_origin
from rdsb.spec.marginals import SIDES

if TYPE_CHECKING:
    from rdsb.marginals.files.convention import Convention
    from rdsb.marginals.files.points import PointTable
    from rdsb.sde.process import SolverName

# Few enough that no CSV file which would fit is refused.
_CSV_BYTES_PER_NUMBER = 6


def write_samples(
    run: Run | str | Path,
    out: str | Path,
    count: int | None = None,
    origin: Origin | None = None,
    steps: int | None = None,
    frames: int | None = None,
    seed: int = 0,
    solver: SolverName | None = None,
    start: str | Path | None = None,
) -> Path:
    """Write paths to an .npz file, or the points at which they arrive to a .csv file.

    They are `count` paths from draws of `origin`, or one from each row of the file `start`.
    """
    origin = choose_origin(origin, start is not None)
    run, out = _as_run(run), Path(out)
    _require_output(out, (".npz", ".csv"), run, start)
    as_table = out.suffix.lower() == ".csv"
    if as_table and frames not in (None, 2):
        raise InputError(
            f"{out} can hold only the points that arrive. For {frames} frames, write an .npz file."
        )
    if frames is None:
        frames = 2 if as_table else run.default_frames(steps)
    table = None if start is None else _read_points(run, start, origin)
    points = None if table is None else table.points
    count = count_paths(count, points)
    times, chunks = run.bridge.stream(
        count, origin=origin, start=points, steps=steps, frames=frames, seed=seed, solver=solver
    )
    manifold, dtype = run.experiment.manifold, run.bridge.dtype
    if as_table:
        _require_disk(out, count, manifold.dim * _CSV_BYTES_PER_NUMBER)
        _write_arrivals(run, out, chunks, origin, table)
    else:
        _require_disk(out, count, frames * manifold.size * dtype.itemsize)
        _write_paths(out, times, chunks, (count, frames, manifold.size), dtype)
    return out


def write_log_density(
    run: Run | str | Path,
    points_file: str | Path,
    out: str | Path,
    tolerance: float | None = None,
) -> Path:
    """Write the rows of `points_file`, in order, with a column `log_density`."""
    from rdsb.marginals.files.writing import write_table

    run, out = _as_run(run), Path(out)
    _require_output(out, (".csv",), run, points_file)
    table = _read_points(run, points_file, "data")
    with replacing(out) as scratch:
        write_table(scratch, table, extra={"log_density": run.log_density(table.points, tolerance)})
    return out


def _as_run(run: Run | str | Path) -> Run:
    return run if isinstance(run, Run) else Run(run)


def _require_output(
    out: Path, suffixes: tuple[str, ...], run: Run, points_file: str | Path | None
) -> None:
    if out.suffix.lower() not in suffixes or out.is_dir():
        raise InputError(f"--out {out}: name a file that ends in {' or '.join(suffixes)}.")
    files = [*local_files(run.spec).values(), *([Path(points_file)] if points_file else [])]
    if is_input(out, files, run.manifest.digests.values()):
        raise InputError(f"--out {out} would overwrite an input file. Choose another name.")
    for folder in map(RunFolder, out.resolve().parents[:2]):
        if folder.owns(out) and folder.is_run:
            raise InputError(
                f"--out {out} is among the files of the run {folder.path}. Choose another name."
            )


def _require_disk(out: Path, count: int, bytes_each: int) -> None:
    folder = next(parent for parent in out.resolve().parents if parent.exists())
    free = shutil.disk_usage(folder).free
    if count * bytes_each > free:
        raise InputError(
            f"{count:,} samples need {count * bytes_each / 2**30:,.1f} GiB, and {folder} has "
            f"{free / 2**30:,.1f} GiB free. Ask for fewer samples or frames, or write elsewhere."
        )


def _convention(run: Run, side: str) -> Convention:
    """The columns and units of that side's file, or else of the other side's."""
    from rdsb.compiler.datasets import default_convention

    if not run.datasets:
        return default_convention(run.spec.manifold)
    return (run.datasets.get(side) or next(iter(run.datasets.values()))).convention


def _read_points(run: Run, path: str | Path, side: str) -> PointTable:
    from rdsb.compiler.datasets import read_points

    return read_points(run.spec, Path(path), side, _convention(run, side))


def _write_arrivals(
    run: Run, out: Path, chunks: Iterable[np.ndarray], origin: Origin, table: PointTable | None
) -> None:
    from rdsb.marginals.files.writing import write_points, write_table

    side, frame = ("data", 0) if origin == "prior" else ("prior", -1)
    arrived = (chunk[:, frame] for chunk in chunks)
    with replacing(out) as scratch:
        if table is None:
            write_points(scratch, arrived, _convention(run, side))
        else:
            own = [name for end in SIDES for name in _convention(run, end).names]
            write_table(scratch, table, points=np.concatenate(list(arrived)), reserved=own)


def _write_paths(
    out: Path,
    times: np.ndarray,
    chunks: Iterable[np.ndarray],
    shape: tuple[int, ...],
    dtype: np.dtype,
) -> None:
    """What np.savez would write, a chunk at a time."""
    header = {"descr": dtype.str, "fortran_order": False, "shape": shape}
    with replacing(out) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        with archive.open("times.npy", "w") as member:
            np.lib.format.write_array(member, times)
        with archive.open("paths.npy", "w", force_zip64=True) as member:
            np.lib.format.write_array_header_1_0(member, header)
            for chunk in chunks:
                member.write(chunk.astype(dtype, copy=False).tobytes())
