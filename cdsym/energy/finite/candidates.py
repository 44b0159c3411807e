"""A kernel on a finite set, with any block of its Gram matrix on demand."""

from functools import cached_property
from typing import Any

import numpy as np

from cdsym.arithmetic import EPSILON, Arithmetic, Array, Floats, Precision
from cdsym.energy import sizes
from cdsym.energy.integration.blocks import float_matrix, require_finite, rounding_error
from cdsym.energy.integration.parts import center_for, float_rows
from cdsym.energy.kernels.base import Kernel
from cdsym.energy.numbers import EXPRESSIONS, presented
from cdsym.errors import InputError
from cdsym.limits import check_size
from cdsym.measures import Points


class Candidates:
    """The points `cloud` under `kernel`."""

    def __init__(self, kernel: Kernel, cloud: Points) -> None:
        check_size(len(cloud), sizes.MAX_CANDIDATES, "the number of points", "take a sample")
        if kernel.is_singular:
            raise InputError(
                f"{kernel} is infinite on the diagonal, so every measure on a finite set has "
                "infinite energy; give a domain, or use cd.energy.design to omit the diagonal"
            )
        self.kernel, self.cloud = kernel, cloud
        self.all = np.arange(len(cloud))
        self.is_symbolic = kernel.is_symbolic or cloud.is_symbolic

    def __len__(self) -> int:
        return len(self.cloud)

    @cached_property
    def rows(self) -> Array:
        return float_rows(self.cloud, center_for(self.kernel.is_stationary, self.cloud))

    def floats(self, rows: Array, columns: Array) -> Array:
        """A block of the Gram matrix in floats."""
        block = float_matrix(self.kernel, self.rows[rows], self.rows[columns])
        return require_finite(self.kernel, block)

    @cached_property
    def scale(self) -> float:
        """About the size of the kernel's values."""
        return float(np.abs(self.floats(self.all[:1], self.all[:10_000])).max())

    def float_error(self, indices: Array) -> float:
        """About the error of a mean of float entries among some of the points."""
        rows = self.rows[indices]
        size = float(np.abs(self.floats(indices[:1], indices)).max())
        return max(8 * EPSILON * size, rounding_error(self.kernel, rows, rows))

    def block(self, rows: Array, columns: Array, arithmetic: Arithmetic) -> Array:
        """A block of the Gram matrix in `arithmetic`."""
        if isinstance(arithmetic, Floats):
            return self.floats(rows, columns)
        needed, places = np.unique(np.concatenate([rows, columns]), return_inverse=True)
        points = self.cloud.coordinates(arithmetic, needed).T[places]
        values = self.kernel.values(points[: len(rows)], points[len(rows) :], arithmetic)
        return require_finite(self.kernel, values)

    def gram(self, indices: Array, arithmetic: Arithmetic) -> Array:
        """The Gram matrix of some of the points, if it is within the limit of its arithmetic."""
        limit, kind = sizes.MAX_PRECISE_ORDER, "that needs more than float64"
        if arithmetic is EXPRESSIONS:
            limit, kind = sizes.MAX_EXACT_ORDER, "in exact arithmetic"
        elif isinstance(arithmetic, Floats):
            limit, kind = sizes.MAX_GRAM_ORDER, "in floats"
        check_size(len(indices), limit, f"the order of a system {kind}", "take fewer points")
        return self.block(indices, indices, arithmetic)

    @cached_property
    def copies(self) -> tuple[Array, Array]:
        """The first index of each distinct point, and for each point its place in that list."""
        values = self.cloud.values()
        if values.dtype == object:
            values = EXPRESSIONS.array(values)
        seen: dict[Any, int] = {}
        places = np.array([seen.setdefault(tuple(row), len(seen)) for row in values.tolist()])
        return np.unique(places, return_index=True)[1], places

    def shown(self, indices: Array, precision: Precision) -> Array:
        """Some of the points, in the type that `precision` promises."""
        if precision == "float":
            return np.asarray(self.cloud.floats[indices])
        return presented(self.cloud.values(indices).astype(object), precision)
