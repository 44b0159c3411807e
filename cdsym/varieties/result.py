"""The answer of `equations`."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from cdsym.arithmetic import (
    Array,
    Floats,
    Precision,
    as_matrix,
    as_vector,
    choose_precision,
    deliver,
    each,
    to_sympy,
)
from cdsym.christoffel.moment_route import MomentRoute
from cdsym.christoffel.relations import Frame
from cdsym.errors import InputError, UndecidedError
from cdsym.measures import Empirical, Measure, Points
from cdsym.measures.uncertainty import REACH, check_noise
from cdsym.polynomials import to_expression
from cdsym.polynomials.conversion import to_latex
from cdsym.records import Evidence, Record
from cdsym.varieties import export, invariants
from cdsym.varieties.atoms import atoms_and_weights, multiplications
from cdsym.varieties.generators import Findings, Generator
from cdsym.varieties.precise import spreads
from cdsym.varieties.residuals import distances, exact_values, verdicts_in_floats


@dataclass(frozen=True, repr=False, eq=False)
class Variety(Record):
    """Equations, and what is known of the set that they define.

    `generators` are minimal: none is a sum of multiples, of no higher degree, of the others. The
    list is complete up to `complete_degree`, and `hilbert_function[n]` = rank M_n up to there.
    For inexact data, `noise` holds the standard deviation assumed for each column, every point lies
    within `distance` of each generator's zeros, and `errors[i]` has as its coefficients the error
    bars of `generators[i]`. `outliers` lists the rows (from 0) that were set aside. `notes` says
    what was assumed, and what would settle an open question.

    >>> import cdsym as cd
    >>> cubic = cd.equations([(t, t**2, t**3) for t in range(-10, 10)], max_degree=3)
    >>> cubic.generators, cubic.hilbert_function
    ([x**2 - y, x*y - z, x*z - y**2], [1, 4, 7, 10])
    >>> cubic.dimension, cubic.degree, cubic.evidence
    (1, 3, 'exact')
    """

    generators: list[Any]
    variables: tuple[Any, ...]
    hilbert_function: list[int]
    complete_degree: int | float
    evidence: Evidence
    noise: list[Any] | None
    distance: Any
    outliers: list[int] | None
    notes: list[str]
    _findings: Findings
    # The measure itself, or the points of a sample (some of them, if they are many).
    _source: Measure
    _is_sample: bool
    _precision: Precision

    @property
    def _generators(self) -> list[Generator]:
        return self._findings.generators

    @cached_property
    def errors(self) -> list[Any]:
        """For each generator, a polynomial of error bars: a true equation differs by no more."""
        import sympy

        bars = [g.errors for g in self._generators]
        rough = [
            [sympy.Float(to_sympy(bar * Fraction(106, 100)), 2) for bar in b.values()] for b in bars
        ]
        return [
            to_expression(np.array([*b]), r, self.variables)
            for b, r in zip(bars, rough, strict=True)
        ]

    @property
    def _is_finite(self) -> bool:
        ranks = self.hilbert_function
        return len(ranks) > 1 and ranks[-1] == ranks[-2]

    @cached_property
    def _dimension_and_degree(self) -> tuple[int | None, int | None]:
        generators, dim = self._generators, len(self.variables)
        if self._is_finite:
            return 0, self.hilbert_function[-1]
        if len(generators) <= 1:
            return (dim - 1, generators[0].degree) if generators else (dim, 1)
        if not any(generator.decimals for generator in generators):
            return invariants.exact_dimension_and_degree(generators, self.variables)
        cloud = self._cloud
        some = self._source if cloud is None else Empirical(cloud[:: len(cloud) // 100 + 1])
        return invariants.estimated_dimension_and_degree(
            generators, self.hilbert_function, spreads(some), cloud
        )

    @property
    def _cloud(self) -> Array | None:
        return self._source.cloud.floats if isinstance(self._source, Empirical) else None

    @property
    def dimension(self) -> int | None:
        """The dimension of the (complex) variety of the generators; None if it is unknown."""
        return self._dimension_and_degree[0]

    @property
    def degree(self) -> int | None:
        """The degree of that variety, for a finite set its size; None if it is unknown."""
        return self._dimension_and_degree[1]

    def _require_exact_coefficients(self, what: str) -> None:
        if any(generator.decimals for generator in self._generators):
            raise UndecidedError(
                f"{what} needs exact coefficients, but some are decimals; "
                "more digits in the data may let them be recognised"
            )

    def groebner_basis(self, order: str = "grevlex") -> list[Any]:
        """The reduced Gröbner basis in "grevlex", "grlex" or "lex" order, with x > y > z.

        >>> import cdsym as cd
        >>> cd.equations(cd.Empirical([(0, 0), (1, 1), (2, 4)])).groebner_basis("lex")
        [x + y**2/6 - 7*y/6, y**3 - 5*y**2 + 4*y]
        """
        if order not in ("grevlex", "grlex", "lex"):
            raise InputError(f"order must be 'grevlex', 'grlex' or 'lex', not {order!r:.60}")
        self._require_exact_coefficients("a Gröbner basis")
        if not self.generators:
            return []
        if order == "lex" and self._is_finite and self._findings.exact:
            route = self._flat_route
            field = route.table.field
            matrices = multiplications(route, field)[1]
            return invariants.lexicographic_basis(matrices, field, self.variables)
        return invariants.groebner_basis(self._generators, self.variables, order)

    def factors(self) -> list[Any]:
        """The irreducible factors of a hypersurface's equation, over its coefficients' field.

        >>> import cdsym as cd
        >>> circles = cd.Mixture([(1, cd.Circle()), (1, cd.Circle(radius=2))])
        >>> cd.equations(circles, max_degree=4).factors()
        [x**2 + y**2 - 4, x**2 + y**2 - 1]
        """
        import sympy

        if len(self.generators) != 1:
            raise InputError(f"a hypersurface has one generator; there are {len(self.generators)}")
        self._require_exact_coefficients("factoring")
        options = {} if self._generators[0].is_rational else {"extension": True}
        _, pairs = sympy.factor_list(self.generators[0], *self.variables, **options)
        return [factor for factor, _ in pairs]

    def residuals(self, points: Any, precision: object = None) -> Any:
        """The matrix g_j(x_i): one row for each point, one column for each generator.

        >>> import cdsym as cd
        >>> cd.equations(cd.Circle()).residuals([(1, 0), (2, 1)]).T
        Matrix([[0, 4]])
        """
        given = self._source.locate(points)[0]
        exact = given.exact_by_default and not any(g.decimals for g in self._generators)
        chosen = choose_precision(precision, exact)
        # Exact values first, since only they can tell a residual that is zero.
        values = exact_values(self._generators, given)
        if chosen != "exact":
            values = deliver(chosen, lambda balls: balls.array(values), normwise=True)
        return as_matrix(values, chosen)

    def contains(self, points: Any, noise: Any = None) -> Any:
        """Whether points lie on the variety: exactly, or within `distance` and their own noise.

        >>> import cdsym as cd
        >>> cd.equations(cd.Circle()).contains([(0.6, 0.8), (0.6, 0.81)])
        array([ True, False])
        """
        given, single = self._source.locate(points)
        sigma = check_noise(noise, given.dim)
        on: Any
        if not self.generators:
            on = np.ones(len(given), dtype=bool)
        elif (
            self._findings.exact and sigma is None and (given.is_exact or self._source.is_symbolic)
        ):
            on = (exact_values(self._generators, given) == 0).all(axis=1)
        else:
            on = self._lie_near(given, sigma)
        return bool(on[0]) if single else on.astype(bool)

    def _lie_near(self, points: Points, sigma: Array | None) -> Array:
        own_bits = 0 if self._findings.exact else self._source.inexact_bits or 100
        tolerance = Frame(self._source).tolerance(points, sigma, own_bits)
        noise = max(map(Fraction, self._findings.noise or [0]))
        least = max(REACH * noise, 2 * Fraction(self._findings.distance or 0))
        least += tolerance.absolute.sum()
        sizes, floats = np.abs(points.floats).clip(max=1e300), Floats()
        rough = floats.number(least) + sizes @ floats.array(tolerance.relative)
        verdicts = np.full(len(points), np.nan)
        if points.array.dtype != object:
            verdicts = verdicts_in_floats(self._generators, points, rough)
        if (unsure := np.isnan(verdicts)).any():
            reach = least + each(Fraction, sizes[unsure]) @ tolerance.relative
            found = distances(self._generators, points.take(unsure))
            verdicts[unsure] = (found <= reach).all(axis=0)
        return np.asarray(verdicts == 1)

    @property
    def _flat_route(self) -> MomentRoute:
        """The moments of a finite support, up to the degree at which their rank stops rising."""
        degree = self.hilbert_function.index(self.hilbert_function[-1]) + 1
        noise = check_noise(self._findings.noise, len(self.variables))
        return MomentRoute(self._source, degree, noise, self._findings.exact)

    @cached_property
    def _atoms(self) -> tuple[Any, Any]:
        if not self._is_finite:
            return None, None
        points, weights = atoms_and_weights(
            self._flat_route, self.hilbert_function[-1], self._precision
        )
        rows = points if points.dtype == float else [*map(tuple, points.tolist())]
        return rows, as_vector(weights)

    @property
    def atoms(self) -> Any:
        """The points of a finite support, found from the moments alone; else None.

        >>> import cdsym as cd
        >>> found = cd.equations(cd.Moments([1, 0, "1/3", 0, "1/9"]))
        >>> found.atoms, found.weights
        ([(-sqrt(3)/3,), (sqrt(3)/3,)], [1/2, 1/2])
        """
        return self._atoms[0]

    @property
    def weights(self) -> Any:
        """The mass of each of the `atoms`; None unless the support is finite."""
        return self._atoms[1]

    def latex(self) -> str:
        """The equations as a LaTeX `aligned` block.

        >>> import cdsym as cd
        >>> cd.equations(cd.Circle()).latex().splitlines()[1]
        'x^{2} + y^{2} - 1 &= 0'
        """
        lines = " \\\\\n".join(f"{to_latex(generator)} &= 0" for generator in self.generators)
        return f"\\begin{{aligned}}\n{lines}\n\\end{{aligned}}"

    def singular(self) -> str:
        """The ring and the ideal, as input for Singular.

        >>> import cdsym as cd
        >>> print(cd.equations(cd.Circle()).singular())
        ring ambient = 0, (x, y), dp;
        ideal equations =
          x^2 + y^2 - 1;
        """
        return export.to_singular(self.generators, self.variables)

    def macaulay2(self) -> str:
        """The ring and the ideal, as input for Macaulay2.

        >>> import cdsym as cd
        >>> "x^2 + y^2 - 1" in cd.equations(cd.Circle()).macaulay2()
        True
        """
        return export.to_macaulay2(self.generators, self.variables)

    def plot(self) -> Any:
        """A figure of the points with the recovered curve or surface, and of the spectrum.

        >>> import cdsym as cd
        >>> len(cd.equations(cd.Circle().sample(50, seed=0), 2).plot().axes)
        2
        """
        from cdsym.varieties.pictures import plot_variety

        return plot_variety(self._findings, self._source)

    def _shown(self) -> dict[str, Any]:
        fields = super()._shown()
        first = {name: fields.pop(name) for name in ("generators", "variables", "hilbert_function")}
        errors = self.errors if any(g.decimals for g in self._generators) else None
        return first | {
            "dimension": self.dimension,
            "degree": self.degree,
            **fields,
            "errors": errors,
        }

    def _rows(self) -> list[tuple[str, str]]:
        rows = [(name, text) for name, text in super()._rows() if name != "errors" and text != "[]"]
        bars = (
            [("largest_error_bars", str(self.largest_error_bars()))]
            if any(g.decimals for g in self._generators)
            else []
        )
        return [*([("generators", "[]")] * (not self.generators)), *rows, *bars]

    def largest_error_bars(self) -> list[Any]:
        """For each generator, the largest error bar of a decimal coefficient, or 0.

        Unlike `errors`, these take the recognised and the missing coefficients to be right.

        >>> import cdsym as cd
        >>> points = cd.Circle(radius=1.2345678).sample(50, seed=0).round(4)
        >>> 0 < cd.equations(points, 2).largest_error_bars()[0] < 1e-3
        True
        """
        bars = [max(g.decimals.values(), default=0) for g in self._generators]
        return [
            float(f"{1.06 * bar:.1e}")
            if 1e-300 < bar < 1e300
            else to_sympy(Fraction(bar)).evalf(2)
            if bar
            else 0
            for bar in bars
        ]
