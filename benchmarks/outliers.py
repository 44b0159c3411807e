"""Outlier scores beside IsolationForest and the Mahalanobis distance: quality, calibration, time.

    python benchmarks/outliers.py [TABLE ...]

A table has a header, and 1 in its last column for an outlier. Every method is fitted and scored
on the same rows, without the labels.
"""

import sys
from pathlib import Path

import numpy as np
from harness import compare
from sklearn import datasets
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score

import cdsym as cd


def forest_scores(cloud, seed=0):
    return -IsolationForest(random_state=seed).fit(cloud).score_samples(cloud)


def labelled(ordinary, outliers):
    cloud = np.vstack([ordinary, outliers])
    return cloud, np.arange(len(cloud)) >= len(ordinary)


def tables(paths):
    for path in paths:
        table = np.loadtxt(path, delimiter=",", skiprows=1)
        yield Path(path).name.split(".")[0], (table[:, :-1], table[:, -1] == 1)


def bundled_sets(random):
    """Each class in turn is thinned to a few rows among the rest, or kept with a few others."""
    for name, draws in (("iris", 3), ("wine", 3), ("breast_cancer", 3), ("digits", 1)):
        cloud, classes = getattr(datasets, f"load_{name}")(return_X_y=True)
        groups = [classes == k for k in np.unique(classes)] * draws
        kinds = {"one class rare": [~group for group in groups], "one class common": groups}
        for kind, commons in list(kinds.items())[: 1 if name == "breast_cancer" else 2]:
            few = [random.permutation(cloud[~rows])[: max(4, rows.sum() // 25)] for rows in commons]
            yield f"{name}, {kind}", *map(labelled, (cloud[rows] for rows in commons), few)


def synthetic_sets(random):
    for dim in (5, 30):
        centers = 2 * random.normal(size=(3, dim))
        shapes = random.normal(size=(3, dim, dim)) / np.sqrt(dim)

        def draw(count, spread=1.0, centers=centers, shapes=shapes):
            parts = random.integers(3, size=count)
            noise = random.normal(size=(count, centers.shape[1], 1))
            return centers[parts] + spread * (shapes[parts] @ noise)[..., 0]

        cloud = draw(1000)
        clump = 1.8 * random.normal(size=dim) + 0.2 * random.normal(size=(50, dim))
        kinds = {
            "local": draw(50, 2),
            "global": random.uniform(cloud.min(axis=0), cloud.max(axis=0), (50, dim)),
            "broken dependence": random.permuted(draw(50), axis=0),
            "clustered": cloud.mean(axis=0) + cloud.std(axis=0) * clump,
        }
        for kind, outliers in kinds.items():
            yield f"mixture, {kind}", labelled(cloud, outliers)
    normal = random.normal
    yield "in a ring's hole", labelled(cd.clouds.shape("ring", 1000, 0), normal(0, 0.2, (20, 2)))
    yield "tight cluster of 13%", labelled(normal(size=(1000, 3)), normal(5, 0.05, (150, 3)))
    spikes = normal(size=(20, 100)) + 10 * np.eye(20, 100)
    yield "one bad cell", labelled(normal(size=(1000, 100)), spikes)
    factors = normal(size=(60, 5)) @ normal(size=(5, 300)) + normal(size=(60, 300))
    yield "more columns than rows", labelled(factors, normal(0, 2.4, (4, 300)))
    groups = normal(size=(1000, 6)) + 5 * (-1) ** np.arange(1000)[:, None]
    yield "between two groups", labelled(groups, normal(0, 0.5, (30, 6)))
    moons = labelled(cd.clouds.shape("moons", 1500, 0), random.uniform(-1, 1, (30, 2)) * [1.7, 1])
    yield "scattered over two moons", moons
    yield "counts", labelled(random.poisson(0.5, (2000, 12)), random.poisson(1.5, (40, 12)))


def areas(cloud, known, seeds):
    """The ROC-AUC of cdsym, of the forest and of the Mahalanobis distance."""
    forest = np.mean([roc_auc_score(known, forest_scores(cloud, seed)) for seed in seeds])
    # Where all distances are equal, rounding must not rank them.
    distances = cd.clouds.mahalanobis(cloud).round(6)
    return roc_auc_score(known, cd.outlier_scores(cloud)), forest, roc_auc_score(known, distances)


def print_quality(title, sets):
    print(f"\n| {title} | Size | cdsym | IsolationForest | Mahalanobis |\n|---|---|---|---|---|")
    rows = []
    for name, *draws in sets:
        # Several draws average over the forest's seed by themselves.
        seeds = range(5 if len(draws) == 1 else 1)
        rows.append(np.mean([areas(cloud, known, seeds) for cloud, known in draws], axis=0))
        cloud = draws[0][0]
        size = f"{len(cloud):,} × {cloud.shape[1]}"
        print(f"| {name} | {size} | {' | '.join(f'{area:.3f}' for area in rows[-1])} |", flush=True)
    print("| **mean** | | {:.3f} | {:.3f} | {:.3f} |".format(*np.mean(rows, axis=0)))


def print_false_alarms(random):
    laws = {
        "normal": random.normal,
        "log-normal": lambda size: random.lognormal(0, 2, size),
        "counts": lambda size: random.poisson(0.3, size),
    }
    print(f"\n| False alarms at 0.05 | {' | '.join(laws)} |\n|---|---|---|---|")
    for count, dim in [(60, 200), (100, 3), (400, 8), (2000, 2), (20_000, 6)]:
        rates = np.zeros(len(laws))
        for _ in range(10):
            for k, law in enumerate(laws.values()):
                found = cd.clouds.find_outliers(law(size=(count, dim)))
                rates[k] += (found.score(law(size=(2000, dim))) > found.threshold).mean() / 10
        print(f"| {count:,} × {dim} | {' | '.join(f'{rate:.3f}' for rate in rates)} |", flush=True)


def print_times(random):
    def both_find_row_0(ours, theirs):
        return ours.argmax() == 0 and theirs[0] > np.quantile(theirs, 0.99)

    print()
    for count, dim in [(500, 10), (10_000, 6), (500_000, 3), (300_000, 10), (20_000, 300)]:
        cloud = random.normal(size=(count, dim))
        cloud[0] = 8
        compare(
            f"outlier scores, {count:,} × {dim}",
            lambda cloud=cloud: cd.outlier_scores(cloud),
            {"IsolationForest": lambda cloud=cloud: forest_scores(cloud)},
            2,
            both_find_row_0,
        )


if __name__ == "__main__":
    if sys.argv[1:]:
        print_quality("Labelled table", tables(sys.argv[1:]))
    print_quality("Set of scikit-learn", bundled_sets(np.random.default_rng(0)))
    print_quality("Synthetic set", synthetic_sets(np.random.default_rng(1)))
    print_false_alarms(np.random.default_rng(2))
    print_times(np.random.default_rng(3))
