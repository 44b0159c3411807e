import numpy as np
import pytest
import sympy
from oracles import exponents

from cdsym import polynomials
from cdsym.arithmetic import RATIONALS


@pytest.mark.parametrize(("dim", "degree"), [(1, 6), (2, 5), (3, 4), (6, 3)])
def test_graded_order(dim, degree):
    table = polynomials.graded_exponents(dim, degree)
    assert [tuple(row) for row in table.tolist()] == exponents(dim, degree)
    assert polynomials.positions(table).tolist() == list(range(len(table)))


def test_operations_on_coefficients():
    variables = x, y, z = sympy.symbols("x y z")
    table = polynomials.graded_exponents(3, 4)
    column = RATIONALS.array(np.random.default_rng(0).integers(-9, 9, (len(table), 1)))

    def expression(values, monomials=table):
        return polynomials.to_expression(monomials, values.ravel(), variables)

    q = expression(column)
    moved = polynomials.translate(column, table, RATIONALS.array([2, 0, -3]))
    assert expression(moved) == sympy.expand(q.subs({x: x + 2, z: z - 3}))
    assert expression(polynomials.derivative(column, table, 1, RATIONALS)) == q.diff(y)
    square = polynomials.sum_of_products(column / 3, table, column, table, RATIONALS)
    assert expression(square, polynomials.graded_exponents(3, 8)) == sympy.expand(q * q / 3)
