"""Damaged files and wild formulas give a result or an InputError, and nothing else."""

import contextlib
import gzip
import io
import random

import numpy as np
import pytest

import cdsym as cd
from cdsym.reading import parse_formula, read_table

TABLES = [
    "x,y\n1.5,2\n3.25,4\n5,6e-3\n7,1/3\n",
    "Title\nid;a;b\n1;0,5;2\n2;1,25;3\n3;1.000,5;4\n",
    "# x y\n1.0D-3 2\n3 4\n5 6\nTotal 12\n",
    '"","a","b"\n"1",0.1,2\n"2",0.2,3\n',
    "sep=;\n1,5\n2,5\n",
]
DAMAGE = [
    *',;\t |"\n\r#%/.-+e0()*_\0\ufeff٣²',
    *["", "", "1e999", "1e-999", "nan", "1e999999999", "1/0", "sep=", "9" * 400, "Total"],
]
ARRAYS = [
    np.ones((3, 2)),
    np.zeros(2, "f4,i2"),
    np.zeros(0, "f4,i2"),
    np.zeros(2, [("a", "f8", (2,))]),
    np.array(["a"]),
    np.ones(3, np.longdouble),
]
ATOMS = ["x", "0", "-1", "2", "pi", "9999", "1e9999", "1e-9999", "1e30", "1e300", "1/3"]
FUNCTIONS = ["sqrt", "exp", "log", "sin", "tan", "asin", "acos", "abs", "sign", "ceil", "gamma"]


def damaged(text, rng):
    for _ in range(rng.randint(1, 4)):
        at = rng.randrange(len(text) + 1)
        text = text[:at] + rng.choice(DAMAGE) + text[at + rng.choice([0, 0, 1, 4]) :]
    return text


def damaged_array(rng):
    stream = io.BytesIO()
    np.save(stream, rng.choice(ARRAYS))
    data = bytearray(stream.getvalue())
    for _ in range(rng.randint(0, 2)):
        data[rng.randrange(6, 90)] = rng.choice(b"(){}',9-\0[ ")
    return bytes(data)


def formula(rng, depth):
    kind = rng.random()
    if not depth or kind < 0.15:
        return rng.choice(ATOMS)
    left, right = formula(rng, depth - 1), formula(rng, depth - 1)
    if kind < 0.55:
        return f"({left}){rng.choice('+-*/^')}({right})"
    if kind < 0.7:
        return f"{rng.choice(['max', 'besselj', 'bessely'])}({left}, {right})"
    return f"{rng.choice(FUNCTIONS)}({left})"


def test_damaged_files(tmp_path):
    rng, path, read = random.Random(0), tmp_path / "table", 0
    for case in range(800):
        data = damaged(rng.choice(TABLES), rng).encode() if case % 5 else damaged_array(rng)
        path.write_bytes(data if case % 17 else gzip.compress(data)[: rng.choice([20, 999])])
        with contextlib.suppress(cd.InputError):
            table = read_table(path)
            assert table.exact().shape == table.floats.shape
            read += 1
    assert 100 < read < 700


def test_wild_formulas():
    rng, parsed = random.Random(0), 0
    for case in range(400):
        text = formula(rng, 3)
        with contextlib.suppress(cd.InputError):
            parse_formula(text if case % 4 else damaged(text, rng))
            parsed += 1
    assert 50 < parsed < 350


@pytest.mark.parametrize(
    "text",
    ["abs(bessely(1e30, pi))", "cos(asin(1e9999))", "acos(sin(1e300))", "ceil(1/besseli(9999, 2))"],
)
def test_formulas_that_sympy_cannot_take(text):
    with pytest.raises(cd.InputError):
        parse_formula(text)


def test_long_doubles_keep_their_digits(tmp_path):
    third = np.longdouble(1) / 3
    np.save(tmp_path / "wide.npy", np.array([third, 2 * third]))
    value = read_table(tmp_path / "wide.npy").exact()[0, 0]
    assert abs(3 * value - 1) < 2 * float(np.finfo(np.longdouble).eps)
