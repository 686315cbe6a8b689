import pytest

from rdsb import load_spec
from rdsb.spec.identity import differences, fingerprint

REWRITTEN = """\
title = "Another title"  # and a comment
seed = 0
marginals.data = { order = 2, part = "positive", degree = 4, kind = "spherical_harmonic" }
marginals.prior.kind = "uniform"
manifold = { dim = 2, kind = "sphere" }
time.horizon = 1
"""


def test_spelling_place_and_title_do_not_count(base, write):
    other = load_spec(write("elsewhere/other.toml", REWRITTEN))
    assert fingerprint(other, {}) == fingerprint(load_spec(base), {})


@pytest.mark.parametrize(
    "setting", ["seed=1", "time.horizon=1.0000001", "ipf.method=exact", "marginals.data.order=3"]
)
def test_values_count(base, setting):
    assert fingerprint(load_spec(base, [setting]), {}) != fingerprint(load_spec(base), {})


def test_a_file_counts_by_its_content_alone(base):
    def of(keys, digest):
        spec = load_spec(base, [f'marginals.data={{kind="file", {keys}}}'])
        return fingerprint(spec, {"data": digest})

    one, other = "1" * 64, "2" * 64
    local = of('path="a.csv"', one)
    assert local == of('path="b/c.csv"', one)
    assert local == of(f'url="https://example.org/a.csv", sha256="{one}"', one)
    assert local != of('path="a.csv"', other)
    assert of('path="a", where={m={min=1}}', one) == of('path="a", where={m={min=1.0}}', one)


def test_differences_name_each_dotted_key():
    a = {"same": 1, "t": {"x": [1, 2], "gone": {"y": 0}}, "parts": [{"w": 1}], "v": 0.3}
    b = {"same": 1.0, "t": {"x": [1, 3]}, "parts": [{"w": 2}, {"w": 4}], "v": {"kind": "linear"}}
    assert differences(a, b) == [
        ("t.x", [1, 2], [1, 3]),
        ("t.gone.y", 0, None),
        ("parts.0.w", 1, 2),
        ("parts.1.w", None, 4),
        ("v", 0.3, {"kind": "linear"}),
    ]
