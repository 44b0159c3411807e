"""Clouds drawn uniformly from shapes in the plane, for pictures and experiments."""

from collections.abc import Callable

import numpy as np

from cdsym.arithmetic import Array
from cdsym.clouds.inputs import as_seed
from cdsym.errors import InputError
from cdsym.limits import MAX_SAMPLE_ENTRIES, whole_number


def _between(values: Array, low: float, high: float) -> Array:
    return np.asarray((values >= low) & (values <= high))


def _rotated_t(z: Array) -> Array:
    upright = z * np.exp(-0.6j)
    bar = _between(upright.real, -1, 1) & _between(upright.imag, 0.7, 1)
    return np.asarray(bar | (_between(upright.real, -0.15, 0.15) & _between(upright.imag, -1, 0.7)))


def _letter_c(z: Array) -> Array:
    return np.asarray(_between(np.abs(z), 0.7, 1) & (np.abs(np.angle(z)) > 0.8))


def _letter_d(z: Array) -> Array:
    # The distance from the bowl's centre, or from its axis on the straight side.
    height = np.abs(np.maximum(z.real + 0.2, 0) + 1j * z.imag)
    return np.asarray((height <= 1) & (z.real >= -0.8) & ((height >= 0.7) | (z.real <= -0.5)))


def _moon(z: Array) -> Array:
    return np.asarray(_between(np.abs(z), 0.85, 1.15) & (z.imag >= 0))


def _spiral(z: Array) -> Array:
    turns = np.abs(z) / 0.7 - np.angle(z) / (2 * np.pi)
    middle = np.abs(z) - 0.7 * (turns - np.round(turns))
    return np.asarray((np.abs(turns - np.round(turns)) < 0.15) & _between(middle, 0.3, 1.35))


# Which points of the plane, as complex numbers, belong to each shape. All lie within ±`_FRAME`.
_MEMBERS: dict[str, Callable[[Array], Array]] = {
    "T": _rotated_t,
    "C": _letter_c,
    "D": _letter_d,
    "CD": lambda z: _letter_c(z + 0.95) | _letter_d(z - 1.15),
    "ring": lambda z: _between(np.abs(z), 0.7, 1),
    "moons": lambda z: _moon(z + 0.5 + 0.25j) | _moon(0.5 + 0.25j - z),
    "star": lambda z: np.abs(z) <= 0.7 + 0.3 * np.sin(5 * np.angle(z)),
    "spiral": _spiral,
    "disks": lambda z: (np.abs(z + 0.8) <= 0.6) | (np.abs(z - 0.8 - 0.3j) <= 0.35),
}
_FRAME = np.array([2, 1.5])
_BATCH = 1 << 18
SHAPES = tuple(_MEMBERS)


def shape(name: str, count: int = 1000, seed: int | None = None) -> Array:
    """`count` uniform draws, as a (count, 2) array, from one of `SHAPES`. The T is rotated.

    >>> SHAPES
    ('T', 'C', 'D', 'CD', 'ring', 'moons', 'star', 'spiral', 'disks')
    >>> shape("CD", 500, seed=0).shape
    (500, 2)
    """
    members = {key.lower(): test for key, test in _MEMBERS.items()}.get(str(name).lower())
    if members is None:
        raise InputError(f"{name!r:.60} is no shape; the shapes are {', '.join(SHAPES)}")
    count = whole_number(count, "the number of points", 1, MAX_SAMPLE_ENTRIES // 2)
    random = np.random.default_rng(None if seed is None else as_seed(seed))
    batches, missing = [], count
    while missing > 0:
        trial = random.uniform(-_FRAME, _FRAME, (min(20 * count, _BATCH), 2))
        batches.append(trial[members(trial @ [1, 1j])])
        missing -= len(batches[-1])
    return np.vstack(batches)[:count]
