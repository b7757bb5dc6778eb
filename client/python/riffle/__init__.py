"""Exact sorting and selection, on a shared GPU or on the CPU.

r = riffle.connect("gpu-node:7433")
values, indices = r.topk(scores, 100)
"""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

from . import _native
from ._client import Client, Info, connect, start
from ._errors import (
    DeadlineExceeded,
    Error,
    InvalidArgument,
    NotFound,
    ResourceExhausted,
    Unauthenticated,
    Unavailable,
)
from ._operations.base import RaggedSelected, Selected
from ._operations.group import Distinct, Groups
from ._operations.order import Keyed
from ._operations.sample import Decided
from ._plan import Plan, Value
from ._quantized import Quantized
from ._resident import Resident
from ._session import CallRecord, Progress, Trace

if TYPE_CHECKING:
    from . import aio
    from . import dask as dask

__version__ = _native.version
__all__ = [
    "CallRecord",
    "Client",
    "DeadlineExceeded",
    "Decided",
    "Distinct",
    "Error",
    "Groups",
    "Info",
    "InvalidArgument",
    "Keyed",
    "NotFound",
    "Plan",
    "Progress",
    "Quantized",
    "RaggedSelected",
    "Resident",
    "ResourceExhausted",
    "Selected",
    "Trace",
    "Unauthenticated",
    "Unavailable",
    "Value",
    "aio",
    "connect",
    "start",
]


def __getattr__(name: str) -> ModuleType:
    # asyncio takes longer to import than the rest of Riffle, and Dask is optional.
    if name in ("aio", "dask"):
        return importlib.import_module(f"riffle.{name}")
    raise AttributeError(f"module 'riffle' has no attribute {name!r}")
