import jax
import numpy as np
import pytest

from rdsb.marginals.tables import AliasTable, standard_normal, unit_interval


def chances(table):
    keep = table.keep / 2**32
    return (keep + np.bincount(table.alias, 1 - keep, len(keep))) / len(keep)


@pytest.mark.parametrize("weights", [[3.0], [0.1] * 7, [0, 0, 1], [2, 0, 1, 1], [1, 0, 2, 1, 0, 2]])
def test_alias_table_at_ties_and_zeros(weights):
    weights = np.array(weights, float)
    np.testing.assert_allclose(chances(AliasTable(weights)), weights / weights.sum(), atol=1e-9)


def test_alias_table_keeps_any_weights():
    random = np.random.default_rng(0)
    for _ in range(300):
        count = random.integers(1, 60)
        for weights in (
            random.lognormal(0, 3, count),
            np.append(random.integers(0, 4, count), 1.0),
        ):
            expected = weights / weights.sum()
            np.testing.assert_allclose(chances(AliasTable(weights)), expected, atol=1e-9)


def test_extreme_words_give_finite_numbers():
    words = np.array([0, 2**32 - 1], np.uint32)
    low, high = jax.jit(unit_interval)(words)
    assert 0 < low < high < 1
    np.testing.assert_allclose(jax.jit(standard_normal)(words), [-5.42, 5.42], atol=0.2)
