"""Dask arrays on a cluster of two worker processes, against the same points in memory."""

import os

import numpy as np
import pytest
from oracles import circle_points, rotated_t

import cdsym as cd
from cdsym.measures import as_points

da = pytest.importorskip("dask.array")
distributed = pytest.importorskip("distributed")

RANDOM = np.random.default_rng(0)
CLOUDS = {
    "square": (RANDOM.uniform(size=(9000, 2)), 4),
    "rotated T": (rotated_t(9000), 10),
    "Cauchy": (RANDOM.standard_cauchy((9000, 2)), 5),
    "circle": (circle_points(9000), 3),
    "integers": (RANDOM.integers(0, [2, 50], (9000, 2)), 2),
}


@pytest.fixture(scope="module", autouse=True)
def cluster():
    settings = {"n_workers": 2, "threads_per_worker": 1, "processes": True, "host": "127.0.0.1"}
    # The scheduler serves a status page even without a dashboard, so that gets a free port too.
    no_dashboard = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(
            dashboard_address=None, scheduler_kwargs=no_dashboard, **settings
        ) as local,
        distributed.Client(local),
    ):
        yield


def lazy(array):
    return da.from_array(array, chunks=((2500, 3500, 1, 2999), 1)[: array.ndim])


@pytest.mark.parametrize("name", CLOUDS)
def test_kernels(name):
    points, degree = CLOUDS[name]
    kernel, expected = cd.CDKernel(lazy(points), degree), cd.CDKernel(points, degree)
    assert kernel.hilbert_function == expected.hilbert_function
    assert kernel.diagonal(lazy(points)) == pytest.approx(expected.diagonal(points), 1e-8)
    moved = lazy(points) * 2
    assert kernel.christoffel(moved) == pytest.approx(expected.christoffel(points * 2), 1e-8, 0)
    assert kernel(points[0], points[1]) == pytest.approx(expected(points[0], points[1]), abs=1e-7)


@pytest.mark.parametrize("wrap", [lazy, np.asarray])
def test_weighted_moment_matrices(wrap):
    points, weights = CLOUDS["rotated T"][0], RANDOM.integers(0, 4, 9000)
    measure = cd.Empirical(lazy(points), wrap(weights))
    design = np.column_stack([np.ones(9000), points])
    expected = design.T * weights @ design / weights.sum()
    assert cd.moment_matrix(measure, 1).matrix == pytest.approx(expected)
    leverages = np.einsum("ij,ji->i", design, np.linalg.solve(expected, design.T))
    assert cd.CDKernel(measure, 1).diagonal(points) == pytest.approx(leverages)


def test_passes_run_on_the_workers():
    points = as_points(lazy(CLOUDS["square"][0]))[0]
    workers = points.summarize(lambda *_: {os.getpid()}, set.union)
    assert workers and os.getpid() not in workers


def test_rows_and_unknown_block_sizes():
    points = CLOUDS["square"][0]
    kept = points[points[:, 0] > 0.5]
    filtered = as_points(lazy(points)[lazy(points)[:, 0] > 0.5])[0]
    assert np.array_equal(np.vstack(list(filtered.chunks(1000))), kept)
    assert np.array_equal(filtered.take([4000, 3, 2000]).array, kept[[4000, 3, 2000]])


def test_bad_input():
    points = CLOUDS["square"][0].copy()
    points[7000, 1] = np.nan
    with pytest.raises(cd.InputError, match="entry 7000 holds NaN"):
        cd.CDKernel(lazy(points), 2)
    with pytest.raises(cd.InputError, match="real numbers"):
        cd.CDKernel(lazy(points) * 1j, 2)
