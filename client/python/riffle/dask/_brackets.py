"""Finding the elements of given ranks in a row that is spread over chunks.

Elements are ordered by key and then by position, so no two tie, and skewed data is like any other.
Each sorted chunk gives regular samples, and a tree merges them into a summary that knows each
sample's rank to within a bound. So two samples are certain to enclose any range of ranks, and
little else. Each chunk cuts out its piece of that bracket, and the sorted pieces hold the range.
"""

import dataclasses
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._client import Client
from .._plan import Plan

Integers = NDArray[np.int64]
# Keys, and perhaps their positions.
Columns = tuple[NDArray[Any], ...]
# The arguments `descending` and `nans`.
Order = dict[str, Any]


class Samples(NamedTuple):
    """Elements, each known by its chunk and by how many of that chunk's are no later than it."""

    keys: NDArray[Any]
    sources: Integers
    reach: Integers

    def at(self, picks: NDArray[Any]) -> "Samples":
        return Samples(*(column[picks] for column in self))


class Summary(NamedTuple):
    """Sorted samples. From `counts` to `counts + slack` elements are no later than each."""

    samples: Samples
    counts: Integers
    slack: int


class Piece(NamedTuple):
    """One sorted chunk's part of one bracket, and how many of its elements come before that."""

    bracket: int
    source: int
    before: int
    columns: Columns


@dataclasses.dataclass
class Bundle:
    pieces: list[Piece]

    def __sizeof__(self) -> int:
        # Dask would guess a list's size from a few of its items.
        return sum(256 + column.nbytes for piece in self.pieces for column in piece.columns)


def _step(length: int, size: int) -> int:
    return length // size + 1


def sampled_ranks(length: int, size: int) -> Integers:
    """Where about `size` samples of a sorted chunk lie."""
    return np.arange(length - 1, -1, -_step(length, size))[::-1]


def summary_of(sampled: NDArray[Any], source: int, length: int, size: int) -> Summary:
    reach = sampled_ranks(length, size) + 1
    samples = Samples(sampled, np.full(len(reach), source), reach)
    return Summary(samples, reach, _step(length, size) - 1)


def merge_summaries(r: Client, parts: Sequence[Summary], order: Order, size: int) -> Summary:
    """One summary of about `size` samples, for neighbouring chunks."""
    samples = Samples(*map(np.concatenate, zip(*(part.samples for part in parts), strict=True)))
    weights = np.concatenate([np.diff(part.counts, prepend=0) for part in parts])
    ordered = r.argsort(samples.keys, **order)
    counts = np.cumsum(weights[ordered])
    step = _step(int(weights.sum()), size)
    kept = np.diff(counts // step, prepend=0) > 0
    kept[-1:] = True
    slack = sum(part.slack for part in parts) + step - 1
    return Summary(samples.at(ordered[kept]), counts[kept], slack)


def splitters_around(summary: Summary, starts: Iterable[int], stops: Iterable[int]) -> Samples:
    """In two rows: the last element before each range's bracket, and the last one in it.

    A source of -1 stands for a bracket that starts with the first element.
    """
    before = np.searchsorted(summary.counts + summary.slack, list(starts), "right") - 1
    picks = np.stack([before, np.searchsorted(summary.counts, list(stops))])
    splitters = summary.samples.at(np.maximum(picks, 0))
    splitters.sources[picks < 0] = -1
    return splitters


def plan_search(p: Plan, keys: object, splitters: Samples, order: Order) -> list[Any]:
    return [p.searchsorted(keys, splitters.keys, side, **order) for side in ("left", "right")]


def cut(
    columns: Columns, source: int, splitters: Samples, found: Sequence[Integers], before: int = 0
) -> Bundle:
    """A piece of each bracket, from a sorted chunk that lacks its first `before` elements."""
    left, right = found
    cases = [splitters.sources < 0, splitters.sources == source, splitters.sources < source]
    cuts = np.select(cases, [0, splitters.reach - before, left], right).T.tolist()
    return Bundle(
        [
            Piece(i, source, before + start, tuple(column[start:stop] for column in columns))
            for i, (start, stop) in enumerate(cuts)
        ]
    )


def pick(bundle: Bundle, brackets: range) -> Bundle:
    picked = (piece for piece in bundle.pieces if piece.bracket in brackets)
    return Bundle([piece._replace(columns=owned(piece.columns)) for piece in picked])


def ranks_in(r: Client, pieces: Iterable[Piece], order: Order, start: int, stop: int) -> Columns:
    """The elements of a range of ranks, from every piece of its bracket."""
    in_turn = sorted(pieces, key=lambda piece: piece.source)
    keys, *places = (_joined(r, parts) for parts in zip(*(p.columns for p in in_turn), strict=True))
    columns = r.sort_by_key(keys, places[0], **order) if places else [r.sort(keys, **order)]
    before = sum(piece.before for piece in in_turn)
    return owned(column[start - before : stop - before] for column in columns)


def _joined(r: Client, parts: Sequence[NDArray[Any]]) -> NDArray[Any]:
    return np.concatenate(parts, out=r.empty(sum(map(len, parts)), parts[0].dtype))


def owned(columns: Iterable[NDArray[Any]]) -> Columns:
    """Copies for Dask to hold. A view would pin its whole array, or memory shared with a server."""
    return tuple(column.copy() for column in columns)
