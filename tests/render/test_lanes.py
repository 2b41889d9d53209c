import numba
import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from grouser.render.lanemath import clip
from grouser.render.lanes import WIDTH, bits, fetch, load, store, where


@numba.njit
def mixture(a, b, starts, out):
    x, y = load(a, 0), load(b, 0)
    store(out, 0, where(x < y, x - y, 2 * y))
    store(out, WIDTH, clip(x, -1.0, 1.0))
    for index, column in enumerate(fetch(a, load(starts, 0))):
        store(out, (2 + index) * WIDTH, column)
    return bits(x < y)


numbers = arrays(np.float32, 40, elements=st.floats(-1e6, 1e6, width=32) | st.just(np.nan))


@given(numbers, numbers, arrays(np.int32, WIDTH, elements=st.integers(0, 36)))
def test_lanes_do_what_numpy_does(a, b, starts):
    out, x, y = np.zeros((6, WIDTH), np.float32), a[:WIDTH], b[:WIDTH]
    assert mixture(a, b, starts, out) == (x < y) @ 2 ** np.arange(WIDTH)
    np.testing.assert_array_equal(out[0], np.where(x < y, x - y, 2 * y))
    np.testing.assert_array_equal(out[1], np.nan_to_num(x, nan=-1).clip(-1, 1))
    np.testing.assert_array_equal(out[2:], a[starts + np.arange(4)[:, None]])
