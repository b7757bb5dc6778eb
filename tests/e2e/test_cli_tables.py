"""The riffle command on delimited text."""

import csv
import io
import json
import random
import subprocess
from pathlib import Path

import numpy as np
import pytest

from support import BIN
from support.cli import on_a_terminal, run

pytestmark = pytest.mark.usefixtures("workplace")

SALES = [
    ["region", "product", "revenue"],
    ["west", 'disk, 5"', "10.50"],
    ["east", "two\nlines", "9"],
    ["", "ink", "100"],
    ["west", "pen", "NA"],
    ["Éire", "cap", "-3"],
    ["east", "mug", "1e2"],
    ["west", "hat", "30.25"],
]
BY_REGION_AND_REVENUE = ["mug", "two\nlines", "hat", 'disk, 5"', "pen", "cap", "ink"]


def text_of(rows, **dialect):
    file = io.StringIO()
    csv.writer(file, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return file.getvalue()


def on(text, line, status=0):
    Path("t.csv").write_bytes(text.encode() if isinstance(text, str) else text)
    command, _, flags = line.partition(" ")
    return run(f"{command} t.csv {flags}", status)


def column(output, name):
    return [row[name] for row in json.loads(output)]


def test_rows_come_out_as_they_went_in():
    order = [0, 6, 2, 7, 1, 4, 5, 3]
    assert on(text_of(SALES), "sort --by region,revenue:desc") == text_of(SALES[i] for i in order)


def decimal_commas(rows):
    return [[*row[:2], row[2].replace(".", ",")] for row in rows]


@pytest.mark.parametrize(
    "text",
    [
        *(text_of(SALES, delimiter=delimiter) for delimiter in ";\t|"),
        text_of(decimal_commas(SALES), delimiter=";"),
        text_of(decimal_commas(SALES)),
        "\ufeff" + text_of(SALES, lineterminator="\r\n"),
        "sep=;\n" + text_of(SALES, delimiter=";"),
        text_of(SALES, quoting=csv.QUOTE_ALL).rstrip("\n"),
        "\n" + text_of([*SALES[:3], [], ["", "", ""], *SALES[3:], []]),
        text_of([[" Region", "product", "REVENUE "], *SALES[1:]]),
        text_of(SALES).replace("NA", "null"),
    ],
)
def test_files_as_people_save_them(text):
    output = on(text, "sort --by region,revenue:desc --format json")
    assert column(output, "product") == BY_REGION_AND_REVENUE


@pytest.mark.parametrize("delimiter", ",\t")
@pytest.mark.parametrize("line_break", ["\n", "\r\n", "\r"])
def test_a_quote_in_a_row_changes_none_of_its_other_cells(delimiter, line_break):
    generator = random.Random(2)
    letters = "ab'\\ \té".replace(delimiter, "")
    cells = ["".join(generator.choices(letters, k=generator.randrange(5))) for _ in range(900)]

    def read(last):
        rows = [["a", "b", "c"], *([*cells[i : i + 2], last] for i in range(0, len(cells), 2))]
        text = "".join(delimiter.join(row) + line_break for row in rows)
        return json.loads(on(text, "sort --by c --format json"))

    assert read("x") == read('"x"')
    assert [row["b"] for row in read("x")] == [cell.strip(" \t") for cell in cells[1::2]]


@pytest.mark.parametrize("rest", ['"open\n3,4\n', "lost"])
def test_text_after_a_stray_line_break_is_not_dropped(rest):
    assert "line 3 has a line break" in on(f"a,b\n1,2\n2,3\r{rest}", "sort --by a", status=2)


def test_a_row_of_totals_is_not_taken_for_data():
    text = "item,n\npen,2\nink,3\nTotal,5\n,\n"
    assert 'line 4, "Total,5", looks like a total' in on(text, "topk -k 1 --by n", status=2)
    assert on(text, "topk -k 1 --by n --footer 1") == "item,n\nink,3\n"
    assert on(text, "topk -k 1 --by n --footer 0") == "item,n\nTotal,5\n"


def test_no_header_and_a_title():
    assert (
        column(on(text_of(SALES[1:]), "sort --by 1,3:desc --format json"), "2")
        == BY_REGION_AND_REVENUE
    )
    for title in ("Sales of 2026\n", "Sales of 2026,,\n"):
        assert "--skip 1" in on(title + text_of(SALES), "sort --by revenue", 2)
        assert on(title + text_of(SALES), "topk -k 1 --by revenue --skip 1").endswith(",ink,100\n")


def test_queries_per_group():
    text = text_of(SALES)
    best = on(text, "topk -k 1 --by revenue --per region --format json")
    assert json.loads(best)[0] == {"region": "east", "product": "mug", "revenue": 100}
    assert column(best, "region") == ["east", "west", "Éire", None]
    assert on(text, "quantile -q 0.5,0.999 --of revenue --per region").splitlines()[:2] == [
        "region,revenue_p50,revenue_p99.9",
        "east,54.5,99.909",
    ]
    assert on(text, "unique --by region") == "region,count\neast,2\nwest,3\nÉire,1\n,1\n"
    assert on("k;v\na;1,5\na;2\nb;\n", "median --of v --per k") == "k;v_p50\na;1,75\nb;\n"
    assert on(text, "argsort --by revenue").split() == ["indices", *"4106253"]


@pytest.mark.parametrize(
    ("line", "text", "records"),
    [
        ("sort --by a", "a,b\n", []),
        ("topk -k 1 --by a --per b", "a,b\n", []),
        ("unique --by a", "a,count\n", []),
        ("sample -n 1 --per a", "a,b\n", []),
        ("median --of a --per b", "b,a_p50\n", []),
        ("median --of a,b", "a_p50,b_p50\n,\n", [{"a_p50": None, "b_p50": None}]),
    ],
)
def test_a_table_with_no_rows(line, text, records):
    assert on("a,b\n", line) == text
    assert json.loads(on("a,b\n", f"{line} --format json")) == records


def test_sampling_rows():
    text = "name,group,w\na,1,0\nb,1,2\nc,2,1\nd,2,\ne,2,5\n"
    drawn = on(text, "sample -n 3 --weights w --seed 1 --format json")
    assert sorted(column(drawn, "name")) == ["b", "c", "e"]
    assert column(on(text, "sample -n 1 --per group --format json"), "group") == [1, 2]
    assert "line 3: the weight -2" in on(text.replace("1,2", "1,-2"), "sample -n 1 --weights w", 2)


def test_one_number_a_line_is_a_tensor():
    assert run("quantile - -q 0.5,1", input=b"3\nNA\n1\n\n2\n") == "q,values\n0.5,2\n1,3\n"
    assert run("topk - -k 1 --format json", input=b"3\r\n9\r\n") == '{"values":[9],"indices":[1]}\n'
    assert run("median -", input=b"ms\n1\n2\n") == "ms_p50\n1.5\n"
    Path("t.csv").write_text(text_of(SALES))
    assert run("kth t.csv:revenue -k 1") == "values,indices\n-3,4\n"


@pytest.mark.parametrize(
    ("cells", "flags"),
    [
        (["-9223372036854775808", "9007199254740992", "9007199254740993"], ""),
        (["9", "18446744073709551614", "18446744073709551615"], ""),
        (["-inf", "+2", "1,234.5", "1,234,567"], ""),
        (["0,5", "1,234", "1.234,5"], ""),
        (["2024-03-01T10:00+02:00", "2024-03-01 09:00:00.5Z", "9999-12-31T00:00Z"], ""),
        (["2024/3/9", "2024-03-10"], ""),
        (["10 Main St", "9 Main St", "Z", "a", "é"], ""),
        (["(7)", "$5", "1,234", "$2,000.50"], "--type key:number"),
        (["1,234", "2", "1.234"], "--type key:decimal-comma"),
        (["3/1/2024", "1/2/2024 9:05", "1/2/2024 10:00"], "--type key:dmy"),
        (["1/2/2024", "3/1/2024"], "--type key:mdy"),
        (["10", "9", "NA", "x"], "--type key:text"),
        (["9", "10", "-"], "--null -"),
    ],
)
def test_cells_are_read_for_what_they_are(cells, flags):
    text = text_of([["key", "other"], *([cell, "?"] for cell in reversed(cells))])
    assert [row[0] for row in csv.reader(io.StringIO(on(text, f"sort --by key {flags}")))][
        1:
    ] == cells


@pytest.mark.parametrize(
    ("cell", "others", "flag"),
    [
        ("oops", "5", "--type key:text"),
        ("1,234", "5", "--type key:decimal-comma"),
        ("$5", "$6", "--type key:number"),
        ("5 kg", "12 kg", "--type key:text"),
        ("3/1/2024", "12/1/2024", "--type key:dmy"),
        ("1 Mar 2024", "2 Feb 2024", "--type key:text"),
        ("9:05", "10:00", "--type key:text"),
        ("1,5", "2.5", "--type key:text"),
        ("9007199254740993", "0.5", "--type key:number"),
        ("18446744073709551615", "-2", "--type key:number"),
        ("2024-03-01", "2024-03-01T00:00Z", "--type key:text"),
        ("2024-03-01T00:00+05:3", "2024-03-01T00:00+05:30", "--type key:text"),
        ("2024-03-01T00:00-2500", "2024-03-01T00:00-0500", "--type key:text"),
    ],
)
def test_doubt_names_the_line_the_cell_and_a_flag(cell, others, flag):
    text = text_of([["id", "key"], [1, cell], *([[2, others]] * 3)])
    message = on(text, "sort --by key", 2)
    assert f'line 2: "{cell}" in column "key"' in message
    assert flag in message
    assert on(text, "sort --by id") == text
    # Groups need only equality, which text gives.
    groups = [["key", "count"], *sorted([[cell, 1], [others, 3]])]
    assert on(text, "unique --by key") == text_of(groups)


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        (text_of(SALES), "sort --by revnue", 'did you mean "revenue"?'),
        (text_of(SALES), "sort", "it has 3 columns"),
        (text_of(SALES), "sort --by region --axis 0", "--axis is for tensors"),
        (text_of(SALES), "median --of product", "is no number"),
        (text_of(SALES).encode("utf-16"), "sort --by region", "if it is UTF-16"),
        (b"PAR1\0\1PAR1", "sort --by a", "pyarrow.parquet.read_table"),
        ("a,b\n1,2\n3,4\n5,6,7\n", "sort --by a", "line 4 has 3 cells"),
        ('a,b\n1,"x\n2,y\n3,"z"\n4,w\n', "sort --by a", "line 2 has a quote that is not closed"),
        ("a,a\n1,2\n", "sort --by a", "2 columns are named"),
        ("pear\napple\n", "unique", "--header or --no-header"),
        ("a|b;c\nd|e;f\n", "sort --by 1 --no-header", "choose one with --delimiter"),
        (b"a,b\n1,caf\xe9\n", "sort --by a --format json", "is not UTF-8"),
        ("", "sort --by a", "it is empty"),
    ],
)
def test_bad_input_is_explained(text, line, message):
    Path("t.csv").write_bytes(text.encode() if isinstance(text, str) else text)
    command, *flags = line.split()
    done = subprocess.run([BIN / "riffle", command, "t.csv", *flags], capture_output=True)
    assert (done.returncode, done.stdout) == (2, b"")
    assert message in done.stderr.decode(errors="replace")


@pytest.mark.parametrize("names", [10**4, 10**6])
def test_a_large_file_with_quoted_lines_and_a_late_surprise(names):
    """Chunks start inside cells, the texts are many, and the integers turn out to be floats."""
    generator = random.Random(1)
    rows = [
        [
            f"prefix in common {generator.randrange(names)}",
            generator.randrange(99),
            "x,y,z\n" * (i % 9),
        ]
        for i in range(200_000)
    ]
    rows[-1][1] = 0.5
    on(text_of([["name", "n", "note"], *rows]), "sort --by name,n:desc -o sorted.csv")
    rows.sort(key=lambda row: (row[0], -row[1]))
    assert Path("sorted.csv").read_text() == text_of([["name", "n", "note"], *rows])
    piped = subprocess.run(
        f"set -o pipefail; {BIN}/riffle sort t.csv --by n | head -1",
        shell=True,
        executable="bash",
        capture_output=True,
    )
    assert (piped.returncode, piped.stdout, piped.stderr) == (0, b"name,n,note\n", b"")


def test_many_distinct_texts_sort_by_their_bytes():
    generator = random.Random(3)
    starts = ["a", "site/", "site/pages/long", "site/pages/longer", "é"]
    texts = [
        start + "".join(generator.choices("xyz_é", k=generator.randrange(14)))
        for start in generator.choices(starts, [1, 30, 30, 30, 1], k=400_000)
    ]
    output = on("\n".join(["name", *texts]), "sort --by name")
    assert output.split() == ["name", *sorted(texts, key=str.encode)]


def test_every_format_of_many_rows():
    texts = ["plain ~", 'a"b', "c\\d", "é", "\x7f"]
    rows = [{"n": n, "text": texts[n % 5]} for n in range(40_000)]
    text = text_of([rows[0], *(row.values() for row in reversed(rows))])
    assert on(text, "sort --by n --format json") == json.dumps(rows, separators=",:") + "\n"
    aligned = on(text, "sort --by n --format table").splitlines()
    assert [line[:5] for line in aligned] == [f"{n:>5}" for n in ["n", *range(40_000)]]
    assert "is not UTF-8" in on(text.encode() + b"30000,\xff\n", "sort --by n -o late.json", 2)
    assert not Path("late.json").exists()


@pytest.mark.parametrize("format_name", ["auto", "csv", "json"])
def test_control_characters_never_reach_a_terminal(format_name):
    Path("t.csv").write_text("a,b\x1b[2J\n1,\x1b]0;x\x07\x9b\n")
    for command in (
        "sort t.csv --by a",
        "unique t.csv --by 2 --header",
        "median t.csv --of 2 --header",
    ):
        shown = on_a_terminal(f"{command} --format {format_name}")
        assert "[2J" in shown
        assert not set(shown) & set("\x1b\x07\x9b")


def test_describe():
    np.save("x.npy", [0.5, 1, 1.5, 9, np.nan, np.inf])
    got = json.loads(run("describe x.npy --bins 2 --format json"))
    assert (got["count"], got["missing"], got["min"], got["p50"], got["max"]) == (
        5,
        1,
        0.5,
        1.5,
        "Infinity",
    )
    assert got["histogram"] == {"edges": [0, 5, 10], "counts": [3, 1]}
    assert on_a_terminal("describe x.npy --bins 2").splitlines()[-2].endswith("3  " + "#" * 40)
    text = "name,day,n,none\na,2027-01-01,7,\nb,2027-01-03,,\n"
    day, n, none = json.loads(on(text, "describe --format json"))
    assert (day["p50"][:10], n["missing"], n["histogram"]["counts"], none["count"]) == (
        "2027-01-02",
        1,
        [1],
        0,
    )


def test_completion():
    script = run("completion bash") + "COMP_WORDS=(riffle topk --pe); COMP_CWORD=2; _riffle"
    assert (
        subprocess.check_output(["bash", "-c", script + '; echo "${COMPREPLY[@]}"']) == b"--per\n"
    )
