"""Task graphs, written as ordinary calls."""

import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import dask.array as da
import numpy as np
from dask.base import tokenize
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import List, Task, TaskRef
from numpy.typing import DTypeLike

from ._servers import Servers, ServersLike

Index = tuple[int, ...]

FAN_IN = 16


class Graph:
    """The tasks of one job on one array. A list among a task's arguments is of earlier tasks."""

    def __init__(self, x: da.Array, servers: ServersLike, *job: object) -> None:
        self._x = x
        self._servers = Servers(servers)
        self._token = tokenize(x, self._servers, job)
        self._tasks: dict[Any, Task] = {}

    def block(self, index: Index) -> TaskRef:
        return TaskRef((self._x.name, *index))

    def rows(self) -> Iterator[tuple[Index, list[TaskRef]]]:
        """Each run of blocks along the last axis, and its index on the other axes."""
        *others, count = self._x.numblocks
        for row in np.ndindex(*others):
            yield row, [self.block((*row, i)) for i in range(count)]

    def local(self, work: Callable[..., object], *arguments: object, name: str = "") -> TaskRef:
        """A task that needs no server."""
        key = (f"{name or _name_of(work)}-{self._token}", len(self._tasks))
        passed = (List(*each) if isinstance(each, list) else each for each in arguments)
        self._tasks[key] = Task(key, work, *passed)
        return TaskRef(key)

    def served(self, work: Callable[..., object], *arguments: object) -> TaskRef:
        """A task that calls work(client, *arguments)."""
        return self.local(self._servers.run, work, *arguments, name=_name_of(work))

    def merged(
        self, merge: Callable[..., object], parts: list[TaskRef], *options: object, fan_in: int
    ) -> TaskRef:
        """The root of a tree of merge(client, neighbouring parts, *options)."""
        while len(parts) > 1:
            groups = (parts[i : i + fan_in] for i in range(0, len(parts), fan_in))
            parts = [self.served(merge, group, *options) for group in groups]
        return parts[0]

    def array(
        self,
        blocks: Mapping[Index, TaskRef],
        item: int,
        chunks: Sequence[Sequence[float]],
        dtype: DTypeLike,
    ) -> da.Array:
        """An array of one item of each block's results. Call it once all the tasks are there."""
        job = f"riffle-job-{self._token}"
        name = f"riffle-result-{tokenize(self._token, item, dict(blocks))}"
        picks = {
            (name, *index): Task((name, *index), operator.getitem, block, item)
            for index, block in blocks.items()
        }
        tasks = HighLevelGraph.from_collections(job, self._tasks, [self._x])
        graph = HighLevelGraph({**tasks.layers, name: picks}, {**tasks.dependencies, name: {job}})
        return da.Array(graph, name, tuple(chunks), meta=np.empty((0,) * len(chunks), dtype))


def _name_of(work: Callable[..., object]) -> str:
    """What Dask's dashboard shows."""
    return "riffle-" + work.__name__.strip("_").replace("_", "-")
