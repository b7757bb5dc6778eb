"""The riffle command."""

import io
import json
import os
import subprocess

import numpy as np
import pytest

from support import BIN, model
from support.cli import on_a_terminal, run
from support.model import assert_same, normal


@pytest.fixture(autouse=True)
def some_scores(workplace):
    np.save("x.npy", np.float32([0.1, np.nan, 7, -np.inf, 7]))


def npy_bytes(x, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, np.asanyarray(x), version)
    return file.getvalue()


def test_a_pipe_gets_csv_and_a_terminal_a_table():
    assert run("topk x.npy -k 3") == "values,indices\n7,2\n7,4\n0.1,0\n"
    assert on_a_terminal("topk x.npy -k 2 --smallest").splitlines() == [
        "   values  indices",
        "-Infinity        3",
        "      0.1        0",
    ]


def test_json_is_strict_and_nested():
    np.save("m.npy", [[1.5, np.nan], [np.inf, 2]])
    got = json.loads(run("topk m.npy -k 2 --format json"))
    assert got == {"values": [[1.5, "NaN"], ["Infinity", 2]], "indices": [[0, 1], [0, 1]]}


def test_rows_and_segments_are_labelled():
    np.save("m.npy", [[1, 5], [4, 2]])
    np.save("offsets.npy", [0, 2, 2, 5])
    assert run("topk m.npy -k 1") == "axis0,axis1,values,indices\n0,0,5,1\n1,0,4,0\n"
    assert (
        run("topk x.npy -k 1 --offsets offsets.npy") == "segment,values,indices\n0,0.1,0\n2,7,2\n"
    )


@pytest.mark.parametrize(
    ("x", "text"),
    [
        (np.uint64([2**64 - 1]), "18446744073709551615"),
        (np.int8([-128]), "-128"),
        (np.float16([-(2.0**-24)]), "-5.9604645e-08"),
        (np.float64([1 / 3]), "0.3333333333333333"),
        ([True], "true"),
        (np.array(["1969-12-31T23:59:59.250"], "M8[ms]"), "1969-12-31T23:59:59.250"),
        (np.array([5], "m8[h]"), "5 h"),
        (np.array(["NaT"], "M8[D]"), "NaT"),
    ],
)
def test_values_print_exactly(x, text):
    assert run("kth - -k -1", input=npy_bytes(x)) == f"values,indices\n{text},0\n"


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("dtype", ["<f4", ">f8", ">i2", "|u1", ">M8[15s]", "<f2"])
def test_every_kind_of_npy_file_gives_the_same_answer(version, order, dtype):
    x = np.asarray(np.abs(normal((70, 3, 2, 66)) * 40).astype(int).astype(dtype), order=order)
    run("topk - -k 2 --axis 1 -o v.npy --indices i.npy", input=npy_bytes(x, version))
    assert_same((np.load("v.npy"), np.load("i.npy")), model.topk(x, 2, axis=1))


def test_take_moves_any_payload():
    rows = (normal((5, 2)) + 1j).astype(">c8")
    np.save("rows.npy", rows)
    run("topk x.npy -k 2 --indices at.npy --index-dtype int32")
    run("take rows.npy at.npy -o rows.npy")
    assert_same(np.load("rows.npy"), rows[[2, 4]])


def test_the_order_commands():
    np.save("group.npy", [1, 0, 1, 0, 0])
    np.save("offsets.npy", [0, 2, 5])

    def column(line):
        return " ".join(run(line).split()[1:])

    assert column("sort x.npy") == "-Infinity 0.1 7 7 NaN"
    assert column("argsort x.npy --descending --nans first") == "1 2 4 0 3"
    assert column("argsort x.npy --offsets offsets.npy") == "0 1 3 2 4"
    assert column("sort_by_key group.npy x.npy") == "0,NaN 0,-Infinity 0,7 1,0.1 1,7"
    assert column("sorted-order group.npy x.npy:desc") == "4 3 1 2 0"
    run("sort x.npy -o sorted.npy --indices order.npy")
    assert column("take-along-axis group.npy order.npy") == "0 1 1 0 0"
    assert column("searchsorted sorted.npy x.npy --side right") == "2 5 4 1 4"
    assert "sorted[2] belongs before sorted[1]" in run("searchsorted x.npy x.npy", status=2)


def test_named_tensors():
    run("put x.npy --name a,b")
    assert run("ls") == 'name,dtype,shape,bytes\n"a,b",float32,[5],20\n'
    assert run("topk @a,b -k 1") == "values,indices\n7,2\n"
    run("get a,b -o back.npy")
    assert_same(np.load("back.npy"), np.load("x.npy"))
    assert 'no tensor is named "typo"' in run("rm a,b typo", status=2)
    run("rm @a,b")
    assert json.loads(run("ls --format json")) == []
    assert json.loads(run("info --format json"))["memory_limit"] == 8 << 30
    assert run("health") == "serving\n"


def test_with_no_server_it_starts_a_private_one(monkeypatch):
    monkeypatch.delenv("RIFFLE_SERVER")
    assert run("kth x.npy -k 2") == "values,indices\n0.1,0\n"
    for line in ("put x.npy --name x", "topk @x -k 1", "ls"):
        assert "needs a running server" in run(line, status=2)


def test_a_terminal_shows_progress_and_clears_it(server):
    np.lib.format.open_memmap("big.npy", "w+", np.uint8, (1 << 30,))
    shown = on_a_terminal(f"topk big.npy -k 1 --server {server.tcp}")
    assert "sending [" in shown
    assert shown.rpartition("\033[K")[2] == "values  indices\n     0        0\n"


GOOD = npy_bytes(np.arange(6))


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (b"", "it is empty"),
        (b"1,2,3\n", "it has 3 columns"),
        (b"PK\3\4", "zip"),
        (GOOD[:4], "cut off within its header"),
        (GOOD[:50], "cut off within its header"),
        (GOOD[:-1], "cut off: int64 of shape (6,) has 48 bytes, but 47"),
        (GOOD + GOOD, "more than one array"),
        (GOOD.replace(b"\1\0", b"\x09\0", 1), "version 9"),
        (GOOD.replace(b"(6,), }" + b" " * 20, b"(4294967296, 4294967296), }"), "overflows"),
        (GOOD.replace(b"(6,), }", b"(-6,),}"), "negative"),
        (GOOD.replace(b"descr", b"dtype"), "no 'descr'"),
        (GOOD.replace(b"<i8", b"\033[J"), r'dtype is "\x1b[J"'),
        (npy_bytes(["text"]), 'dtype is "<U4"'),
        (npy_bytes(np.zeros(1, "i4,f4")), "records"),
        (npy_bytes(np.array([{}])), 'dtype is "|O"'),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_explained(contents, cause):
    assert cause in run("topk - -k 1", status=2, input=contents)


@pytest.mark.parametrize(
    ("line", "status", "cause"),
    [
        ("topk x.npy", 2, "-k is required"),
        ("topk x.npy -k 6", 2, "k is 6"),
        ("topk x.npy -k 1.5", 2, '"1.5" is no 64-bit integer'),
        ("topk x.npy -k 1 --axis 2", 2, "axis is 2"),
        ("topk x.npy -k 1 --nans drop", 2, "--nans"),
        ("topk absent.npy -k 1", 2, 'cannot read "absent.npy": No such file'),
        ("topk . -k 1", 2, "Is a directory"),
        ("topk x.npy -k 1 -o v.txt", 2, "must end in .npy"),
        ("topk x.npy -k 1 -o v.npy --indices ./v.npy", 2, "two outputs"),
        ("topk x.npy -k 1 -o v.npy --indices absent/i.npy", 2, 'cannot write "absent/i.npy"'),
        ("topk x.npy -k 1 --server unix:absent", 1, "unix:absent is unavailable"),
        ("shuffle x.npy", 2, "shuffle"),
    ],
)
def test_a_wrong_call_is_explained_and_writes_nothing(line, status, cause):
    assert cause in run(line, status)
    assert os.listdir() == ["x.npy"]


def test_a_closed_pipe_is_quiet_but_a_full_disk_is_not():
    np.save("many.npy", normal(100_000))
    command = f"set -o pipefail; {BIN}/riffle topk many.npy -k 100000"
    piped = subprocess.run(["bash", "-c", f"{command} | head -1"], capture_output=True)
    assert (piped.returncode, piped.stderr) == (0, b"")
    full = subprocess.run(["bash", "-c", f"{command} >/dev/full"], capture_output=True)
    assert (full.returncode, b"No space left" in full.stderr) == (1, True)


def test_a_long_pipe_comes_out_whole_and_in_order():
    numbers = np.random.default_rng(1).integers(10**9, size=500_000)
    lines = "".join(f"{number}\n" for number in numbers)
    assert run("sort -", input=lines.encode()).split() == ["values", *map(str, np.sort(numbers))]


def test_quantiles():
    assert run("median x.npy") == "values\nNaN\n"
    assert run("median x.npy --skip-nans --format json") == '{"values":3.550000000745058}\n'
    np.save("m.npy", np.arange(10).reshape(2, 5))
    assert run("quantile m.npy -q 0.5,1") == "q,values\n0.5,4.5\n1,9\n"
    assert run("quantile m.npy -q 0.6 --axis 1 --method higher") == "values\n3\n8\n"
    np.save("w.npy", [0, 9, 1, 1, 1])
    assert (
        run("quantile m.npy -q 0.5 --axis 1 --method inverted_cdf --weights w.npy")
        == "values\n1\n6\n"
    )
    assert "q[1] is 99; it must be from 0 to 1" in run("quantile m.npy -q 0.5,99", 2)
    assert "is no number" in run("quantile m.npy -q half", 2)


def test_threshold():
    assert (
        run("threshold x.npy --low=-inf --high 0.1")
        == "segment,values,indices\n0,0.1,0\n0,-Infinity,3\n"
    )
    np.save("m.npy", [[1, 2], [3, 4]])
    np.save("low.npy", [2, 3])
    got = json.loads(run("threshold m.npy --low low.npy --format json"))
    assert got == {"values": [2, 3, 4], "indices": [1, 0, 1], "offsets": [0, 1, 3]}


def test_groups():
    np.save("ids.npy", [7, 3, 7])
    assert run("unique ids.npy") == "values,indices,counts\n3,1,1\n7,0,2\n"
    assert json.loads(run("unique ids.npy --unsorted --format json"))["inverse_indices"] == [
        0,
        1,
        0,
    ]
    assert run("group-by ids.npy") == "segment,order\n0,1\n1,0\n1,2\n"
    run("unique ids.npy -o distinct.npy")
    assert run("lookup distinct.npy ids.npy") == "indices\n1\n0\n1\n"


def test_samplers_give_what_python_gives(r):
    weights = np.float32([[1, 0, 3], [2, 2, 2]])
    np.save("w.npy", weights)
    np.save("c.npy", [4, 8, 16])
    np.save("seeds.npy", [5, 6])
    for line, want in {
        "randint --low=-3 --high 9 --shape 2,4": r.randint(-3, 9, (2, 4), 7),
        "choice 1000 -k 5 --stream 2": r.choice(1000, 5, 7, 2),
        "permutation 9": r.permutation(9, 7),
        "multinomial w.npy -n 2 --no-replace": r.multinomial(weights, 2, False, seed=7),
        "sample-logits w.npy --top-p 0.9": r.sample_logits(weights, top_p=0.9, seed=7),
        "perfect-tile c.npy --parts 3 --max-innermost 2": r.perfect_tile([4, 8, 16], 3, 2, seed=7),
        "categorical c.npy w.npy": r.categorical([4, 8, 16], weights, seed=7).value,
        "location c.npy --decision 9": np.int64(8),
        "sample c.npy -n 2": np.array([4, 8, 16])[r.choice(3, 2, 7)],
    }.items():
        run(f"{line} --seed 7 -o got.npy")
        assert_same(np.load("got.npy"), want)
    run("permutation 9 --seed seeds.npy -o got.npy")
    assert_same(np.load("got.npy"), r.permutation(9, [5, 6]))
    assert "number of rows, 3" in run("sample c.npy -n 4", 2)
