import numba
import numpy as np
import pytest

from uw_enhance_core.support import lanes
from uw_enhance_core.support.lanes import LANES, load, store


def multiply(values, fractions, products):
    for i in range(0, len(values), LANES):
        store(products, i, load(values, i) * load(fractions, i))


@pytest.mark.parametrize("instructions", [lanes.PRODUCTS, {}], ids=["this CPU", "any CPU"])
def test_the_product_is_rounded_alike_on_every_cpu(instructions, monkeypatch):
    monkeypatch.setattr(lanes, "PRODUCTS", instructions)
    random = np.random.default_rng(0)
    values, fractions = (random.integers(low, 2**15, 99 * LANES, np.int16) for low in (-(2**15), 0))
    products = np.empty_like(values)
    numba.njit(multiply)(values, fractions, products)
    assert (products == np.floor(values * (fractions / 2**15) + 0.5)).all()
