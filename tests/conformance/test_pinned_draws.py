"""Draws stay the same in every release. A digest here may never change."""

import hashlib

import numpy as np
import pytest

WEIGHTS = (np.arange(3000, dtype=np.float32) * 37 % 101).reshape(3, 1000) / 8
PINNED = {
    "randint": (lambda r: r.randint(-5, 2**62 + 2**61, (3, 101), 1, 2), "db321004b36e"),
    "small choice": (lambda r: r.choice(256, 200, [1, 2]), "50dcad2de9d6"),
    "large choice": (lambda r: r.choice(10**15, 200, 1), "6df0cd97ab49"),
    "permutation": (lambda r: r.permutation(257, 1), "19af92e74eb4"),
    "with replacement": (lambda r: r.multinomial(WEIGHTS, 500, seed=1), "fd246ece8e30"),
    "few without": (lambda r: r.multinomial(WEIGHTS, 256, False, seed=1), "1503227cdfee"),
    "many without": (lambda r: r.multinomial(WEIGHTS, 257, False, seed=1), "5a846613ffb0"),
    "logits": (lambda r: r.sample_logits(WEIGHTS.reshape(20, 150), 3.0, seed=1), "f1b310d34d5d"),
    "filtered": (
        lambda r: r.sample_logits(WEIGHTS.reshape(20, 150), 3.0, 50, 0.9, seed=1),
        "ea10b0847858",
    ),
    "tiles": (lambda r: r.perfect_tile(np.arange(1, 500) * 720, 4, seed=1), "d4ef087eab21"),
    "bounded tiles": (
        lambda r: r.perfect_tile(np.arange(1, 500) * 720, 4, 64, seed=1),
        "1cf6fd28db96",
    ),
    "categorical": (
        lambda r: r.categorical([1, 2, 4], [3, 2, 1], seed=np.arange(99)).value,
        "90aaca18cb39",
    ),
    "location": (lambda r: r.location([1, 2, 4], seed=np.arange(99)), "5db920f4dfe6"),
}


@pytest.mark.parametrize("name", PINNED)
def test_draws_are_pinned(r, name):
    call, digest = PINNED[name]
    assert hashlib.sha256(call(r).tobytes()).hexdigest()[:12] == digest


def philox(counter, key):
    for _ in range(10):
        a, b = 0xD2511F53 * counter[0], 0xCD9E8D57 * counter[2]
        counter = [
            b >> 32 ^ counter[1] ^ key[0],
            b % 2**32,
            a >> 32 ^ counter[3] ^ key[1],
            a % 2**32,
        ]
        key = [(key[0] + 0x9E3779B9) % 2**32, (key[1] + 0xBB67AE85) % 2**32]
    return counter


def test_the_counter_is_laid_out_as_the_manual_says(r):
    words = philox([3, 0, 1, 9], [0x89ABCDEF, 0x01234567])
    drawn = r.randint(-(2**63), 2**63, (2, 8), seed=0x0123456789ABCDEF, stream=9)
    assert drawn[1, 6:].tolist() == [(words[i + 1] << 32 | words[i]) - 2**63 for i in (0, 2)]
