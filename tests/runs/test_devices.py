"""One run over several devices and processes. Sums in another order differ in the last bits."""

import socket

import numpy as np

from rdsb.runs.run import load_run

TRAINS = """
import sys
from rdsb import runtime
from rdsb.runs import drawing
from rdsb.runs.training import train

spec, out, *joining = sys.argv[1:]
drawing.draw_run = lambda *arguments: []
if joining:
    runtime.configure("cpu", coordinator=joining[0], processes=2, process_id=int(joining[1]))
train(spec, out, device="cpu", devices=2, progress=False)
"""


def test_two_devices_and_two_processes_train_what_one_does(spec, finished, tmp_path, python):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        coordinator = f"127.0.0.1:{probe.getsockname()[1]}"
    alone = python(TRAINS, spec, tmp_path / "devices", JAX_NUM_CPU_DEVICES="2")
    joined = [python(TRAINS, spec, tmp_path / "processes", coordinator, rank) for rank in (0, 1)]
    assert [process.wait(600) for process in (alone, *joined)] == [0, 0, 0]
    expected = finished.read_weights().arrays
    for name in ("devices", "processes"):
        run = load_run(tmp_path / name)
        assert run.folder.is_finished
        for key, array in run.read_weights().arrays.items():
            np.testing.assert_allclose(array, expected[key], atol=1e-3)
