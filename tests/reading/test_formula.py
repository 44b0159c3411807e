import pytest
import sympy

from cdsym.errors import InputError, LimitError
from cdsym.reading import parse_formula

x, y = sympy.symbols("x y")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 - x^2 - y**2", 1 - x**2 - y**2),
        ("-2^2 + 2^3^2", 508),
        ("x/2/y*3", 3 * x / (2 * y)),
        ("0.1 + 1e-30", sympy.Rational(10**29 + 1, 10**30)),
        ("exp(-abs(x - y)) * max(x, 0)", sympy.exp(-abs(x - y)) * sympy.Max(x, 0)),
        ("gamma(1/2) - sqrt(pi) + cos(pi)", -1),
        ("E + I + lambda + N + S + gamma", sum(sympy.symbols("E I lambda N S gamma"))),
        ("+".join(["x"] * 500), 500 * x),
    ],
)
def test_values(text, expected):
    assert parse_formula(text) == expected


def test_given_names_win():
    assert parse_formula("pi + n/2", {"pi": x, "n": 3}) == x + sympy.Rational(3, 2)


@pytest.mark.parametrize(
    "text",
    ["", "2x", "x.real", "print(1)", "x[0]", "'x'", "x, y", "x//2", "1/0", "sin()", "sin(x, y)"],
)
def test_other_text_is_refused(text):
    with pytest.raises(InputError):
        parse_formula(text)


@pytest.mark.parametrize(
    "text",
    [
        "9**9**9",
        "(9^9999)^9999",
        "(x^9999)^9999",
        "2^(x + 10^9)",
        "gamma(10^9)",
        "2^besselj(10^9, 10^9)",
        "exp(exp(exp(9)))",
        "exp(9999*log(10^999))",
        "sqrt(10^9999 + 1)",
        "1e999999999",
        "(" * 500 + "x" + ")" * 500,
        "-" * 5000 + "x",
    ],
    ids=lambda text: text[:20],
)
def test_huge_formulas_are_refused(text):
    with pytest.raises(LimitError):
        parse_formula(text)
