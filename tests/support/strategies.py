"""Hypothesis strategies for arrays."""

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst

KEY_DTYPES = st.one_of(
    npst.boolean_dtypes(),
    npst.integer_dtypes(),
    npst.unsigned_integer_dtypes(),
    npst.floating_dtypes(),
    npst.datetime64_dtypes(),
    npst.timedelta64_dtypes(),
)
LAYOUTS = (
    lambda x: x,
    np.asfortranarray,
    lambda x: np.flip(np.flip(x).copy()),
    lambda x: np.repeat(x, 2, axis=-1)[..., ::2],
)


@st.composite
def arrays_and_axes(draw, dtypes=KEY_DTYPES):
    x = draw(npst.arrays(dtypes, npst.array_shapes(max_dims=4, min_side=0, max_side=7)))
    axis = draw(st.none() | st.integers(-x.ndim, x.ndim - 1))
    return draw(st.sampled_from(LAYOUTS))(x), axis, x.size if axis is None else x.shape[axis]
