import json
import pickle

import numpy as np
import pytest
import sympy
from oracles import circle_points, cloud_diagonal, exponents, rotated_t

import cdsym as cd
from cdsym import clouds

KERNEL = cd.CDKernel(cd.Interval(), 2)
CLOUD = rotated_t(120)


@pytest.mark.parametrize("precision", [30, "exact"])
def test_a_known_error_is_counted(precision):
    value = np.array([9 / 4, 9 * (1 + 1e-5)])
    check = cd.cross_check(KERNEL.diagonal, [0, 1], value=value, precision=precision)
    assert check.digits == pytest.approx(5, abs=0.11)
    assert (check.agrees, check.worst, check.compared) == (False, "[1]", 2)
    assert json.loads(json.dumps(pickle.loads(pickle.dumps(check)).as_dict()))["agrees"] is False


def test_the_textbook_recipe_is_caught():
    design = np.prod(CLOUD[:, None, :] ** np.array(exponents(2, 9)), axis=2)
    recipe = ((design @ np.linalg.inv(design.T @ design / 120)) * design).sum(axis=1)
    error = np.abs(recipe / cloud_diagonal(CLOUD, 9, CLOUD) - 1).max()
    kernel = cd.CDKernel(CLOUD, 9)
    check = cd.cross_check(kernel.diagonal, CLOUD, value=recipe)
    assert not check.agrees and check.digits == pytest.approx(-np.log10(error), abs=0.11)
    assert cd.cross_check(kernel.diagonal, CLOUD).agrees


def test_a_small_entry_is_not_hidden_by_a_large_one():
    wrong = KERNEL.diagonal([0.0, 1e4]) + 1
    check = cd.cross_check(KERNEL.diagonal, [0.0, 1e4], value=wrong)
    assert check.digits < 1 < 14 < check.normwise_digits
    assert cd.cross_check(KERNEL.diagonal, [0.0, 1e4], value=wrong, normwise=True).agrees


@pytest.mark.parametrize("wrong", [[np.nan, 9], [np.inf, 9], [9 / 4], "nine"])
def test_nonsense_has_no_digits(wrong):
    assert cd.cross_check(KERNEL.diagonal, [0, 1], value=wrong).digits == 0


def test_polynomials_are_compared_by_coefficient():
    x = sympy.Symbol("x")
    check = cd.cross_check(KERNEL.polynomial, value=11.25 * x**4 - 4.5 * x**2 + 2.25 + 0.1125 * x)
    assert check.digits == pytest.approx(2, abs=0.11) and check.worst == "[x]"


@pytest.mark.parametrize(
    ("function", "arguments"),
    [
        (cd.moment_matrix, (CLOUD, 2)),
        (cd.CDKernel(circle_points(20), 2).diagonal, ([(0.6, 0.8), (0, 0)],)),
        (KERNEL.matrix, ([0, 0.5],)),
        (KERNEL.orthogonal_basis, ()),
        (cd.outlier_scores, (CLOUD,)),
        (clouds.least_squares, (CLOUD, np.sin(CLOUD[:, 0]), 3)),
        (clouds.cloud_moments, (CLOUD, 1, 8)),
        (clouds.perturbation_bounds, (CLOUD, CLOUD[10:], 2)),
    ],
)
def test_results_of_every_kind(function, arguments):
    check = cd.cross_check(function, *arguments)
    assert check.agrees and check.compared > 1


@pytest.mark.parametrize(
    ("arguments", "keywords", "message"),
    [
        ((1.5,), {}, "needs a function"),
        ((np.mean, [1]), {}, "needs a function"),
        ((KERNEL.diagonal, 0), {"precision": "float"}, "the reference needs"),
        ((cd.CDKernel, cd.Disk(), 2), {}, "no numbers to compare"),
    ],
)
def test_bad_input(arguments, keywords, message):
    with pytest.raises(cd.InputError, match=message):
        cd.cross_check(*arguments, **keywords)
