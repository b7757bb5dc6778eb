"""Each sampler has the right distribution, by seeded chi-square tests, and keeps its promises."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import riffle
from support.model import assert_same

DRAWS = 200_000
SEEDS = np.arange(DRAWS)


@pytest.fixture(scope="module")
def r(server):
    with riffle.connect(server.unix) as client:
        yield client


def fits(outcomes, weights):
    """Whether chi-square is within 4.5 standard deviations, by Wilson and Hilferty's cube root."""
    weights = np.asarray(weights, np.float64).ravel()
    counts = np.bincount(np.ravel(outcomes), minlength=len(weights))
    expected = weights / weights.sum() * counts.sum()
    possible = expected > 0
    assert len(counts) == len(weights)
    assert expected[possible].min() > 5
    freedom = possible.sum() - 1
    chi_square = ((counts - expected)[possible] ** 2 / expected[possible]).sum()
    z = (np.cbrt(chi_square / freedom) - 1 + 2 / (9 * freedom)) / math.sqrt(2 / (9 * freedom))
    return z < 4.5 and not counts[~possible].any()


def fits_tuples(rows, weights):
    """The same for a weight for each tuple."""
    numbers = {outcome: i for i, outcome in enumerate(weights)}
    return fits([numbers[tuple(row)] for row in rows.tolist()], list(weights.values()))


def test_the_test_catches_a_bias(r):
    # The bias of taking a byte modulo 10 is 4%.
    assert not fits(r.randint(0, 256, DRAWS, 1) % 10, np.ones(10))
    assert fits(r.randint(0, 250, DRAWS, 1) % 10, np.ones(10))


def test_randint(r):
    assert fits(r.randint(-3, 34, DRAWS, 2) + 3, np.ones(37))
    pairs = r.randint(0, 8, (DRAWS // 2, 3), 3)
    assert fits(pairs[:, 0] * 64 + pairs[:, 1] * 8 + np.roll(pairs[:, 0], 1), np.ones(512))
    # Without rejection, every third number of this range would be twice as likely.
    assert fits(r.randint(-(2**63), 2**62, DRAWS, 4) % 3, np.ones(3))
    assert fits((r.randint(-(2**63), 2**63, DRAWS, 5) >> 60) + 8, np.ones(16))


def test_every_ordering_of_a_small_permutation(r):
    orderings = dict.fromkeys(itertools.permutations(range(5)), 1)
    assert fits_tuples(r.permutation(5, SEEDS), orderings)


@pytest.mark.parametrize("n", [256, 257, 1000, 1024])
def test_pairs_in_a_larger_permutation(r, n):
    first = r.choice(n, 33, np.arange(3 * DRAWS), index_dtype="int32")
    assert fits(first[:, 0], np.ones(n))
    # Neighbours share a row of the network's grid, and 0 and 32 a column.
    for other in (1, 32):
        assert fits((first[:, other] - first[:, 0]) % n - 1, np.ones(n - 1))
    if n < 300:
        assert fits(first[:, 0] * n + first[:, 1], 1 - np.eye(n))


def test_pairs_in_one_large_permutation(r):
    n = 3_000_001
    order = r.permutation(n, 6)
    assert_same(np.sort(order), np.arange(n))
    coarse = order * 64 // n
    assert fits(coarse[:-1:2] * 64 + coarse[1::2], np.ones(64 * 64))
    assert fits(order[:-1:2] % 64 * 64 + order[1::2] % 64, np.ones(64 * 64))
    assert fits(np.arange(n) * 64 // n * 64 + coarse, np.ones(64 * 64))


def test_odd_and_even_permutations_are_as_likely(r):
    orders = r.permutation(512, SEEDS[:400])
    inversions = np.triu(orders[:, :, None] > orders[:, None, :]).sum((1, 2))
    assert fits(inversions % 2, [1, 1])


@given(st.integers(0, 2**63 - 1), st.integers(0, 300))
def test_choice_is_distinct_and_a_prefix(r, n, k):
    chosen = r.choice(n, min(k, n), 1)
    assert len(set(chosen.tolist())) == min(k, n)
    assert all(0 <= each < n for each in chosen)
    assert_same(r.choice(n, min(k, n) // 2, 1), chosen[: min(k, n) // 2])


@pytest.mark.parametrize("scale", [np.float32(1e-42), np.float32(1e36), 1e-320, 1e306, np.uint8(1)])
@pytest.mark.parametrize("replace", [True, False])
def test_first_draws_follow_the_weights_at_any_scale(r, scale, replace):
    whole = np.arange(300) % 7 * (1 + np.arange(300) // 128)
    weights = np.tile(whole.astype(type(scale)) * scale, (DRAWS // 10, 1))
    assert fits(r.multinomial(weights, 1, replace, seed=7), whole)


@pytest.mark.parametrize("length", [1, 5, 32, 33])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_one_draw_from_each_short_row_is_the_first_of_several(r, length, dtype):
    weights = np.random.default_rng(length).lognormal(0, 3, (9000, length)).astype(dtype)
    weights[::3, 1::2] = 0
    assert_same(r.multinomial(weights, 1, seed=8), r.multinomial(weights, 3, seed=8)[:, :1])
    for bad, cause in ((0, "no positive weight"), (-1, "8000, 0"), (np.nan, "8000, 0")):
        weights[8000] = bad
        with pytest.raises(ValueError, match=cause):
            r.multinomial(weights, 1)


def test_many_draws_from_one_row(r):
    weights = np.random.default_rng(0).integers(0, 5, 5000)
    drawn = r.multinomial(weights, DRAWS, seed=8)
    assert fits(drawn, weights)
    assert_same(r.multinomial(weights, 9, seed=8), drawn[:9])


def test_small_weights_beside_a_huge_one_keep_their_share(r):
    weights = np.ones(2**24 + 2**22, np.float32)
    weights[0] = 2**25
    drawn = r.multinomial(weights, DRAWS, seed=9)
    assert fits(np.where(drawn == 0, 0, 1 + drawn // 2**22), [8, 1, 1, 1, 1, 1])


@pytest.mark.parametrize("padding", [0, 297])
def test_inclusion_order_without_replacement(r, padding):
    """The padding is drawn last, and is enough to need the longer keys."""
    weights = np.array([4, 0, 2, 1, 3] + [1e-30] * padding, np.float32)
    drawn = r.multinomial(np.tile(weights, (20_000, 1)), 4 + padding, False, seed=10)
    chances = {
        order: np.prod(weights[list(order)] / np.cumsum(weights[list(order)][::-1])[::-1])
        for order in itertools.permutations([0, 2, 3, 4])
    }
    assert fits_tuples(drawn[:, :4], chances)
    assert padding == 0 or fits(drawn[:, -1] - 5, np.ones(padding))


def test_any_positive_weight_can_be_drawn_without_replacement(r):
    weights = [5e-324, 1e308, 0, 1e-30, 1]
    assert r.multinomial(weights, 4, False, seed=1).tolist() == [1, 4, 3, 0]


@pytest.mark.parametrize("replace", [True, False])
def test_a_row_with_its_own_seed_does_not_depend_on_its_batch(r, replace):
    lengths, seeds = [300, 5, 128, 1000], [2**64 - 1, 0, -5, 7]
    offsets = np.cumsum([0, *lengths])
    weights = np.random.default_rng(1).random(offsets[-1])
    together = r.multinomial(weights, 5, replace, offsets, seeds)
    for row, part, start, seed in zip(
        together, np.split(weights, offsets[1:-1]), offsets, seeds, strict=False
    ):
        assert_same(row - start, r.multinomial(part, 5, replace, seed=seed))


def logit_chances(logits, temperature, top_k, top_p):
    order = np.argsort(-logits, kind="stable")[:top_k]
    kept = np.exp((logits[order] - logits.max()) / temperature)
    count = np.searchsorted(np.cumsum(kept), (top_p or 1) * kept.sum()) + 1
    return np.bincount(order[:count], kept[:count], len(logits))


@pytest.mark.parametrize(
    "settings", [(1, None, None), (0.7, 5, None), (2, None, 0.8), (1.5, 20, 0.9), (1, 999, 1.0)]
)
def test_sample_logits(r, settings):
    logits = np.random.default_rng(2).normal(1000, 1, 40).round(1).astype(np.float32)
    logits[3] = -np.inf
    drawn = r.sample_logits(np.tile(logits, (DRAWS // 2, 1)), *settings, seed=11)
    assert fits(drawn, logit_chances(logits.astype(np.float64), *settings))


def test_logit_parameters_for_each_row(r):
    logits = np.random.default_rng(3).normal(0, 2, (60, 500)).astype(np.float16)
    settings = (np.arange(60) % 3 * 0.5, np.arange(1, 61) ** 2, np.linspace(0.1, 1, 60), SEEDS[:60])
    alone = [r.sample_logits(*row) for row in zip(logits, *settings, strict=True)]
    assert_same(r.sample_logits(logits, *settings), np.array(alone))


def test_temperature_0_is_argmax_and_top_p_stops_where_it_is_reached(r):
    ties = np.tile([1.0, 3, 3, 3, 3], (500, 1))
    assert set(r.sample_logits(ties, 0).tolist()) == {1}
    assert set(r.sample_logits(ties, np.zeros(500)).tolist()) == {1}
    assert set(r.sample_logits(ties, top_k=4, top_p=0.5, seed=1).tolist()) == {1, 2}


@pytest.mark.parametrize(
    ("extent", "parts", "most"), [(360, 3, None), (360, 4, 10), (64, 5, 1), (46337**2, 3, 50000)]
)
def test_tiles_are_uniform(r, extent, parts, most):
    small = [d for d in range(1, math.isqrt(extent) + 1) if extent % d == 0]
    divisors = {*small, *(extent // d for d in small)}
    tiles = {
        tile: 1
        for tile in itertools.product(divisors, repeat=parts)
        if math.prod(tile) == extent and tile[-1] <= (most or extent)
    }
    count = 40 * len(tiles)
    assert fits_tuples(r.perfect_tile(np.full(count, extent), parts, most, seed=12), tiles)


@given(st.integers(1, 2**31 - 1), st.integers(2, 20), st.none() | st.integers(1, 2**31))
def test_a_tile_is_perfect_and_replays_itself(r, extent, parts, most):
    tile = r.perfect_tile(extent, parts, most, seed=extent)
    assert math.prod(tile.tolist()) == extent
    assert tile[-1] <= (most or extent)
    assert_same(r.perfect_tile(extent, parts, decision=tile), tile)


def test_primes_and_their_impostors(r):
    # The second passes the test of primality to bases 2, 3 and 5.
    for extent, factors in ((2**31 - 1, {1, 2**31 - 1}), (25326001, {1, 2251, 11251, 25326001})):
        assert set(r.perfect_tile(extent, 2, seed=SEEDS[:99]).ravel().tolist()) == factors


def test_tiles_are_repaired(r):
    repaired = r.perfect_tile([24, 20, 7, -1], 3, decision=[2, 3, 4])
    assert repaired.tolist() == [[2, 3, 4], [1, 5, 4], [1, 1, 7], [-1, 1, 1]]
    assert r.perfect_tile(-1, 3).tolist() == [-1, 1, 1]


def test_categorical(r):
    candidates = np.array([0.5, 16, 64, 512])
    value, decision = r.categorical(candidates, [1, 2, 0, 5], seed=SEEDS)
    assert fits(decision, [1, 2, 0, 5])
    assert_same(value, candidates[decision])
    assert_same(r.categorical(candidates, [1, 2, 0, 5], 2), (64.0, 2))


def test_location(r):
    assert fits(r.location([-2, -1, 3, 4], seed=SEEDS) + 2, [1, 1, 0, 0, 0, 1, 1])
    assert r.location([2, 5, 9], [5, 8, 100, 1]).tolist() == [5, 5, 9, -1]
    assert r.location([], 3) == -1


def test_streams_rows_and_unseeded_calls_differ(r):
    draws = [*r.randint(0, 2**62, (2, 4), 1), r.randint(0, 2**62, 4, 1, stream=1)]
    draws += [r.randint(0, 2**62, 4), r.randint(0, 2**62, 4)]
    assert len(set(np.ravel(draws).tolist())) == 20


@pytest.mark.parametrize("replace", [True, False])
@pytest.mark.parametrize(
    ("row", "message"),
    [
        ([1, -0.1, 1], r"weights\[1, 1\] is -0.1; it must be finite, and not negative"),
        ([1, 1, np.nan], r"weights\[1, 2\] is nan"),
        ([np.inf, 1, 1], r"weights\[1, 0\] is inf"),
        ([0, -0.0, 0], "row 1 has no positive weight"),
    ],
)
def test_bad_weights(r, row, message, replace):
    with pytest.raises(riffle.InvalidArgument, match=message):
        r.multinomial(np.float32([[1, 1, 1], row]), 1, replace)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda r: r.multinomial([[1, 1], [0, 1]], 2, False), "row 1 has fewer than 2 positive"),
        (lambda r: r.multinomial([1, 1, 1], 2, False, [0, 2, 3]), "segment 1 has fewer than 2"),
        (lambda r: r.multinomial([1, 1], 1, offsets=[0, 2, 2]), "segment 1 has no positive"),
        (lambda r: r.multinomial([1, 1], 3, False), "n is 3, but there are only 2 weights"),
        (lambda r: r.multinomial([[1], [1]], 1, seed=[1, 2, 3]), r"seed has shape \(3,\)"),
        (lambda r: r.choice(5, 6), "k is 6; it must be from 0 to n, 5"),
        (lambda r: r.randint(3, 3, 1), "the range from 3 up to 3 is empty"),
        (lambda r: r.randint(0, 1, seed=1.5), "seed has dtype float64"),
        (lambda r: r.randint(0, 1, seed=2**64), "it must fit in 64 bits"),
        (lambda r: r.randint(0, 1, stream=-1), "stream is -1"),
        (lambda r: r.sample_logits([[0, 0], [-np.inf, -np.inf]]), "row 1 is all -inf"),
        (lambda r: r.sample_logits([0, np.nan, 1], top_k=1), r"logits\[1\] is nan"),
        (lambda r: r.sample_logits([[0], [0]], [1, -1]), r"temperature\[1\] is -1"),
        (lambda r: r.sample_logits([0], top_k=0), "top_k is 0; it must be a positive integer"),
        (lambda r: r.sample_logits([0], top_p=1.5), "top_p is 1.5"),
        (lambda r: r.perfect_tile([4, 0], 2), r"extents\[1\] is 0"),
        (lambda r: r.perfect_tile(2**31, 2), "extents is 2147483648"),
        (lambda r: r.perfect_tile([2, 8], 1, 4), r"extents\[1\] is above max_innermost"),
        (lambda r: r.perfect_tile(8, 2, decision=[8, 0]), r"decision\[1\] is 0"),
        (
            lambda r: r.categorical([1, 2], [1, 1], 2),
            "decision is 2; it must be an integer from 0 to 1",
        ),
        (lambda r: r.categorical([1, 2], [1]), "there are 2 candidates"),
        (lambda r: r.location([2, 1]), r"candidates\[1\] is not above"),
        (lambda r: r.location([]), "there are no candidates"),
    ],
)
def test_bad_arguments(r, call, message):
    with pytest.raises(riffle.InvalidArgument, match=message):
        call(r)


def test_too_much_output_is_refused_without_a_retry(r):
    for call in (lambda: r.permutation(2**40), lambda: r.multinomial([1], 2**40)):
        with pytest.raises(riffle.ResourceExhausted, match="8 TiB") as refusal:
            call()
        assert not refusal.value.retryable
