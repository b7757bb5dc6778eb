"""Riffle for Dask arrays that outgrow one server.

    ordered = riffle.dask.sort(x, servers=["gpu-1:7433", "gpu-2:7433"])

Each function returns lazy arrays with the answer that one server would give. Dask schedules, moves,
spills and recovers; servers work on one chunk at a time, and keep nothing between calls.

`servers` are addresses, or clients if they need options. A task prefers a server on its own host,
and turns to the next if that is away or busy.
"""

from ._quantile import median, quantile
from ._sort import argsort, sort
from ._topk import topk
from ._unique import unique

__all__ = ["argsort", "median", "quantile", "sort", "topk", "unique"]
