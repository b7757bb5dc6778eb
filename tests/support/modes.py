"""The elementwise modes in NumPy, in whatever precision their operands have."""

import numpy as np


def round_away(x):
    whole = np.trunc(x)
    return whole + np.copysign(np.abs(x - whole) >= 0.5, x).astype(x.dtype)


def _sigmoid(x):
    return 1 / (1 + np.exp(-x))


def _h_swish(x):
    return x * np.clip(x + 3, 0, 6) / 6


def _relu(x):
    return np.maximum(x, 0)


MODES = {
    "identity": lambda x: x,
    "relu": _relu,
    "abs": lambda x: np.abs(x),
    "negate": lambda x: -x,
    "ceil": lambda x: np.ceil(x),
    "floor": lambda x: np.floor(x),
    "round": round_away,
    "sigmoid": _sigmoid,
    "tanh": lambda x: np.tanh(x),
    "fast_tanh": lambda x: x * (27 + x * x) / (27 + 9 * x * x),
    "h_swish": _h_swish,
    "add": lambda x, y: x + y,
    "sub": lambda x, y: x - y,
    "mul": lambda x, y: x * y,
    "min": lambda x, y: np.minimum(x, y),
    "max": lambda x, y: np.maximum(x, y),
    "lt": lambda x, y: (x < y).astype(x.dtype),
    "leq": lambda x, y: (x <= y).astype(x.dtype),
    "eq": lambda x, y: (x == y).astype(x.dtype),
    "switch_gt0": lambda x, y: np.where(x > 0, y, 0),
    "fuse_add_relu": lambda x, y: _relu(x + y),
    "fuse_add_tanh": lambda x, y: np.tanh(x + y),
    "fuse_add_sigmoid": lambda x, y: _sigmoid(x + y),
    "fuse_add_h_swish": lambda x, y: _h_swish(x + y),
    "fuse_mul_add3": lambda x, y, z: x * y + z,
    "cond_leq_mov": lambda x, y, z: np.where(x <= y, z, 0),
    "cond_lt_mov": lambda x, y, z: np.where(x < y, z, 0),
    "clip": lambda x, y, z: np.where(x <= y, y, np.minimum(x, z)),
}
OPERANDS = {mode: function.__code__.co_argcount for mode, function in MODES.items()}
