import json
import os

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
