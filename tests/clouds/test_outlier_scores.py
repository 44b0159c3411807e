import json
import pickle
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from oracles import circle_points, shared_file

import cdsym as cd
from cdsym import clouds


def auc(scores, known):
    differences = scores[known][:, None] - scores[~known]
    return (np.sign(differences).mean() + 1) / 2


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def awkward(count, seed):
    """Skewed, binary, constant, repeated, discrete and mostly zero columns."""
    a, b, c, d = normal(4, count, seed=seed)
    return np.column_stack([np.exp(2 * a), b > 0, 0 * a + 7, b, b, np.round(c), (d > 1) * d])


def test_the_labelled_sets_against_isolation_forest():
    ensemble = pytest.importorskip("sklearn.ensemble")
    gains = []
    for name in ("smtp.csv.gz", "thyroid.csv", "mammography.csv", "wilt.csv", "pima.csv"):
        table = np.loadtxt(shared_file(f"data/{name}"), delimiter=",", skiprows=1)
        cloud, known = table[:, :-1], table[:, -1] == 1
        forest = -ensemble.IsolationForest(random_state=0).fit(cloud).score_samples(cloud)
        gains.append(auc(cd.outlier_scores(cloud), known) - auc(forest, known))
    assert np.mean(gains) > 0.05 and min(gains) > -0.01


PLANE = normal(1030, 3) @ [[1, 0, 1], [0, 1, 1], [0, 0, 0.01]]


@pytest.mark.parametrize(
    ("ordinary", "outliers"),
    [
        (normal(1000, 3), 5 + 0.05 * normal(150, 3)),
        (normal(1000, 10), 2 + 0.05 * normal(100, 10)),
        (clouds.shape("ring", 1000, seed=0), 0.15 * normal(20, 2)),
        (PLANE[30:], PLANE[:30] + np.array([0, 0, 0.4])),
        (normal(40, 300), 1.5 * normal(3, 300, seed=1)),
        (normal(500, 2), np.array([(1e300, 0), (0, -1e308), (6, 6)])),
        (np.zeros((200, 4)), np.eye(4)),
        (np.arange(4.0)[:, None], np.array([[100]])),
        (normal(120, 6) + 5 * (-1) ** np.arange(120)[:, None], 0.5 * normal(4, 6, seed=1)),
    ],
    ids=[
        "cluster",
        "wide-cluster",
        "hole",
        "relation",
        "more-columns",
        "huge",
        "identical",
        "tiny",
        "between-groups",
    ],
)
def test_kinds_of_outlier(ordinary, outliers):
    cloud = np.vstack([ordinary, outliers])
    assert auc(cd.outlier_scores(cloud), np.arange(len(cloud)) >= len(ordinary)) > 0.97


@pytest.mark.parametrize("cloud", [normal(300, 2), awkward(300, 0)])
def test_the_record_tells_all_that_was_done(cloud):
    found = clouds.find_outliers(cloud)
    varies = found.spread > 0
    z = (cloud - found.center)[:, varies] / found.spread[varies]
    z = np.where(abs(z) > 2, np.sign(z) * (2 + 2 * np.arcsinh(abs(z) / 2 - 1)), z)
    names, total = np.array(found.variables)[varies], 0
    nearest = found.cells[np.linalg.norm(z[:, None] - found.cells, axis=2).argmin(axis=1)]
    for view in found.views:
        own = (z - nearest * view["local"])[:, np.isin(names, view["columns"])]
        kernel = cd.CDKernel(cd.Empirical(own, found.weights), view["degree"])
        capped = 1 / (kernel.christoffel(own) + 1e-3 * found.weights.max())
        assert view["rank"] == kernel.rank
        total += view["share"] * (capped / kernel.rank) ** 0.25
    np.testing.assert_allclose(found.scores, total**4, rtol=1e-8)
    np.testing.assert_allclose(found.transform(cloud), z)
    np.testing.assert_array_equal(found.scores, cd.outlier_scores(cloud))
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(found)).score(cloud), found.scores)
    assert json.loads(json.dumps(found.as_dict()))["evidence"] == "estimated"


@pytest.mark.parametrize("name", ["moons", "spiral", "T"])
def test_the_tips_of_a_shape_are_ordinary_and_its_gaps_are_not(name):
    cloud, around = clouds.shape(name, 1500, seed=3), np.random.default_rng(4).random((300, 2))
    around = cloud.min(axis=0) + around * np.ptp(cloud, axis=0)
    gaps = around[np.linalg.norm(around[:, None] - cloud, axis=2).min(axis=1) > 0.15][:15]
    assert auc(cd.outlier_scores(np.vstack([cloud, gaps])), np.arange(1515) >= 1500) > 0.95


def test_units_and_the_order_of_rows_do_not_matter():
    cloud = awkward(401, 1)
    scores = cd.outlier_scores(cloud)
    moved = cloud[::-1] * [1e-200, 1, 5, 1e200, 3, 0.1, 1] + [0, 4, 1, 0, 9, 0, 1000]
    np.testing.assert_allclose(cd.outlier_scores(moved)[::-1], scores, rtol=1e-7)


@pytest.mark.parametrize("precision", [25, "exact"])
def test_scores_in_other_precisions(precision):
    assert cd.cross_check(cd.outlier_scores, awkward(30, 2)[:, :4], precision=precision).agrees


def test_a_broken_constant_or_copy_is_an_outlier():
    found = clouds.find_outliers(awkward(500, 3))
    rows = np.array([[1, 1, 7, 0.5, 0.5, 0, 0]] * 4)
    rows[1, 2], rows[2, 4], rows[3, 4] = 7.001, 0.4, 0.50001
    assert (found.score(rows) > found.threshold).tolist() == [False, True, True, True]
    assert found.constant_columns == ["x3"] and np.isfinite(found.score(rows)).all()


@pytest.mark.parametrize(("count", "repeats"), [(400, 8), (20_000, 1)])
@pytest.mark.parametrize("draw", [lambda n, seed: normal(n, 3, seed=seed), awkward])
def test_the_false_alarm_rate(draw, count, repeats):
    fresh, rates = draw(20_000 // repeats, 99), []
    for seed in range(repeats):
        found = clouds.find_outliers(draw(count, seed), 0.05)
        rates.append([(found.score(fresh) > found.threshold).mean(), found.p_values(fresh).mean()])
    assert np.mean(rates, axis=0) == pytest.approx([0.05, 0.5], rel=0.25)


def test_too_few_rows_give_no_threshold():
    found = clouds.find_outliers(normal(50, 2), 0.01)
    assert (found.threshold, found.evidence) == (np.inf, "undetermined")
    assert "99 rows" in found.calibration


@pytest.mark.parametrize("cloud", [[(1, 2)], np.ones((30, 2)), [0.3, 0.1 + 0.2, 0.3]])
def test_equal_rows_are_ordinary(cloud):
    assert (cd.outlier_scores(cloud) == 1).all()


@pytest.mark.parametrize("score", [lambda cloud: cd.outlier_scores(cloud, 1), clouds.mahalanobis])
def test_a_memory_mapped_cloud_is_not_loaded(tmp_path, score):
    cloud = normal(200_000, 10)
    np.save(tmp_path / "cloud.npy", cloud)
    expected = score(cloud)
    tracemalloc.start()
    scores = score(np.load(tmp_path / "cloud.npy", mmap_mode="r"))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_array_equal(scores, expected)
    assert peak < 0.6 * cloud.nbytes


def test_dask_arrays_on_two_worker_processes():
    array, distributed = map(pytest.importorskip, ("dask.array", "distributed"))
    cloud, circle = awkward(12_000, 4), circle_points(3000)
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(host="127.0.0.1", **options) as cluster, cluster.get_client():
        lazy = array.from_array(cloud, chunks=(2_500, 3))
        scores, distances = cd.outlier_scores(lazy), clouds.mahalanobis(lazy)
        variety = cd.equations(array.from_array(circle, chunks=(1_000, 2)))
    np.testing.assert_allclose(scores, cd.outlier_scores(cloud), rtol=1e-9)
    np.testing.assert_allclose(distances, clouds.mahalanobis(cloud), rtol=1e-9)
    expected, (generator,) = cd.equations(circle), variety.generators
    assert variety.hilbert_function == expected.hilbert_function
    assert np.array(generator.as_poly().coeffs(), float) == pytest.approx([1, 1, -1], rel=1e-12)


def test_the_estimator_passes_the_checks_of_scikit_learn():
    checks = pytest.importorskip("sklearn.utils.estimator_checks")
    results = checks.check_estimator(clouds.ChristoffelDetector(), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


def test_scores_need_no_optional_package():
    program = (
        "import sys; sys.modules.update(sklearn=None, dask=None)\n"
        "from cdsym.clouds import *\n"
        "print(outlier_scores([1, 2, 3, 4, 100]).argmax())"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "4\n"


@pytest.mark.parametrize(
    ("cloud", "options", "message"),
    [
        ([(0, 1), (np.nan, 2)], {}, "NaN"),
        ([], {}, "empty"),
        ([(1, 2)], {}, "at least 2 rows"),
        (normal(20, 2), {"false_alarm": 1}, "between 0 and 1"),
        (normal(20, 2), {"degree": 0}, "at least 1"),
        (normal(200, 5), {"degree": 9}, "monomials"),
        (normal(20, 2), {"seed": -1}, "seed"),
    ],
)
def test_bad_input(cloud, options, message):
    with pytest.raises(cd.InputError, match=message):
        clouds.find_outliers(cloud, **options)
