"""Tensors in a server's memory."""

import functools
import math
import os
import weakref
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _arrays, _native
from ._quantized import Quantized
from ._session import Endpoint, Session

# Unpickled tensors share a connection for each process and server.
_sessions: weakref.WeakValueDictionary[object, Session] = weakref.WeakValueDictionary()


class Resident:
    """An immutable tensor in a server's memory. Any operation takes it in place of an array.

    An unnamed one is released when this object goes. Once it has been pickled, it stays for as long
    as any process holds it, and for the server's lease (a minute) after that. A named one stays
    until it is released, or another takes its name.
    """

    def __init__(self, session: Session, tensor: _native.Tensor) -> None:
        self._session = session
        self._tensor = tensor

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self._tensor.shape)

    @property
    def dtype(self) -> Any:
        return _arrays.dtype_named(self._tensor.dtype)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self._tensor.nbytes

    @property
    def name(self) -> str | None:
        residence = self._tensor.residence
        return (residence and residence[1]) or None

    def numpy(self) -> Any:
        """Fetches a copy."""
        return fetch(self._session, self._tensor)

    def release(self) -> bool:
        """Removes it now, for every holder. Says whether it was still there."""
        return self._session.native.release(self._session.options(), self._tensor)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a resident tensor cannot become an array without a copy")
        return np.asarray(self.numpy(), dtype)

    def __repr__(self) -> str:
        name = "" if self.name is None else f"name={self.name!r}, "
        return f"riffle.Resident({name}shape={self.shape}, dtype={self.dtype})"

    def __copy__(self) -> "Resident":
        return self

    def __deepcopy__(self, memo: object) -> "Resident":
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        session = self._session
        session.native.share(self._tensor)
        where = (session.endpoint, session.timeout, self._tensor.residence)
        return _adopt, (*where, self._tensor.dtype, self.shape, self._tensor.quantization)


class ResidentQuantized(Quantized, Resident):
    """Both at once. Reading its codes or scales fetches a copy, which it then keeps."""

    def __init__(self, session: Session, tensor: _native.Tensor) -> None:
        Resident.__init__(self, session, tensor)

    def __reduce__(self) -> tuple[Any, ...]:
        return Resident.__reduce__(self)

    @functools.cached_property
    def _fetched(self) -> Quantized:
        fetched: Quantized = self.numpy()
        return fetched

    def _here(self) -> _native.Tensor:
        return self._fetched._tensor


def _adopt(
    endpoint: Endpoint,
    timeout: float | None,
    residence: tuple[bytes, str, str],
    dtype: str,
    shape: tuple[int, ...],
    grouping: tuple[int | None, int] | None,
) -> Resident:
    key = (os.getpid(), endpoint, timeout)
    session = _sessions.get(key) or _sessions.setdefault(key, endpoint.open(timeout))
    name, unit = _arrays.name_and_unit(_arrays.dtype_named(dtype))
    return hold(session, session.native.adopt(name, unit, shape, grouping, *residence))


def hold(session: Session, tensor: _native.Tensor) -> Resident:
    return (ResidentQuantized if tensor.quantization else Resident)(session, tensor)


def to_tensor(name: str, x: object) -> _native.Tensor:
    return x._tensor if isinstance(x, (Resident, Quantized)) else _arrays.to_tensor(name, x)


def from_tensor(session: Session, tensor: _native.Tensor) -> NDArray[Any] | Quantized | Resident:
    if tensor.residence is not None:
        return hold(session, tensor)
    return Quantized(tensor) if tensor.quantization else _arrays.to_array(tensor)


def fetch(session: Session, tensor: _native.Tensor) -> Any:
    (fetched,) = session.native.run(session.options(), _native.Plan(), [tensor], False, "")
    return from_tensor(session, fetched)
