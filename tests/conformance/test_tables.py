"""Queries on pyarrow, pandas and Polars tables, against plain Python."""

import asyncio
import datetime
import decimal
import functools
import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import riffle

pa = pytest.importorskip("pyarrow")

KINDS = {
    pa.int64(): st.sampled_from([-(2**63), 0, 2**53, 2**53 + 1]),
    pa.uint8(): st.integers(0, 2),
    pa.float32(): st.sampled_from([-0.0, 0.0, 1.5, np.inf, np.nan]),
    pa.bool_(): st.booleans(),
    pa.string(): st.text("a\0é", max_size=2).map(lambda text: text * 8),
    pa.dictionary(pa.int8(), pa.string()): st.sampled_from(["pear", "Zoo", "apple"]),
    pa.timestamp("ms", "UTC"): st.integers(-2, 2),
    pa.date32(): st.integers(-2, 2),
    pa.decimal128(30, 2): st.integers(0, 2).map(lambda n: decimal.Decimal(10**25 + n)),
}


@st.composite
def tables(draw):
    """Chunked and sliced, with keys a, b and c."""
    lengths = draw(st.lists(st.integers(0, 12), min_size=1, max_size=3))
    columns = {}
    for name in "abc":
        kind = draw(st.sampled_from(list(KINDS)))
        cells = KINDS[kind] | st.none() if draw(st.booleans()) else KINDS[kind]
        chunks = [draw(st.lists(cells, min_size=n + 1, max_size=n + 1)) for n in lengths]
        columns[name] = pa.chunked_array([pa.array(chunk, kind)[1:] for chunk in chunks])
    return pa.table({"row": pa.array(range(sum(lengths)), pa.int64()), **columns})


def lateness(value):
    return 2 if value is None else int(value != value)


def ordered(rows, by, descending):
    def compare(x, y):
        for name, down in zip(by, descending, strict=True):
            a, b = x[name], y[name]
            if lateness(a) != lateness(b):
                return lateness(a) - lateness(b)
            if not lateness(a) and a != b:
                return 1 if (a > b) != down else -1
        return 0

    return sorted(rows, key=functools.cmp_to_key(compare))


def groups(rows, per):
    def key(row):
        return [lateness(row[name]) or (row[name],) for name in per]

    return [
        list(group) for _, group in itertools.groupby(ordered(rows, per, [False] * len(per)), key)
    ]


def numbers(rows):
    return [row["row"] for row in (rows.to_pylist() if isinstance(rows, pa.Table) else rows)]


NAMES = st.lists(st.sampled_from("abc"), min_size=1, max_size=2, unique=True)


@given(tables(), NAMES, st.just([]) | NAMES, st.integers(0, 3), st.data())
def test_queries_match_plain_python(r, table, by, per, k, data):
    rows = table.to_pylist()
    down = [data.draw(st.booleans()) for _ in by]
    assert numbers(r.tables.sort(table, by, down)) == numbers(ordered(rows, by, down))
    best = [row for group in groups(rows, per) for row in ordered(group, by, down)[:k]]
    assert numbers(r.tables.topk(table, k, by, per, down)) == numbers(best)
    distinct = [
        {name: group[0][name] for name in by} | {"count": len(group)} for group in groups(rows, by)
    ]
    assert repr(r.tables.unique(table, by).to_pylist()) == repr(distinct)

    drawn = numbers(r.tables.sample(table, k, per=by, seed=1))
    assert len(set(drawn)) == len(drawn)
    homes = [numbers(group) for group in groups(rows, by) for _ in group[:k]]
    assert all(row in home for row, home in zip(drawn, homes, strict=True))


DAY = datetime.datetime(2027, 1, 1, tzinfo=datetime.timezone.utc)
REQUESTS = pa.table(
    {
        "endpoint": ["b", "a", None, "b", "a", "c"],
        "ms": [10, None, 7, 20, 3, None],
        "id": [2**62 + 1, None, 2, 3, 4, 5],
        "at": [DAY + datetime.timedelta(hours) for hours in range(6)],
    }
)


@pytest.fixture(params=["pyarrow", "pandas", "nullable pandas", "polars"])
def requests(request):
    library = pytest.importorskip(request.param.split()[-1])
    if request.param == "polars":
        return library.from_arrow(REQUESTS).with_columns(
            library.col("endpoint").cast(library.Categorical)
        )
    if request.param == "pandas":
        return REQUESTS.to_pandas(strings_to_categorical=True, integer_object_nulls=True)
    return REQUESTS if library is pa else REQUESTS.to_pandas(types_mapper=library.ArrowDtype)


def as_lists(result, like):
    assert type(result) is type(like)
    return (
        pa.Table.from_pandas(result) if hasattr(result, "iloc") else pa.table(result)
    ).to_pydict()


def test_each_library_gets_its_own_kind_back(r, requests):
    with r.trace() as trace:
        best = as_lists(r.tables.topk(requests, 1, "ms", per="endpoint", largest=False), requests)
        spread = as_lists(
            r.tables.quantile(requests, [0.5, 0.99], ["ms", "at"], "endpoint"), requests
        )
    assert len(trace.calls) == 2
    assert best["id"] == [4, 2**62 + 1, 5, 2]
    assert list(spread) == ["endpoint", "ms_p50", "ms_p99", "at_p50", "at_p99"]
    assert (spread["endpoint"], spread["ms_p99"]) == (["a", "b", "c", None], [3, 19.9, None, 7])
    assert spread["at_p50"][0] == DAY + datetime.timedelta(2.5)
    assert as_lists(r.tables.quantile(requests, 0.5, "ms"), requests) == {"ms_p50": [8.5]}
    assert as_lists(r.tables.unique(requests, "endpoint"), requests)["count"] == [2, 2, 1, 1]
    assert as_lists(r.tables.sort(requests, "id", True), requests)["id"] == [
        2**62 + 1,
        5,
        4,
        3,
        2,
        None,
    ]


def test_an_ordered_dictionary_keeps_its_order(r):
    sizes = pa.DictionaryArray.from_arrays([2, 0, 1], ["small", "medium", "large"], ordered=True)
    assert r.tables.sort(pa.table({"size": sizes}), "size")["size"].to_pylist() == [
        "small",
        "medium",
        "large",
    ]


def test_weighted_draws_in_each_group(r):
    table = pa.table({"group": np.arange(40_000) // 4, "w": [3, 0, None, 1] * 10_000})
    drawn = r.tables.sample(table, 1, "w", per="group", seed=1)["w"].to_numpy()
    assert len(drawn) == 10_000
    assert abs((drawn == 3).mean() - 0.75) < 0.02
    assert len(r.tables.sample(table, 3, "w", per="group")) == 20_000


def test_a_long_table_is_gathered_in_parts(r):
    x = np.random.default_rng(0).permutation(2_200_000)
    assert np.array_equal(r.tables.sort(pa.table({"x": x}), "x")["x"], np.arange(len(x)))


def test_with_asyncio(server):
    async def query():
        async with riffle.aio.connect(server.tcp) as r:
            return await r.tables.topk(REQUESTS, 1, "ms")

    assert asyncio.run(query())["ms"].to_pylist() == [20]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda t: t.sort(REQUESTS, "Endpont"), "did you mean 'endpoint'"),
        (lambda t: t.sort(REQUESTS, []), "names no column"),
        (lambda t: t.sort(REQUESTS, "ms", [True, False]), "descending has 2 entries"),
        (lambda t: t.sort({"a": [1]}, "a"), "table is a dict"),
        (lambda t: t.sort(pa.table({"a": [["x"]]}), "a"), "must hold numbers, times or text"),
        (lambda t: t.quantile(REQUESTS, 0.5, "endpoint"), "must hold numbers or times"),
        (lambda t: t.unique(pa.table({"count": [1]}), "count"), "two columns named 'count'"),
        (lambda t: t.sample(REQUESTS, 5, "ms"), "only 4 rows have a positive weight"),
        (lambda t: t.sample(pa.table({"w": [1, -1]}), 1, "w"), r"weights\[1\] is -1"),
    ],
)
def test_bad_arguments(r, call, message):
    with pytest.raises(riffle.InvalidArgument, match=message):
        call(r.tables)


@pytest.mark.parametrize("reach", [2**15, 2**31])
@pytest.mark.parametrize("stray", [0, 2**15, -(2**31) - 1])
def test_small_integers_keep_their_order_beside_a_large_one(r, reach, stray):
    keys = np.random.default_rng(1).integers(-reach, reach, 300_000)
    keys[-7] = stray
    assert np.array_equal(r.tables.sort(pa.table({"k": keys}), "k")["k"], np.sort(keys))
