import matplotlib
import numpy as np
import pytest
from click.testing import CliRunner
from oracles import cloud_diagonal

import cdsym as cd
from cdsym import clouds
from cdsym.cli import main

matplotlib.use("Agg")


def red_curve(figure):
    (curve,) = [
        artist
        for artist in figure.axes[0].collections
        if hasattr(artist, "levels") and tuple(artist.get_edgecolor()[0]) == (1, 0, 0, 1)
    ]
    return curve.get_paths()[0].vertices[::40]


def test_the_red_curve_is_the_level_s_n():
    cloud = clouds.shape("T", 300, seed=0)
    curve = red_curve(cd.CDKernel(cloud, 4).plot())
    np.testing.assert_allclose(cloud_diagonal(cloud, 4, curve), 15, rtol=0.02)
    support = clouds.estimate_support(cloud, 4)
    highest = cloud_diagonal(cloud, 4, cloud).max()
    np.testing.assert_allclose(
        cloud_diagonal(cloud, 4, red_curve(support.plot())), highest, rtol=0.02
    )


def test_the_command_writes_the_figure(tmp_path):
    np.savetxt(tmp_path / "cloud.csv", clouds.shape("CD", 500, seed=0), delimiter=",")
    arguments = [f"{tmp_path}/cloud.csv", "--degree", "8", "--plot", f"{tmp_path}/out.png"]
    assert CliRunner().invoke(main, ["christoffel", *arguments]).exit_code == 0
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("name", clouds.SHAPES)
def test_shapes_are_reproducible_and_whole(name):
    cloud = clouds.shape(name, 3000, seed=1)
    np.testing.assert_array_equal(cloud, clouds.shape(name.upper(), 3000, seed=1))
    assert cloud.shape == (3000, 2) and (np.abs(cloud) < [1.96, 1.47]).all()


def test_the_ring_is_uniform():
    squares = (clouds.shape("ring", 20_000, seed=0) ** 2).sum(axis=1)
    np.testing.assert_allclose(np.quantile(squares, [0, 0.5, 1]), [0.49, 0.745, 1], atol=0.01)
