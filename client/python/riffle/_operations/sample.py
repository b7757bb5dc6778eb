"""Draws that are the same on every device, and in every release."""

from typing import Any, NamedTuple, SupportsIndex

from numpy.typing import DTypeLike

from .. import _arguments as check
from .._arguments import ShapeLike
from .base import Family


class Decided(NamedTuple):
    """A candidate, and its position, which replays it."""

    value: Any
    decision: Any


class Sample(Family):
    """`seed` is an integer, or has one for each row; without it, each call has a new one.

    `stream` numbers independent batches under one seed.
    """

    def _draws(self, seed: object, stream: SupportsIndex) -> dict[str, object]:
        return {
            **self._parameter("draws.seed", check.seed(seed)),
            "draws.stream": check.integer("stream", stream),
        }

    def randint(
        self,
        low: SupportsIndex,
        high: SupportsIndex,
        shape: ShapeLike = (),
        seed: object = None,
        stream: SupportsIndex = 0,
    ) -> Any:
        """Unbiased int64s from `low` up to, and without, `high`."""
        greatest = high - 1 if isinstance(high, int) else check.integer("high", high) - 1
        fields = {
            "least": check.integer("low", low),
            "greatest": check.integer("high - 1", greatest),
            "shape": check.lengths(shape),
            **self._draws(seed, stream),
        }
        return self._step("randint", fields, ("values",))[0]

    def choice(
        self,
        n: SupportsIndex,
        k: SupportsIndex,
        seed: object = None,
        stream: SupportsIndex = 0,
        index_dtype: DTypeLike = "int64",
    ) -> Any:
        """k distinct integers below n, in random order: the start of `permutation(n)`.

        The cost follows k, not n. With an array of seeds, there is a row for each.
        """
        fields = {
            "n": check.integer("n", n),
            "k": check.integer("k", k),
            "int32_indices": check.int32_indices(index_dtype),
            **self._draws(seed, stream),
        }
        return self._step("choice", fields, ("indices",))[0]

    def permutation(
        self,
        n: SupportsIndex,
        seed: object = None,
        stream: SupportsIndex = 0,
        index_dtype: DTypeLike = "int64",
    ) -> Any:
        """The integers below n, in random order."""
        return self.choice(n, n, seed, stream, index_dtype)

    def multinomial(
        self,
        weights: object,
        n: SupportsIndex,
        replace: bool = True,
        offsets: object = None,
        seed: object = None,
        stream: SupportsIndex = 0,
        index_dtype: DTypeLike = "int64",
    ) -> Any:
        """n indices for each row or segment of weights, in the order they were drawn.

        The weights need not add up to 1. A zero weight is never drawn.
        """
        fields = {
            "weights": self._operand("weights", weights),
            "n": check.integer("n", n),
            "without_replacement": not check.flag("replace", replace),
            "int32_indices": check.int32_indices(index_dtype),
            **self._draws(seed, stream),
        }
        if offsets is not None:
            fields["offsets"] = self._positions("offsets", offsets)
        return self._step("multinomial", fields, ("indices",))[0]

    def sample_logits(
        self,
        logits: object,
        temperature: object = 1.0,
        top_k: object = None,
        top_p: object = None,
        seed: object = None,
        stream: SupportsIndex = 0,
        index_dtype: DTypeLike = "int64",
    ) -> Any:
        """One index for each row: after temperature, then top-k, then top-p.

        Each parameter is a number, or has one for each row. Temperature 0 picks the first of the
        best, and `-inf` is never drawn.
        """
        fields = {
            "logits": self._operand("logits", logits),
            "int32_indices": check.int32_indices(index_dtype),
            **self._parameter("temperature", temperature),
            **self._parameter("top_k", top_k),
            **self._parameter("top_p", top_p),
            **self._draws(seed, stream),
        }
        return self._step("sample_logits", fields, ("indices",))[0]

    def perfect_tile(
        self,
        extents: object,
        parts: SupportsIndex,
        max_innermost: object = None,
        decision: object = None,
        seed: object = None,
        stream: SupportsIndex = 0,
    ) -> Any:
        """For each extent, `parts` factors whose product it is; for -1, `[-1, 1, ...]`.

        Every tuple whose last factor is at most `max_innermost` is as likely as any other. A
        `decision` is an earlier result, which is repaired to fit in place of a draw.
        """
        fields = {
            "parts": check.integer("parts", parts),
            **self._parameter("extents", extents),
            **self._parameter("max_innermost", max_innermost),
            **self._draws(seed, stream),
        }
        if decision is not None:
            fields["decision"] = self._operand("decision", decision)
        return self._step("perfect_tile", fields, ("factors",))[0]

    def categorical(
        self,
        candidates: object,
        weights: object,
        decision: object = None,
        seed: object = None,
        stream: SupportsIndex = 0,
    ) -> Decided:
        """One of some candidates, drawn by weight; or the one at an earlier `decision`."""
        fields = {
            "candidates": self._operand("candidates", candidates),
            "weights": self._operand("weights", weights),
            **self._parameter("decision", decision),
            **self._draws(seed, stream),
        }
        return Decided(*self._step("categorical", fields, Decided._fields))

    def location(
        self,
        candidates: object,
        decision: object = None,
        seed: object = None,
        stream: SupportsIndex = 0,
    ) -> Any:
        """One of some ascending integers, uniformly.

        An earlier `decision` stays if it is a candidate, or else becomes the nearest smaller one,
        or else -1.
        """
        fields = {
            "candidates": self._positions("candidates", candidates),
            **self._parameter("decision", decision),
            **self._draws(seed, stream),
        }
        return self._step("location", fields, ("values",))[0]
