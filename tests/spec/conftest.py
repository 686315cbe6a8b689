import pytest

from rdsb import InputError, load_sweep

HARMONIC = """\
[manifold]
kind = "sphere"
dim = 2

[marginals.data]
kind = "spherical_harmonic"
degree = 4
order = 2
"""


@pytest.fixture
def base(write):
    """The path of a minimal valid spec."""
    return write("base.toml", HARMONIC)


@pytest.fixture
def refusal():
    """The message with which a spec is refused."""

    def refusal(path, *overrides):
        with pytest.raises(InputError) as caught:
            load_sweep(path, overrides)
        return str(caught.value)

    return refusal
