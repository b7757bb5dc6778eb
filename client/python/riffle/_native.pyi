from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from numpy.typing import NDArray

# timeout, cancelled, progress, trace
_Options: TypeAlias = tuple[
    float | None,
    Callable[[], bool] | None,
    Callable[[bool, int, int], None] | None,
    Callable[..., None] | None,
    bool,
]
# A quantized tensor's axis and block size.
_Grouping: TypeAlias = tuple[int | None, int] | None
_Columns: TypeAlias = Sequence[tuple[Tensor, Tensor | None]]

version: str

class Tensor:
    def __init__(
        self, buffer: object, dtype: str, unit: str, shape: Sequence[int], grouping: _Grouping, /
    ) -> None: ...
    def parts(self) -> list[Tensor]: ...
    def codes(self) -> Tensor: ...
    @property
    def nbytes(self) -> int: ...
    @property
    def quantization(self) -> _Grouping: ...
    def __buffer__(self, flags: int, /) -> memoryview: ...
    @property
    def dtype(self) -> str: ...
    @property
    def shape(self) -> list[int]: ...
    @property
    def residence(self) -> tuple[bytes, str, str] | None: ...

class Value:
    @property
    def step(self) -> int: ...
    @property
    def result(self) -> str: ...

class Plan:
    def add_step(
        self, operation: str, fields: dict[str, object], results: Sequence[str], /
    ) -> list[Value]: ...

class Client:
    @property
    def address(self) -> str: ...
    def run(
        self,
        options: _Options,
        plan: Plan,
        values: Sequence[Tensor | Value],
        keep: bool | None,
        name: str,
        /,
    ) -> list[Tensor]: ...
    def info(self, options: _Options, /) -> dict[str, Any]: ...
    def find(self, options: _Options, name: str, /) -> Tensor: ...
    def named(self, options: _Options, /) -> list[Tensor]: ...
    def release(self, options: _Options, x: Tensor, /) -> bool: ...
    def share(self, x: Tensor, /) -> None: ...
    def adopt(
        self,
        dtype: str,
        unit: str,
        shape: Sequence[int],
        grouping: _Grouping,
        handle: bytes,
        name: str,
        instance_id: str,
        /,
    ) -> Tensor: ...
    def empty(self, dtype: str, unit: str, shape: Sequence[int], /) -> Tensor: ...
    def close(self) -> None: ...

class TopKStream:
    def __init__(self, k: int, axis: int | None, largest: bool, nans_first: bool, /) -> None: ...
    def add(self, client: Client, options: _Options, shard: Tensor, /) -> None: ...
    def result(self) -> list[Tensor]: ...

def bfloat16_bits(exporter: object, /) -> NDArray[Any] | None: ...
def from_codes(
    given: Sequence[Tensor], dtype: str, axis: int | None, block_size: int | None, /
) -> Tensor: ...
def has_dtype(name: str, /) -> bool: ...
def connect(
    address: str,
    max_connections: int | None,
    share_memory: bool,
    secrets: Sequence[str | None],
    tls: bool | None,
    /,
) -> Client: ...
def start(device: str, arguments: Sequence[str], server_path: str, /) -> Client: ...
def from_column_major(stored: Tensor, /) -> Tensor: ...
def rank_text(offsets: Tensor, data: Tensor, /) -> Tensor: ...
def quantile_name(column: str, q: float, /) -> str: ...
def table_sort(
    client: Client, options: _Options, by: _Columns, descending: Sequence[bool], /
) -> Tensor: ...
def table_topk(
    client: Client,
    options: _Options,
    k: int,
    by: _Columns,
    descending: Sequence[bool],
    per: _Columns,
    /,
) -> Tensor: ...
def table_quantile(
    client: Client, options: _Options, q: Sequence[float], of: _Columns, per: _Columns, /
) -> tuple[Tensor, _Columns]: ...
def table_unique(client: Client, options: _Options, by: _Columns, /) -> tuple[Tensor, _Columns]: ...
def table_sample(
    client: Client,
    options: _Options,
    rows: int,
    n: int,
    weights: _Columns,
    per: _Columns,
    seed: Sequence[int],
    /,
) -> Tensor: ...
