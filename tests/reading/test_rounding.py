import tracemalloc
from fractions import Fraction

import mpmath
import numpy as np
import pytest

from cdsym.reading import decimal_values, read_table, rounding_of_array

POINTS = np.random.default_rng(1).normal(size=(3000, 2)) * [1, 300]


def saved(tmp_path, points, form):
    np.savetxt(tmp_path / "points.txt", points, fmt=form)
    return read_table(tmp_path / "points.txt")


@pytest.mark.parametrize(
    ("form", "scale", "described"),
    [
        ("%.4f", 1, "4 decimals"),
        ("%.1f", 1, "1 decimal"),
        ("%.6g", 1, "6 significant digits"),
        ("%.6e", 1, "7 significant digits"),
        ("%.6e", 1e-40, "7 significant digits"),
        ("%.15g", 1, "15 significant digits"),
        ("%.17g", 1, "float64"),
        ("%.18e", 1, "float64"),
        ("%.25f", 1, "float64"),
    ],
)
def test_a_file_and_its_array_show_their_format(tmp_path, form, scale, described):
    table = saved(tmp_path, POINTS * scale, form)
    steps = table.rounding.log10_steps(table.floats)
    for rounding in (table.rounding, rounding_of_array(table.floats)):
        assert rounding.describe() == [described] * 2
        assert rounding.from_floats.tolist() == [described == "float64"] * 2
        assert np.array_equal(rounding.log10_steps(table.floats), steps)


@pytest.mark.parametrize("form", ["%.3f", "%.14f", "%.3g", "%.6g", "%.2e", "%.16g"])
@pytest.mark.parametrize("rows", [2, 5, 40])
def test_steps_are_never_finer_than_the_error(tmp_path, form, rows):
    for points in POINTS[: 20 * rows].reshape(20, rows, 2):
        table = saved(tmp_path, points, form)
        errors = np.abs(table.exact() - np.vectorize(Fraction)(points)).astype(float)
        steps = 10 ** table.rounding.log10_steps(table.floats)
        assert (errors <= steps)[:, ~table.exact_columns].all()


def test_floats_are_trusted_to_their_spacing():
    for points in (POINTS, POINTS.astype(np.float32)):
        for held in (points, points.astype(np.float64)):
            rounding = rounding_of_array(held)
            assert rounding.describe() == [points.dtype.name] * 2
            steps = 10 ** rounding.log10_steps(held)
            ratios = steps / np.spacing(np.abs(points))
            assert ratios.min() > 0.999
            assert np.quantile(ratios, 0.98) < 1.001


def test_rounded_floats_stand_for_their_decimals(tmp_path):
    rounded = np.round(POINTS, 2)
    expected = [[Fraction(round(value * 100), 100) for value in row] for row in POINTS[:9]]
    for array in (rounded, rounded.astype(np.float32)):
        rounding = rounding_of_array(array)
        assert rounding.describe() == ["2 decimals"] * 2
        assert decimal_values(array[:9], rounding).tolist() == expected
    assert saved(tmp_path, rounded, "%.18e").rounding.describe() == ["2 decimals"] * 2


@pytest.mark.parametrize("form", ["%d", "%.1f", "%.18e"])
def test_whole_numbers_are_exact(tmp_path, form):
    assert saved(tmp_path, np.rint(POINTS), form).exact_columns.all()


def test_large_floats_are_not_whole_numbers():
    assert rounding_of_array([1.25e30, 3.75e31]).describe() == ["3 significant digits"]


def test_written_zeros_count(tmp_path):
    assert saved(tmp_path, [0.1, 0.2, 0.3], "%.6f").rounding.describe() == ["6 decimals"]


def test_true_long_decimals_are_not_floats(tmp_path):
    with mpmath.workdps(40):
        cells = [mpmath.nstr(mpmath.sqrt(n), 25) for n in (2, 3, 5)]
    assert saved(tmp_path, cells, "%s").rounding.describe() == ["24 decimals"]


def test_one_long_cell_is_found_in_constant_memory():
    column = np.round(np.random.default_rng(2).uniform(size=2_000_000), 3)
    column[1_234_567] = 0.12345
    tracemalloc.start()
    described = rounding_of_array(column).describe()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert described == ["5 decimals"]
    assert peak < column.nbytes / 4
