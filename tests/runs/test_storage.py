import errno
import json
import os
import stat

import numpy as np
import pytest
import safetensors.numpy

from rdsb.errors import InputError, RdsbError
from rdsb.runs.atomic import replacing, write_json
from rdsb.runs.tensors import load_tensors, save_tensors

TREE = {
    "left": np.arange(6, dtype=np.float32).reshape(2, 3).T,
    "right": [np.ones((3, 2), np.float32), np.array(7, np.int32)],
}

WRITES_SLOWLY = """
import sys, time
from pathlib import Path
from rdsb.cli.failures import unwinding_when_terminated
from rdsb.runs.atomic import replacing

with unwinding_when_terminated(), replacing(Path(sys.argv[1])) as scratch:
    scratch.write_text("half")
    print(scratch, flush=True)
    time.sleep(600)
"""


@pytest.fixture
def saved(tmp_path):
    save_tensors(tmp_path / "tree.safetensors", TREE, {"step": 3})
    return tmp_path / "tree.safetensors"


def test_arrays_come_back_whatever_their_strides(saved):
    tensors = load_tensors(saved)
    restored = tensors.like(TREE)
    np.testing.assert_array_equal(restored["left"], TREE["left"])
    assert restored["right"][1].shape == ()
    assert tensors.notes == {"step": 3}


def test_arrays_are_matched_by_name_and_not_by_order(saved):
    with pytest.raises(InputError, match="does not fit"):
        load_tensors(saved).like({"first": TREE["left"], "right": TREE["right"]})


def test_no_changed_byte_or_truncation_changes_what_is_read(saved):
    whole = saved.read_bytes()
    for position in range(len(whole)):
        flipped = bytearray(whole)
        flipped[position] ^= 0x10
        for content in (flipped, whole[:position]):
            saved.write_bytes(content)
            with pytest.raises(InputError, match=r"tree\.safetensors"):
                load_tensors(saved)


def test_a_newer_format_asks_for_an_upgrade(saved):
    safetensors.numpy.save_file({}, saved, {"rdsb": json.dumps({"format": 99})})
    with pytest.raises(InputError, match=r"format 99.*Upgrade"):
        load_tensors(saved)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_full_disk_leaves_the_old_file_and_nothing_else(tmp_path):
    (path := tmp_path / "kept").write_text("old")
    with pytest.raises(RdsbError, match="No space") as failure, replacing(path) as scratch:
        scratch.symlink_to("/dev/full")
        scratch.write_text("new")
    assert failure.value.exit_code == 1
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_json_is_strict(tmp_path):
    write_json(tmp_path / "a.json", {"x": [np.float32("nan"), np.inf], "ok": np.bool_(True)})
    assert json.loads((tmp_path / "a.json").read_text()) == {"x": [None, None], "ok": True}


def test_what_a_killed_writer_left_goes_and_what_a_live_one_writes_stays(tmp_path, python):
    killed, live = (python(WRITES_SLOWLY, tmp_path / name) for name in ("a.npz", "b.npz"))
    left, in_use = (writer.stdout.readline().strip() for writer in (killed, live))
    killed.kill()
    killed.wait()
    assert os.path.exists(left)
    write_json(tmp_path / "other.json", {})
    assert (os.path.exists(left), os.path.exists(in_use)) == (False, True)
    live.terminate()
    assert live.wait() == 143
    assert os.listdir(tmp_path) == ["other.json"]


def test_partial_files_of_the_first_release_go_once_their_process_has(tmp_path, write):
    kept = [f".partial-{os.getpid()}-a.npz", ".partial-notes.txt"]
    for name in [*kept, ".partial-999999999-a.npz"]:
        os.utime(write(name, "half"), (0, 0))
    write_json(tmp_path / "other.json", {})
    assert sorted(os.listdir(tmp_path)) == [*kept, "other.json"]


@pytest.mark.parametrize("code", [errno.EINVAL, errno.ENOTSUP, errno.EIO])
def test_a_folder_that_cannot_be_flushed_is_no_fault_unless_the_disk_fails(
    tmp_path, monkeypatch, code
):
    def fsync(descriptor):
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            raise OSError(code, os.strerror(code))

    monkeypatch.setattr(os, "fsync", fsync)
    if code == errno.EIO:
        with pytest.raises(RdsbError, match="cannot write"):
            write_json(tmp_path / "a.json", 1)
    else:
        write_json(tmp_path / "a.json", 1)
        assert (tmp_path / "a.json").read_text() == "1\n"
