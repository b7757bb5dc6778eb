"""Stable sorts of a resident tensor, beside CUB and PyTorch. Pairs are keys with int32 indices."""

import ctypes
import dataclasses

import torch

from support import PREFIX

from . import gpu
from .report import Row


@dataclasses.dataclass(frozen=True)
class Job:
    rows: int
    length: int
    dtype: str = "float32"
    pattern: str = "normal"
    pairs: bool = True
    axis: int = -1
    pareto: bool = False


def _rows_of(length, dtype="float32"):
    return Job((1 << 26) // length, length, dtype)


LONG = Job(1, 1 << 28)
# With the target.
TABLE = {
    "2^28 float32 keys": (dataclasses.replace(LONG, pairs=False), 7.0),
    "2^28 float32 pairs": (LONG, 9.0),
    "2^28 64-bit keys": (dataclasses.replace(LONG, dtype="int64", pairs=False), 8.4),
    "2^28 64-bit pairs": (dataclasses.replace(LONG, dtype="int64"), 12.5),
    "2^28 float64 pairs": (dataclasses.replace(LONG, dtype="float64"), 15),
    "2^28 timestamp pairs": (dataclasses.replace(LONG, dtype="int64", pattern="one day"), 15),
    "rows of 32": (_rows_of(32), 0.31),
    "rows of 256": (_rows_of(256), 0.60),
    "rows of 2048": (_rows_of(2048), 1.0),
    "rows of 16384": (_rows_of(16384), 1.7),
    "rows of 131072": (_rows_of(131072), 2.15),
    "Pareto lengths": (Job(1, 1 << 26, pareto=True), 2.0),
    "256 x 262144, axis 0": (Job(256, 262144, axis=0), 1.2),
}
SWEEP_LENGTHS = (2, 3, 7, 16, 33, 64, 100, 129, 257, 512, 1000, 2049, 4096, 8193, 30001)
SWEEP_LENGTHS += (1 << 17, 300_001, 1 << 20, (1 << 22) + 1, 1 << 24, 1 << 26)
SWEEP_DTYPES = ("uint8", "float16", "float32", "int64")


def _pareto_offsets(total):
    lengths = (38 * (1 - torch.rand(total // 38, device="cuda")).pow(-1 / 1.2)).clamp(max=1 << 20)
    ends = lengths.long().cumsum(0)
    return torch.cat([ends.new_zeros(1), ends[ends < total], ends.new_tensor([total])])


def _cub_ms(timer, x, offsets, pairs):
    sort = ctypes.CDLL(str(PREFIX / "lib" / "libcub_peer.so")).CubSort
    indices = torch.arange(x.numel(), device="cuda", dtype=torch.int32)
    keys_out, indices_out, offsets = torch.empty_like(x), torch.empty_like(indices), offsets.int()
    pointers = (
        x.data_ptr(),
        keys_out.data_ptr(),
        pairs and indices.data_ptr(),
        indices_out.data_ptr(),
    )
    fields = (0, 0, *pointers, x.numel(), offsets.data_ptr(), len(offsets) - 1)
    arguments = (ctypes.c_int64 * len(fields))(*fields)

    def call():
        assert sort(x.element_size(), arguments) == 0

    call()
    scratch = torch.empty(arguments[1], dtype=torch.uint8, device="cuda")
    arguments[0] = scratch.data_ptr()
    return timer.torch_ms(call, 3)


def _measure(client, timer, name, job, with_cub=True):
    x = gpu.generate((job.rows, job.length), job.pattern, job.dtype)
    options = {"axis": job.axis, "return_indices": job.pairs, "index_dtype": "int32"}
    offsets = torch.arange(job.rows + 1, device="cuda") * job.length
    order = gpu.stable_order(x, descending=False, axis=job.axis)
    peers = {}
    if job.pareto:
        x, order, offsets = x[0], order[0], _pareto_offsets(job.length)
        order = order[torch.bucketize(order, offsets, right=True).sort(stable=True).indices]
        options["offsets"] = timer.put(offsets)
    else:
        peers["PyTorch"] = timer.torch_ms(lambda: x.sort(dim=job.axis, stable=True), 3)
    if with_cub and job.axis == -1:
        peers["CUB"] = _cub_ms(timer, x, offsets, job.pairs)

    resident = timer.put(x)
    got = client.sort(resident, **options)
    assert timer.holds(got.values if job.pairs else got, x.gather(job.axis, order)), name
    assert not job.pairs or timer.holds(got.indices, order.int()), name
    taken = timer.riffle_ms(lambda: client.sort(resident, **options))
    moved = 2 * resident.nbytes + 4 * resident.size * job.pairs
    return Row(name, taken, peers=peers, limit=moved / gpu.BYTES_PER_MS)


def _table(report, client, timer):
    for title, (job, target) in TABLE.items():
        hard = gpu.HARD_PATTERNS if job.dtype == "float32" else ()
        hard = [pattern for pattern in hard if report.wants(f"sort-variants/{title} {pattern}")]
        if not hard and not report.wants(f"sort/{title}"):
            continue
        normal = _measure(client, timer, f"sort/{title}", job)
        normal.target = target
        report.add(normal)
        for pattern in hard:
            variant = dataclasses.replace(job, pattern=pattern)
            row = _measure(client, timer, f"sort-variants/{title} {pattern}", variant, False)
            report.add_variant(row, normal)


def run(report, client, timer):
    _table(report, client, timer)
    for dtype in SWEEP_DTYPES:
        for length in SWEEP_LENGTHS:
            if report.wants(name := f"sort-sweep/{dtype} rows of {length}"):
                row = _measure(client, timer, name, _rows_of(length, dtype))
                row.target = min(row.peers.values()) * (1 if length <= 1 << 17 else 1.1)
                report.add(row)
