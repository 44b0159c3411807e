"""Clouds that are larger than their sample: accuracy, ranks, memory, and Dask."""

import math
import pickle
import tracemalloc

import flint
import numpy as np
import pytest
import threadpoolctl
from oracles import circle_points, cloud_diagonal, exponents, rational, rotated_t

import cdsym as cd
from cdsym.arithmetic import deliver
from cdsym.christoffel.tensor_basis import ChebyshevMoments, PowerMoments, Whole
from cdsym.christoffel.values import route_at

COUNT = 3000
RANDOM = np.random.default_rng(2)
NORMAL = RANDOM.normal(size=(COUNT, 2))
OUTLIERS = np.vstack([NORMAL[3:], 1e6 * NORMAL[:3]])
CLOUDS = {
    "square": (RANDOM.uniform(size=(COUNT, 2)), 5),
    "normal in R^4": (RANDOM.normal(size=(COUNT, 4)), 2),
    "rotated T": (rotated_t(COUNT), 8),
    "thin and far": (NORMAL @ [[1, 1], [0, 1e-9]] + 1e3, 5),
    "Cauchy": (RANDOM.standard_cauchy((COUNT, 2)), 5),
    "far outliers": (OUTLIERS, 5),
    "far outliers on a line": (OUTLIERS[:, :1], 9),
    "nearly a circle": (circle_points(COUNT) + 1e-9 * NORMAL, 4),
    "one point off a circle": (np.vstack([circle_points(COUNT), [1.5, 0]]), 2),
    "mostly one point": (np.vstack([np.ones((COUNT, 2)), NORMAL[:30]]), 4),
    "large integers": (RANDOM.integers(0, 50, (COUNT, 2)) + 10**17, 3),
}


@pytest.fixture
def no_ball_pass(monkeypatch):
    """Fail if the moments of thousands of points are taken in ball arithmetic."""
    moments = cd.Empirical.moments

    def guarded(self, *arguments):
        assert len(self.cloud) < COUNT
        return moments(self, *arguments)

    monkeypatch.setattr(cd.Empirical, "moments", guarded)


@pytest.mark.parametrize("name", CLOUDS)
def test_accuracy(name, no_ball_pass):
    points, degree = CLOUDS[name]
    kernel = cd.CDKernel(points, degree)
    scores = kernel.diagonal(points)
    rows = np.r_[np.argsort(scores)[-6:], 0:6]
    others = 2 * points[rows[:-1]] - points[rows[1:]]
    expected = cloud_diagonal(
        points, degree, np.vstack([points[rows], others]), bits=3000 if "thin" in name else 1200
    )
    assert np.r_[scores[rows], kernel.diagonal(others)] == pytest.approx(expected, 1e-8)
    assert np.diag(kernel.matrix(points[rows])) == pytest.approx(expected[:12], 1e-8)
    assert kernel.rank == math.comb(points.shape[1] + degree, degree)


@pytest.mark.parametrize("name", ["square", "rotated T", "far outliers"])
def test_weights_count_like_copies(name):
    points, copies = CLOUDS[name][0], np.random.default_rng(0).integers(0, 3, COUNT)
    copies[-3:] = 1
    expected = cloud_diagonal(np.repeat(points, copies, axis=0), 4, points[-8:], bits=800)
    kernel = cd.CDKernel(cd.Empirical(points, copies / 8), 4)
    assert kernel.diagonal(points[-8:]) == pytest.approx(expected, 1e-8)
    unscaled = cd.CDKernel(cd.Empirical(points, copies, normalize=False), 4)
    assert unscaled.diagonal(points[-8:]) * copies.sum() == pytest.approx(expected, 1e-8)


@pytest.mark.parametrize("name", ["thin and far", "Cauchy"])
def test_constant_and_duplicated_columns(name, no_ball_pass):
    plane = CLOUDS[name][0]
    points = np.column_stack([plane[:, 0], 0 * plane[:, 0] + 0.1, plane])
    kernel = cd.CDKernel(points, 4)
    assert kernel.hilbert_function == [1, 3, 6, 10, 15]
    expected = cloud_diagonal(plane, 4, plane[:9], bits=2000)
    assert kernel.diagonal(points[:9]) == pytest.approx(expected, 1e-8)
    assert not kernel.contains(points[0] + [1e-6, 0, 0, 0])


def test_a_rare_level_of_a_discrete_column(no_ball_pass):
    # The kernel splits by level: degree 2 on the common one, and interpolation on the rare one.
    points = np.column_stack([np.random.default_rng(0).normal(size=20_000), np.zeros(20_000)])
    points[[7, 15_000], 1] = 1
    kernel = cd.CDKernel(points, 2)
    assert kernel.hilbert_function == [1, 3, 5]
    common = np.delete(points, [7, 15_000], axis=0)[:, :1]
    expected = cloud_diagonal(common, 2, common[:7], bits=200) * 20_000 / 19_998
    assert kernel.diagonal(points)[:8] == pytest.approx([*expected, 20_000], 1e-8)


@pytest.mark.parametrize(("noise", "dtype"), [(None, float), (None, np.float32), (1e-5, float)])
def test_equispaced_points_on_a_circle(noise, dtype, no_ball_pass):
    angles = np.linspace(0, 2 * np.pi, 2 * COUNT, endpoint=False)
    points = np.column_stack([np.cos(angles), np.sin(angles)]).astype(dtype)
    points += (noise or 0) * np.vstack([NORMAL, NORMAL])
    kernel = cd.CDKernel(points, 4, noise=noise)
    assert kernel.hilbert_function == [1, 3, 5, 7, 9]
    blur = noise or float(np.finfo(dtype).eps)
    assert kernel.diagonal(points) == pytest.approx(9, 100 * blur + 1e-12)
    assert kernel.diagonal((1.01, 0)) == np.inf


def test_rough_relations_give_the_same_kernel_in_every_precision():
    points = circle_points(COUNT) + 1e-4 * NORMAL
    kernel = cd.CDKernel(points, 3, noise=1e-4)
    precise = np.array(kernel.diagonal(points[:9], precision=15), dtype=float)
    assert kernel.diagonal(points[:9]) == pytest.approx(precise, 1e-8)


def test_the_rotated_t_at_degree_30():
    points = rotated_t(2000)
    scores = cd.CDKernel(points, 30).diagonal(points)
    mirrored = cd.CDKernel(points[::-1, ::-1], 30).diagonal(points[:300, ::-1])
    assert scores.mean() == pytest.approx(496, 1e-9)
    assert mirrored == pytest.approx(scores[:300], 1e-8)


def test_decimals_of_a_thin_cloud_in_a_file(tmp_path):
    cells = [[f"{x:.3f}", f"{x + 1e-11 * y:.14f}"] for x, y in NORMAL.round(3)]
    (tmp_path / "thin.csv").write_text("\n".join(map(",".join, cells)))
    scores = cd.CDKernel(tmp_path / "thin.csv", 2).diagonal(tmp_path / "thin.csv")
    assert scores[:9] == pytest.approx(cloud_diagonal(cells, 2, cells[:9], bits=800), 1e-8)


@pytest.mark.parametrize("name", ["rotated T", "far outliers"])
def test_coefficients_from_the_summary(name, no_ball_pass):
    points = CLOUDS[name][0]
    route = route_at(cd.CDKernel(points, 2).route(), "float")
    monomials = exponents(2, 2)
    design = flint.fmpq_mat(
        [[rational(x) ** a * rational(y) ** b for a, b in monomials] for x, y in points.tolist()]
    )
    inverse = np.array((design.transpose() * design).inv().tolist(), dtype=float) * COUNT
    sums = np.array(monomials)[:, None] + monomials
    expected = np.array([inverse[(sums == e).all(axis=2)].sum() for e in exponents(2, 4)])
    coefficients = deliver("float", route.diagonal, normwise=True)
    assert coefficients == pytest.approx(expected, abs=1e-8 * abs(expected).max())


@pytest.mark.parametrize(("dim", "degree"), [(2, 2), (2, 13), (3, 5)])
@pytest.mark.parametrize("chebyshev", [True, False])
def test_layouts_agree_with_the_definition(dim, degree, chebyshev):
    x, weights = RANDOM.uniform(-1, 1, (dim, 50)), RANDOM.uniform(size=50)
    powers = np.array(exponents(dim, degree))[:, :, None]
    basis = (np.cos(powers * np.arccos(x)) if chebyshev else x**powers).prod(axis=1)
    factor = RANDOM.normal(size=(len(basis), len(basis)))
    for kind in (Whole, ChebyshevMoments if chebyshev else PowerMoments):
        layout = kind(dim, degree, chebyshev)
        assert np.allclose(layout.gram(layout.sums(x, weights)), basis * weights @ basis.T)
        assert np.allclose(layout.evaluate(layout.form(factor), x), ((factor @ basis) ** 2).sum(0))


@pytest.mark.parametrize("degree", [3, 9])
def test_memory_does_not_grow_with_a_memory_mapped_cloud(degree, tmp_path):
    peaks = []
    for count in (150_000, 600_000):
        np.save(path := tmp_path / f"{count}.npy", rotated_t(count).astype(np.float32))
        mapped = np.load(path, mmap_mode="r+")
        tracemalloc.start()
        value = cd.CDKernel(mapped, degree).diagonal((0.1, 0.2))
        mean = cd.moment_matrix(mapped, 1).matrix[0, 1:]
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert value == pytest.approx(
            cd.CDKernel(np.array(mapped)[::-1], degree).diagonal((0.1, 0.2))
        )
        assert mean == pytest.approx(mapped.mean(axis=0, dtype=float))
    assert peaks[1] < peaks[0] + 400_000


def test_a_kernel_does_not_follow_changes_to_the_array():
    points = NORMAL.copy()
    kernel = cd.CDKernel(points, 1)
    points *= 2
    assert pickle.loads(pickle.dumps(kernel)).diagonal(NORMAL).mean() == pytest.approx(3)


def test_threads_change_neither_the_scores_nor_blas():
    points = rotated_t(30_000)
    with threadpoolctl.threadpool_limits(1):
        alone = cd.CDKernel(points, 16).diagonal(points)
    with threadpoolctl.threadpool_limits(2):
        before = threadpoolctl.threadpool_info()
        shared = cd.CDKernel(points, 16).diagonal(points)
        assert threadpoolctl.threadpool_info()[: len(before)] == before
    assert shared == pytest.approx(alone, rel=1e-9) and shared.mean() == pytest.approx(153)
