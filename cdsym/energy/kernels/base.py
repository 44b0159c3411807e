"""What every kernel can do, and the kernels that are not given by a formula."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from cdsym.arithmetic import Arithmetic, Array, Floats, as_matrix, as_vector, choose_precision
from cdsym.energy.kernels.analysis import Definiteness
from cdsym.energy.numbers import EXPRESSIONS, FLOATS, holds
from cdsym.errors import InputError
from cdsym.measures import Points, as_points


class Kernel(ABC):
    """A symmetric function K(x, y). Kernels add and multiply, with each other and with numbers."""

    # The dimension that the points must have, if there is one.
    dim: int | None = None
    # K depends on x − y alone.
    is_stationary = False
    # Exact points give algebraic values, so that results are exact by default.
    is_algebraic = False
    # It holds a symbol, such as a length scale.
    is_symbolic = False
    # K(x, x) is infinite.
    is_singular = False
    # Its values in balls are enclosures, with no quadrature in them.
    is_rigorous = True

    @abstractmethod
    def values(self, x: Array, y: Array, arithmetic: Arithmetic) -> Array:
        """The matrix K(x_i, y_j), for (n, d) and (m, d) arrays of `arithmetic`."""

    def definiteness(self, dim: int) -> Definiteness:
        """What is proved about the kernel on R^dim."""
        return Definiteness.UNKNOWN

    def is_strictly_definite(self, dim: int) -> bool:
        """Whether the Gram matrix of distinct points is known to be invertible."""
        return False

    def as_points(self, points: Any) -> Points:
        """A user's points, checked against the kernel."""
        if points is None:
            raise InputError("give the points; only a Gram matrix has points of its own")
        return as_points(points, None if isinstance(points, str) else self.dim)[0]

    def __call__(self, x: Any, y: Any, precision: object = None) -> Any:
        """K(x, y) for two points.

        >>> import cdsym as cd
        >>> cd.kernels.Cauchy(2)((0, 0), (1, 1))
        2/3
        """
        return self.matrix([x], [y], precision).tolist()[0][0]

    def matrix(self, x: Any, y: Any = None, precision: object = None) -> Any:
        """The matrix K(x_i, y_j); without `y`, the Gram matrix of `x`.

        >>> import cdsym as cd
        >>> cd.kernels.Cauchy(1).matrix([0], [1, 2])
        Matrix([[1/2, 1/5]])
        """
        from cdsym.energy.integration.functionals import kernel_matrix

        left = self.as_points(x)
        right = left if y is None else left.locate(y)[0]
        exact = self.is_algebraic and left.exact_by_default and right.exact_by_default
        chosen = choose_precision(precision, exact or self.is_symbolic or left.is_symbolic)
        return as_matrix(kernel_matrix(self, left, right, chosen), chosen)

    def energy(self, mu: Any, precision: object = None) -> Any:
        """E(μ) = ∫∫ K(x, y) dμ(x) dμ(y). Bare points stand for their empirical measure.

        >>> import cdsym as cd
        >>> cd.kernels.Gaussian(1).energy(cd.Interval(0, 1), precision="exact")
        -1 + exp(-1) + sqrt(pi)*erf(1)
        """
        from cdsym.energy.integration.functionals import energy

        return energy(self, mu, None, precision)

    def potential(self, mu: Any, x: Any, precision: object = None) -> Any:
        """P_μ(x) = ∫ K(x, y) dμ(y), at one point or at many.

        >>> import cdsym as cd
        >>> cd.kernels.Brownian().potential(cd.Interval(0, 1), ["1/2", 1])
        [3/8, 1/2]
        """
        from cdsym.energy.integration.functionals import potential

        values, single = potential(self, mu, x, precision)
        return values.tolist()[0] if single else as_vector(values)

    def mmd(self, mu: Any, nu: Any, precision: object = None, squared: bool = False) -> Any:
        """The maximum mean discrepancy √E(μ − ν), or with `squared` its square.

        >>> import cdsym as cd
        >>> midpoints = ["0.1", "0.3", "0.5", "0.7", "0.9"]
        >>> cd.kernels.Power(1).mmd(cd.Interval(0, 1), midpoints, squared=True)
        1/150
        """
        from cdsym.energy.integration.functionals import energy

        return energy(self, mu, nu, precision, root=not squared)

    def reduced(self, mu: Any) -> "Kernel":
        """K_μ(x, y) = K(x, y) − P_μ(x) − P_μ(y) + E(μ), under which E(ν) = MMD²(μ, ν).

        >>> import cdsym as cd
        >>> cd.kernels.Power(1).reduced([0])(2, 3)
        4
        """
        from cdsym.energy.kernels.reduced import Reduced

        return Reduced(self, mu)

    def _combine(self, other: Any, operation: Callable[[Any, Any], Any]) -> "Kernel":
        from cdsym.energy.kernels.formula import Formula, combined_formula

        right = other if isinstance(other, Kernel) else Formula.constant(other)
        if isinstance(self, Formula) and isinstance(right, Formula):
            return combined_formula(Combined(self, right, operation))
        return Combined(self, right, operation)

    def __add__(self, other: Any) -> "Kernel":
        return self._combine(other, operator.add)

    def __mul__(self, other: Any) -> "Kernel":
        return self._combine(other, operator.mul)

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> "Kernel":
        return self * -1

    def __sub__(self, other: Any) -> "Kernel":
        from cdsym.energy.kernels.formula import Formula

        return self + -(other if isinstance(other, Kernel) else Formula.constant(other))

    def __rsub__(self, other: Any) -> "Kernel":
        return (-self).__add__(other)


class Combined(Kernel):
    """The sum or the product of two kernels."""

    def __init__(self, left: Kernel, right: Kernel, operation: Callable[[Any, Any], Any]) -> None:
        if left.dim and right.dim and left.dim != right.dim:
            raise InputError(f"wrong dimension: the kernels live in R^{left.dim} and R^{right.dim}")
        self.left, self.right, self.operation = left, right, operation
        self.dim = left.dim or right.dim
        self.is_algebraic = left.is_algebraic and right.is_algebraic
        self.is_symbolic = left.is_symbolic or right.is_symbolic
        self.is_singular = left.is_singular or right.is_singular
        self.is_rigorous = left.is_rigorous and right.is_rigorous

    def as_points(self, points: Any) -> Points:
        return (self.left if self.left.dim else self.right).as_points(points)

    def values(self, x: Array, y: Array, arithmetic: Arithmetic) -> Array:
        sides = (side.values(x, y, arithmetic) for side in (self.left, self.right))
        return np.asarray(self.operation(*sides))

    def definiteness(self, dim: int) -> Definiteness:
        weakest = min(self.left.definiteness(dim), self.right.definiteness(dim))
        factors = [getattr(side, "formula", None) for side in (self.left, self.right)]
        scaled = any(f is not None and f.is_number and f.is_positive for f in factors)
        kept = self.operation is operator.add or scaled or weakest == Definiteness.POSITIVE
        return weakest if kept else Definiteness.UNKNOWN

    def __repr__(self) -> str:
        return f"({self.left} {'+' if self.operation is operator.add else '*'} {self.right})"


class Gram(Kernel):
    """A kernel on the points 0, 1, …, n − 1, given by its symmetric matrix.

    >>> import cdsym as cd
    >>> cd.blue(Gram([[2, 3], [3, 5]])).weights
    [2, -1]
    """

    dim = 1

    def __init__(self, matrix: Any) -> None:
        # A matrix may be wider than points can be, so it is read as one long column.
        table = np.asarray(matrix.tolist() if hasattr(matrix, "cols") else matrix, dtype=object)
        if table.ndim != 2 or table.shape[0] != table.shape[1]:
            raise InputError(f"a Gram matrix must be square; got the shape {table.shape}")
        flat = np.array(matrix).ravel() if hasattr(matrix, "dtypes") else table.ravel().tolist()
        column = matrix.flatten() if isinstance(matrix, np.ndarray) else flat
        self._entries = as_points(column, 1, "entries of the Gram matrix")[0]
        self.order = len(table)
        self.is_algebraic = self._entries.exact_by_default
        self.is_symbolic = self._entries.is_symbolic
        square = self._square(EXPRESSIONS if self.is_algebraic else FLOATS)
        uneven = holds(square != square.T)
        if not self.is_algebraic:
            uneven = abs(square - square.T) > 1e-12 * abs(square).max()
        if uneven.any():
            i, j = np.argwhere(uneven)[0]
            raise InputError(f"a Gram matrix must be symmetric, but entry ({i}, {j}) ≠ ({j}, {i})")

    def _square(self, arithmetic: Arithmetic) -> Array:
        return self._entries.coordinates(arithmetic).reshape(self.order, self.order)

    def as_points(self, points: Any) -> Points:
        return super().as_points(list(range(self.order)) if points is None else points)

    def _indices(self, points: Array) -> Array:
        given = points[:, 0].astype(float)
        if not ((given == np.floor(given)) & (given >= 0) & (given < self.order)).all():
            raise InputError(
                f"the points of this Gram matrix are the integers 0 … {self.order - 1}"
            )
        return given.astype(int)

    def values(self, x: Array, y: Array, arithmetic: Arithmetic) -> Array:
        i, j = self._indices(x)[:, None], self._indices(y)
        # One triangle serves both, so that rounding in the input cannot break the symmetry.
        places = np.maximum(i, j) * self.order + np.minimum(i, j)
        if isinstance(arithmetic, Floats):
            return np.asarray(self._entries.floats[places, 0])
        return self._entries.coordinates(arithmetic, places.ravel()).reshape(places.shape)

    def __repr__(self) -> str:
        return f"Gram({self.order} × {self.order})"


def as_kernel(kernel: Any) -> Kernel:
    """`kernel` if it is one; a SymPy expression or text gives a `Formula`, a matrix a `Gram`."""
    from cdsym.energy.kernels.formula import Formula

    if isinstance(kernel, Kernel):
        return kernel
    if isinstance(kernel, list | tuple) or hasattr(kernel, "tolist"):
        return Gram(kernel)
    if isinstance(kernel, str) or hasattr(kernel, "free_symbols"):
        return Formula(kernel)
    raise InputError(f"give a kernel, such as cd.kernels.Gaussian(1); got {kernel!r:.60}")
