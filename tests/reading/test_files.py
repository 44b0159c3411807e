import gzip
import io
import pickle
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

from cdsym.errors import InputError, LimitError
from cdsym.reading import read_table, source, table_from_frame

CLEAN = "x,y\n1.25,-0.5\n0.001,1234.5\n-3.125,7.25\n"
ROWS = CLEAN.removeprefix("x,y\n")
VALUES = [[1.25, -0.5], [0.001, 1234.5], [-3.125, 7.25]]


@pytest.fixture
def read(tmp_path):
    def read(content, columns=None):
        path = tmp_path / "table"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, columns)

    return read


def with_first_column(cells, name):
    return "".join(map("{},{}\n".format, [name, *cells], CLEAN.splitlines()))


SAME_AS_CLEAN = {
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", "   "),
    "comma and space": CLEAN.replace(",", ", "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "decimal commas and spaces": CLEAN.replace(",", " ").replace(".", ","),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode()),
    "title with numbers": "Run 3, 2024\n12\n\n" + CLEAN,
    "padded title": "Points,\n,\n" + CLEAN,
    "commented header": "# made today\n# x y\n" + ROWS.replace(",", " "),
    "trailing comment": CLEAN.replace("-0.5", "-0.5  # checked, twice"),
    "units": "x,y\nmm,kg\n" + ROWS,
    "totals": CLEAN + "Total,1241.25\n",
    "footer": CLEAN + "\nExported by hand\n",
    "trailing delimiter": CLEAN.replace("\n", ",\n"),
    "fortran": CLEAN.replace("0.001", "1D-3"),
    "minus sign": CLEAN.replace("-", "\N{MINUS SIGN}"),
    "thousands": CLEAN.replace("1234.5", '"1,234.5"'),
    "labels": with_first_column(['"a, b"', "point 2", "c"], "site"),
    "dates": with_first_column(["2024-01-02", "2024-01-03", "2024-01-04"], "day"),
    "pandas index": with_first_column([7, 2, 40], ""),
    "named index": with_first_column([1, 2, 3], "id"),
    "R row names": '"x" "y"\n"1" 1.25 -0.5\n"2" 0.001 1234.5\n"3" -3.125 7.25\n',
}


@pytest.mark.parametrize("name", SAME_AS_CLEAN)
def test_a_file_as_people_save_it_equals_the_clean_one(read, name):
    table = read(SAME_AS_CLEAN[name])
    assert table.names == ("x", "y")
    assert table.floats.tolist() == VALUES
    assert table.exact().tolist() == [[Fraction(str(v)) for v in row] for row in VALUES]
    assert table.rounding == read(CLEAN).rounding


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("1.2x,3.5\n" + ROWS, "line 1, column 1: '1.2x'"),
        ("abc,3.5\n" + ROWS, "line 1, column 1: 'abc'"),
        ("1.5 3.5\n" + ROWS, "line 1 .* 1 cell"),
        ("1..5\n2.5\n3.5\n", "line 1, column 1"),
        ("NaN,NaN\n" + ROWS, "line 1, column 1"),
        (CLEAN + "oops,1\n", r"line 5, column 1 \('x'\)"),
        (CLEAN + "#N/A,1\n", "line 5, column 1"),
        (CLEAN + "\n# gap\n1,nan\n", r"line 7, column 2 \('y'\)"),
        (CLEAN + "1,\n", "line 5, column 2 .* empty"),
        (CLEAN + "1,2,3\n", "line 5 .* 3 cells"),
        (CLEAN + "1/0,2\n", "divides by zero"),
        (CLEAN + "-1.874,1241.25\n", "sum of the rows"),
        ("x,y\n1.5,12%\n2.5,13%\n", "'12%'"),
        ("x\n1,5\n2,25\n", "sep=;"),
        ("1,5\n-0,25\n", "sep=;"),
        ("x\n1 234.5\n2 345.5\n", "sep=;"),
        ("x,y\n1,5,2,5\n3,5,4,5\n", "2 names .* 4 cells"),
        ("x\ty\n1,234\t2\n5,678\t3\n", "1234 or 1.234"),
        ("x;y\n1,5;2,5\n1,25;3.5\n", "decimal mark"),
        ("0,1\n" + ROWS, "header or a point"),
        ("2020,2021,2022\n0.5,0.25,1.5\n", "header or a point"),
        ("", "empty"),
        ("x,y\n", "no rows"),
        (b"PK\x03\x04\x14\x00\x00\x00\x08\x00", "not text"),
        (gzip.compress(CLEAN.encode())[:-9], "gzip"),
    ],
)
def test_a_bad_or_ambiguous_file_names_the_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.parametrize("cell", ["1e999999999", "1e-999999999"])
def test_a_huge_exponent_is_refused(read, cell):
    with pytest.raises(LimitError, match="line 5, column 1"):
        read(f"{CLEAN}{cell},1\n")


def test_unpacked_size_is_limited(read, monkeypatch):
    monkeypatch.setattr(source, "MAX_BYTES", 1000)
    with pytest.raises(LimitError):
        read(gzip.compress(b"1,2\n" * 1000))


def test_a_folder_or_missing_file_is_bad_input(tmp_path):
    for path in (tmp_path, tmp_path / "absent.csv"):
        with pytest.raises(InputError, match="readable table"):
            read_table(path)


def test_counting_data_is_not_an_index(read):
    assert read("x,y\n0,1\n1,6\n2,63\n").names == ("x", "y")
    assert read("0,1\n1,6\n2,63\n").floats.shape == (3, 2)
    assert read("id,y\n4,1\n1,6\n2,63\n").names == ("id", "y")


@pytest.mark.parametrize("index", [True, False])
def test_the_numbered_header_of_pandas_is_not_a_point(read, index):
    points = np.random.default_rng(0).normal(size=(5, 3))
    table = read(pd.DataFrame(points).to_csv(index=index))
    assert table.names is None
    assert np.array_equal(table.floats, points)


def test_one_column_with_decimal_commas(read):
    assert read("sep=;\nx\n1,5\n2,25\n").floats.tolist() == [[1.5], [2.25]]


def test_names_are_plain_and_unique(read):
    assert read("E,lambda,a b,E,λ\n1,2,3,4,5\n").names == ("E", "lambda", "a b", "E_4", "λ")


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16", "utf-32"])
def test_names_survive_their_encoding(read, encoding):
    assert read(("Höhe,µ\n" + ROWS).encode(encoding)).names == ("Höhe", "µ")


def test_columns_are_picked_in_order_and_the_rest_ignored(read):
    text = "a,b,c\n1,?,3\n4,5,6\n7,8,1\n"
    for columns in (["c", "a"], [3, 1], ["3", "a"]):
        table = read(text, columns)
        assert (table.names, table.floats.tolist()) == (("c", "a"), [[3, 1], [6, 4], [1, 7]])
    assert read("1,?,3\n4,5,6\n7,8,1\n", [3]).floats.tolist() == [[3], [6], [1]]
    for columns in (["d"], [0], [4], [1, "a"], []):
        with pytest.raises(InputError):
            read(text, columns)


def test_no_digit_is_lost(read):
    table = read(f"1/3,0.{'3' * 500},1e400\n{10**30 + 1},0.5,1e-400\n")
    assert table.exact(np.array([1, 0])).tolist() == [
        [10**30 + 1, Fraction(1, 2), Fraction(1, 10**400)],
        [Fraction(1, 3), Fraction(10**500 // 3, 10**500), 10**400],
    ]
    assert table.floats.tolist() == [[1 / 3, 1 / 3, np.inf], [1e30, 0.5, 0]]
    assert table.exact_columns.tolist() == [True, False, False]
    assert table.rounding.log10_steps(table.floats)[0].tolist() == [-np.inf, -500, 400]


def test_a_table_pickles_and_stays_read_only(read):
    table = pickle.loads(pickle.dumps(read(CLEAN)))
    assert table.exact(slice(1, 2)).tolist() == [[Fraction(1, 1000), Fraction(2469, 2)]]
    assert not table.floats.flags.writeable


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode())))
    assert read_table("-").floats.tolist() == VALUES


def test_npy_is_mapped_and_never_unpickled(tmp_path):
    path = tmp_path / "points.npy"
    np.save(path, VALUES)
    table = read_table(path)
    assert table.floats.tolist() == VALUES
    assert not table.floats.flags.owndata
    assert read_table(path, [1]).exact([1]).tolist() == [[Fraction(1, 1000)]]
    np.save(path, np.array([{}]))
    with pytest.raises(InputError, match="npy"):
        read_table(path)


def test_a_frame_equals_its_file(read):
    text = with_first_column("abc", "site")
    frame = pd.read_csv(io.StringIO(text))
    table, expected = table_from_frame(frame), read(text)
    assert (table.names, table.notes) == (expected.names, expected.notes)
    assert table.rounding.describe() == expected.rounding.describe()
    assert table.exact().tolist() == expected.exact().tolist()
    frame.loc[1, "y"] = np.nan
    with pytest.raises(InputError, match=r"row 2, column 3 \('y'\)"):
        table_from_frame(frame)


def test_importing_loads_no_heavy_library():
    code = "import sys, cdsym.reading; assert not {'sympy', 'pandas', 'scipy'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_commented_metadata_is_no_header(read):
    assert read("# Source: survey\n" + ROWS).names is None
