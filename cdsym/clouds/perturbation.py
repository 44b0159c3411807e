"""The kernel after point masses are added or removed, as an update of low rank."""

from functools import partial
from typing import Any

import numpy as np

from cdsym.arithmetic import (
    Arithmetic,
    Array,
    Balls,
    Floats,
    Number,
    Precision,
    deliver,
    refine,
    rounded,
    sign,
)
from cdsym.arithmetic.floats import column_squares
from cdsym.christoffel import CDKernel
from cdsym.christoffel.direct_basis import inverse_factor
from cdsym.christoffel.route import FloatBasis
from cdsym.christoffel.values import route_at
from cdsym.clouds.bases import Vectors, first_accurate, inner_products
from cdsym.clouds.results import infinities, one_or_all
from cdsym.errors import InputError
from cdsym.limits import check_size
from cdsym.measures import Empirical, Mixture, Points, as_points
from cdsym.measures.base import precision_for

MAX_POINT_MASSES = 2_000

# Removing mass magnifies the error of the float basis, which is mostly far within its promise.
_LEAST_NORM_LEFT = 0.05


def _change_of_gram(values: Array, masses: Array) -> tuple[Array, Array]:
    """An orthonormal Q, and S, with I + values · diag(masses) · valuesᵀ = I − QQᵀ + Q S Qᵀ."""
    span, factor = np.linalg.qr(values)
    return span, np.eye(len(factor)) + factor * masses @ factor.T


def _least_norm_left(kernel: CDKernel, atoms: Points, masses: Points) -> float:
    """The least ∫q² dμ′ / ∫q² dμ, or 1 if that is more; NaN if floats do not give it."""
    t = masses.floats[:, 0]
    values = first_accurate(
        kernel.route(),
        max(len(t), kernel.rank + 1),
        lambda basis, floats: basis(atoms, np.arange(len(t)), floats),
    )
    if values is None or not np.abs(t) @ column_squares(values) < 1e3:
        return np.nan
    return float(np.linalg.eigvalsh(_change_of_gram(values, t)[1]).min(initial=1))


class UpdatedKernel:
    """The kernel of μ + Σ t_j δ(a_j), from that of μ. `add_point_masses` makes one."""

    def __init__(
        self, kernel: CDKernel, atoms: Points, masses: Points, normalize: bool, norm_left: float
    ) -> None:
        self.base, self.degree, self.rank = kernel, kernel.degree, kernel.rank
        self._atoms, self._masses, self._normalize = atoms, masses, normalize
        self._suits_floats = norm_left > _LEAST_NORM_LEFT

    def __repr__(self) -> str:
        return f"UpdatedKernel({self.base} with {len(self._atoms):,} point masses)"

    def _total_mass(self, arithmetic: Arithmetic) -> Any:
        if not self._normalize:
            return arithmetic.number(1)
        own = self.base.measure.moments(np.zeros((1, self._atoms.dim), dtype=int), arithmetic)[0]
        return own + self._masses.coordinates(arithmetic).sum()

    def _constants(self, *sides: Points) -> list[Number]:
        tables = self._atoms, self._masses, *sides
        return [*self.base.route().constants(), *(c for table in tables for c in table.constants)]

    def _by_factors(
        self, x: Points, y: Points, precision: Precision, arithmetic: Arithmetic
    ) -> Any:
        """K′(x, y), K′(x, x) and K′(y, y), in pairs."""
        route = self.base.route(precision)
        route = route_at(route, precision) if self._suits_floats else route
        atoms, first, second = (
            route.factors(points.coordinates(arithmetic), arithmetic)
            for points in (self._atoms, x, y)
        )
        inverse_masses = arithmetic.eye(len(self._atoms)) / self._masses.coordinates(arithmetic)
        capacitance = inverse_masses + arithmetic.matmul(atoms[0].T, atoms[1])

        def updated(right: Array) -> Array:
            shares = arithmetic.solve(capacitance, arithmetic.matmul(atoms[0].T, right))
            return np.asarray(right - arithmetic.matmul(atoms[1], shares))

        from_x = updated(first[1])
        from_y = from_x if y is x else updated(second[1])
        pairs = (first[0], from_y), (first[0], from_x), (second[0], from_y)
        return [(left * right).sum(axis=0) * self._total_mass(arithmetic) for left, right in pairs]

    def _precise_values(self, x: Points, y: Points, precision: Precision, power: int) -> Array:
        if precision == "exact":
            return deliver(
                precision,
                lambda field: self._by_factors(x, y, precision, field)[0] ** power,
                lambda: self._constants(x, y),
            )

        def with_scales(balls: Balls) -> tuple[Array, Array]:
            values, left, right = self._by_factors(x, y, precision, balls)
            return values**power, balls.normalizers(left * right) ** power

        return rounded(refine(with_scales, precision), precision)

    def _in_floats(self, x: Points, y: Points) -> Array:
        """K′(x, y) from the float basis, made orthonormal again; NaN where that is inaccurate."""
        if not self._suits_floats:
            return np.full(len(x), np.nan)
        updates: dict[Any, tuple[Array, Array]] = {}

        def updated(points: Points, basis: FloatBasis, rows: Array, floats: Floats) -> Array:
            if (key := (basis, floats.seed)) not in updates:
                at_atoms = basis(self._atoms, np.arange(len(self._atoms)), floats)
                span, gram = _change_of_gram(at_atoms, floats.array(self._masses.floats[:, 0]))
                factor = inverse_factor(floats.array(gram))
                change = np.nan * gram if factor is None else factor - np.eye(len(gram))
                updates[key] = floats.array(span @ change), floats.array(span.T)
            left, right = updates[key]
            values = basis(points, rows, floats)
            return np.asarray(values + left @ (right @ values))

        sides: list[Vectors] = [partial(updated, side) for side in ([x] if y is x else [x, y])]
        mass = deliver("float", lambda balls: np.array([self._total_mass(balls)]))
        return np.asarray(inner_products(self.base.route(), sides, len(x)) * mass)

    def _values(self, x: Points, y: Points, precision: Precision, power: int = 1) -> Array:
        """K′(x, y)^power, for two lists of one length on the variety."""
        if precision != "float":
            return self._precise_values(x, y, precision, power)
        with np.errstate(all="ignore"):
            values = self._in_floats(x, y) ** power
        if (lost := ~np.isfinite(values)).any():
            left = x.take(lost)
            values[lost] = self._precise_values(
                left, left if y is x else y.take(lost), "float", power
            )
        return values

    def _precision(self, precision: object, *points: Points) -> Precision:
        inputs: list[Any] = [self.base.measure, self._atoms, self._masses, *points]
        return precision_for(self.base.precision if precision is None else precision, *inputs)

    def _on_diagonal(self, x: Any, precision: object, power: int) -> Any:
        points, single = self._atoms.locate(x)
        chosen = self._precision(precision, points)
        values, pending = (
            infinities(len(points), chosen) ** power,
            self.base.contains(points, chosen),
        )
        if pending.any():
            rest = points.take(pending)
            values[pending] = self._values(rest, rest, chosen, power)
        return one_or_all(values, single)

    def diagonal(self, x: Any, precision: object = None) -> Any:
        """p_n(x) of the changed measure."""
        return self._on_diagonal(x, precision, 1)

    def christoffel(self, x: Any, precision: object = None) -> Any:
        """Λ_n(x) of the changed measure."""
        return self._on_diagonal(x, precision, -1)

    def __call__(self, x: Any, y: Any, precision: object = None) -> Any:
        """K_n(x, y). Two lists of points are taken in pairs; a single point goes with each."""
        (left, left_single), (right, right_single) = (self._atoms.locate(p) for p in (x, y))
        if len({len(left), len(right)} - {1}) > 1:
            raise InputError(f"cannot pair {len(left)} points with {len(right)}")
        chosen = self._precision(precision, left, right)
        if not all(self.base.contains(side, chosen).all() for side in (left, right)):
            raise InputError(
                "a point is off the variety of the measure, where K(x, y) is undefined"
            )
        places = np.arange(max(len(left), len(right)))
        left, right = (side.take(places % len(side)) for side in (left, right))
        return one_or_all(self._values(left, right, chosen), left_single and right_single)


def _require_full_rank(kernel: CDKernel, atoms: Points, masses: Points, removed: Array) -> None:
    """Refuse to remove mass unless every polynomial keeps some of its norm."""
    route = kernel.route()

    def remainder(balls: Balls) -> tuple[Array, int]:
        left, right = route.factors(atoms.coordinates(balls), balls)
        t, values = masses.coordinates(balls)[0], balls.matmul(left.T, right)
        block, cross = values[np.ix_(removed, removed)], values[np.ix_(~removed, removed)]
        if not removed.all():
            capacitance = balls.eye(len(cross)) / t[~removed] + values[np.ix_(~removed, ~removed)]
            block = block - balls.matmul(cross.T, balls.solve(capacitance, cross))
        roots = balls.normalizers(-t[removed])
        return balls.eye(len(roots)) - block * np.outer(roots, roots), 1

    if np.linalg.eigvalsh(refine(remainder, "float").astype(float))[0] < 1e-13:
        raise InputError(
            "removing these masses leaves a moment matrix of lower rank, or one that is not "
            "positive; remove no more than is there, or make a new CDKernel of what remains"
        )


def add_point_masses(
    kernel: CDKernel, points: Any, masses: Any, normalize: bool = True
) -> UpdatedKernel | CDKernel:
    """The kernel of μ + Σ t_j δ(a_j), scaled to mass 1 by default. A negative mass removes.

    K′(x, y) = K(x, y) − [K(x, a_i)] (diag(1/t) + [K(a_i, a_j)])⁻¹ [K(a_j, y)], so nothing is fitted
    again. An atom off the variety of μ raises the rank, and then a new `CDKernel` is returned.

    >>> import cdsym as cd
    >>> kernel = cd.CDKernel([0, 1, 2, 5], 1)
    >>> add_point_masses(kernel, 5, "-1/4").diagonal(5)
    25
    """
    if not isinstance(kernel, CDKernel):
        raise InputError(
            f"the first argument must be a CDKernel, not {kernel!r:.60}; "
            "to change one several times, pass all masses in one call"
        )
    atoms = Empirical(kernel.measure.locate(points)[0]).cloud
    given, one_for_all = as_points(masses, 1, "masses")
    check_size(len(atoms), MAX_POINT_MASSES, "the number of point masses", "make a new CDKernel")
    if not one_for_all and len(given) != len(atoms):
        raise InputError(f"there are {len(atoms)} points but {len(given)} masses")
    weights = given.take(np.arange(len(atoms)) % len(given))
    signs = np.array([sign(mass) for mass in weights.values()[:, 0].tolist()])
    if (signs == 0).all():
        raise InputError("all masses are zero, so nothing changes")
    atoms, weights, removed = (
        atoms.take(signs != 0),
        weights.take(signs != 0),
        signs[signs != 0] == -1,
    )
    if not kernel.contains(atoms).all():
        if removed.any():
            raise InputError(
                "an atom lies off the variety; add it and remove mass in separate steps"
            )
        parts = [(1, kernel.measure), (1, Empirical(atoms, weights, normalize=False))]
        return CDKernel(Mixture(parts, normalize), kernel.degree, kernel.precision, kernel.noise)
    norm_left = _least_norm_left(kernel, atoms, weights) if removed.any() else 1.0
    if not norm_left > 1e-4:
        _require_full_rank(kernel, atoms, weights, removed)
    return UpdatedKernel(kernel, atoms, weights, normalize, norm_left)
