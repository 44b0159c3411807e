"""A rigorous lower bound on a function over a box, by branch and bound on polynomial models."""

import itertools
import math
from collections.abc import Callable
from typing import Any, TypeAlias

import flint
import numpy as np

from cdsym.arithmetic import EPSILON, Arithmetic, Array, Balls
from cdsym.energy.numbers import FLOATS, holds
from cdsym.progress import track

# A center and half-widths.
Cell: TypeAlias = tuple[Array, Array]
# Coefficients in the variables u ∈ [−1, 1]^d of a cell, and a bound on that polynomial's error.
Model: TypeAlias = Callable[[Cell], tuple[Array, Any]]

_MOST_COEFFICIENTS = 4_000_000


def lower_bound(
    model: Model, cells: list[Cell], level: Any, tolerance: Any, budget: int, balls: Balls
) -> Any:
    """A lower bound over `cells`, within `tolerance` of the minimum or of `level`, if that is less.

    After `budget` calls of the model no cell is split, and the bound is as good as it is.
    """
    bound, pending, finished = level, list(cells), []
    for calls, cell in track(enumerate(pending), "cells of the proof"):
        coefficients, error = model(cell)
        coefficients.flat[0] -= level
        crude = _crude_bounds(coefficients[None])[0] - error
        if crude >= -tolerance or (not error.is_finite() and calls >= budget):
            bound = min(
                bound, (level + crude).lower() if error.is_finite() else flint.arb.neg_inf()
            )
        elif error <= tolerance / 2 or (len(pending) >= budget and error.is_finite()):
            coefficients.flat[0] -= error
            finished.append(coefficients)
        else:
            pending += _halves(cell)
    if finished and bound.is_finite():
        bound = min(
            bound, (level + polynomial_minimum(np.array(finished), tolerance / 2, balls)).lower()
        )
    return bound


def _halves(cell: Cell) -> list[Cell]:
    center, half = cell
    corners = itertools.product((-1, 1), repeat=len(center))
    return [(center + half * np.array(corner, dtype=object) / 2, half / 2) for corner in corners]


def _crude_bounds(batch: Array) -> Array:
    """c₀ − Σ|c_k|, where an even monomial with a positive coefficient counts as zero."""
    even = (np.indices(batch.shape[1:]) % 2 == 0).all(axis=0).ravel()[1:]
    flat = batch.reshape(len(batch), -1)
    rest = flat[:, 1:]
    falls = abs(rest[:, ~even]).sum(axis=1) + (abs(rest[:, even]) - rest[:, even]).sum(axis=1) / 2
    return np.asarray(flat[:, 0] - falls)


def along_axes(matrix: Array, batch: Array, axis: int, numbers: Arithmetic) -> Array:
    """`matrix` applied to one axis of an array."""
    moved = np.moveaxis(batch, axis, 0)
    product = numbers.matmul(matrix, moved.reshape(len(moved), -1))
    return np.moveaxis(product.reshape(len(matrix), *moved.shape[1:]), 0, axis)


def polynomial_minimum(batch: Array, tolerance: Any, balls: Balls) -> Any:
    """A lower bound on min(0, every polynomial of `batch` on [−1, 1]^d), sharp to `tolerance`."""
    norm = max(value.upper() for value in abs(batch).reshape(len(batch), -1).sum(axis=1))
    # Halving never increases Σ|c_k|, so each step adds a bounded rounding error in floats.
    rounding = norm * EPSILON * 4 * (sum(batch.shape[1:]) + math.log2(batch[0].size) + 8)
    numbers: Arithmetic = balls
    lost = flint.arb(0)
    if 64 * rounding < tolerance and tolerance > 1e-250:
        radii = np.frompyfunc(flint.arb.rad, 1, 1)(batch).reshape(len(batch), -1).sum(axis=1)
        numbers, batch, lost = FLOATS, batch.astype(float), rounding + max(r.upper() for r in radii)
    slack = numbers.number(tolerance.mid())
    order, bound, best = batch.shape[1], flint.arb(0), numbers.number(0)
    binomials = [[flint.fmpq(math.comb(k, j), 2**k) for k in range(order)] for j in range(order)]
    right = numbers.array(np.array(binomials, dtype=object))
    left = right * (1 - 2 * (np.indices(right.shape).sum(axis=0) % 2)).astype(right.dtype)
    for depth in itertools.count():
        best = min(best, numbers.midpoint(batch.reshape(len(batch), -1)[:, 0]).min())
        crude = _crude_bounds(batch)
        open_ = holds(numbers.midpoint(crude) < best - slack / 2)
        if batch.size > _MOST_COEFFICIENTS or depth > balls.bits:
            open_[:] = False
        if not open_.all():
            closed = [flint.arb(crude[~open_].min())] if numbers is FLOATS else [*crude[~open_]]
            bound = min(bound, *((value - lost).lower() for value in closed))
        if not open_.any():
            return bound
        batch, dropped = _trimmed(batch[open_], slack / (8 * (depth + 4) ** 2))
        lost += 2 * dropped + (rounding if numbers is FLOATS else 0)
        order = batch.shape[1]
        for axis in range(1, batch.ndim):
            sides = (along_axes(m[:order, :order], batch, axis, numbers) for m in (left, right))
            batch = np.concatenate([*sides])
    raise AssertionError


def _trimmed(batch: Array, allowed: Any) -> tuple[Array, Any]:
    """`batch` without the highest degrees that hardly matter, and how much they did."""
    degrees = np.indices(batch.shape[1:]).max(axis=0)
    order, dropped = batch.shape[1], abs(batch[:, degrees < 0]).sum(axis=1)
    while order > 2:
        more = dropped + abs(batch[:, degrees == order - 1]).sum(axis=1)
        if not holds(more < allowed).all():
            break
        order, dropped = order - 1, more
    kept = batch[(slice(None), *[slice(order)] * (batch.ndim - 1))]
    if batch.dtype == object:
        return kept, max(flint.arb(value).upper() for value in dropped)
    return kept, dropped.max()
