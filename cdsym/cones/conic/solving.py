"""A problem over a cone, solved as a cone program and then certified."""

from typing import Any, NamedTuple

import numpy as np

from cdsym.arithmetic import RATIONALS, Array, Precision
from cdsym.arithmetic.precision import bits_for
from cdsym.cones import exact
from cdsym.cones.conic import certificates
from cdsym.cones.conic.conditions import Unknown
from cdsym.cones.conic.families import Multipliers
from cdsym.cones.conic.grams import Grams
from cdsym.cones.conic.program import Answer
from cdsym.cones.conic.solution import ConeMinimum
from cdsym.cones.conic.statement import Statement, Tables, check_program_size
from cdsym.cones.results import Status
from cdsym.cones.tolerance import Reading, are_consistent
from cdsym.errors import InputError, UndecidedError
from cdsym.measures import Measure, Points
from cdsym.records import Evidence


class _Conditions(NamedTuple):
    """rows[0] is the cost; rows[i]·q = right[i − 1], or ≤. Later rows enter `convex`."""

    unknown: Unknown
    rows: Array
    right: Array
    inequalities: Array
    convex: list[Any]


class ConeProgram:
    """The least ∫q dμ over a cone, under ∂^order q(x_i) = y_i and the user's `constraints`.

    After `solve`, `solver_value` is what cvxpy itself reported, and `unit` the value's scale.
    """

    def __init__(
        self,
        measure: Measure,
        cone: Multipliers,
        conditions: tuple[Points, Array, Points],
        constraints: Any,
        precision: Precision,
    ) -> None:
        points, orders, values = conditions
        if measure.is_symbolic or values.is_symbolic:
            raise InputError("a cone program needs numbers, not symbols")
        check_program_size(cone, len(points))
        self.measure, self.cone, self.precision = measure, cone, precision
        self._given = points, orders, values, constraints
        reading = Reading(exact.working_bits(precision, cone.degree))
        self.unknown, rows, self.right, self.inequalities, self.convex = self._read(reading)
        check_program_size(cone, len(rows))
        rational = self.unknown.is_rational and exact.has_rational_moments(measure, cone.degree)
        rational = rational and exact.is_rational([*cone.constants, *values.constants])
        floats = measure.inexact_bits or not (self.unknown.is_exact and cone.is_exact)
        noisy = not rational or (bool(floats) and precision != "exact")
        readings = [Tables(rows, *cone.rational_products(reading.bits))]
        for copy in reading.copies() if noisy and not measure.full_dimensional else ():
            readings.append(Tables(self._read(copy).rows, *copy(cone).rational_products(copy.bits)))
        self.statement = Statement(measure, cone, readings)
        self.is_rigorous = rational and self.statement.is_literal
        if noisy or (not values.is_exact and precision != "exact"):
            self._reconcile(rows, reading)
        self.solver_value: float | None = None
        self.unit = RATIONALS.number(1)

    def _read(self, reading: Reading) -> _Conditions:
        points, orders, values, constraints = self._given
        unknown = Unknown(self.measure.dim, self.cone.degree, reading)
        rows = [reading.moments(self.measure, self.cone.degree), unknown.rows_at(points, orders)]
        right, inequalities = reading.rationals(values)[:, 0], np.zeros(len(points), dtype=bool)
        convex = [] if constraints is None else unknown.constraints(constraints)
        if convex and (linear := unknown.linear(convex)) is not None:
            rows.append(linear[0])
            right = np.hstack([right, linear[1]])
            inequalities, convex = np.hstack([inequalities, linear[2]]), []
        elif convex:
            rows += unknown.rows
        return _Conditions(unknown, np.vstack(rows), right, inequalities, convex)

    def _reconcile(self, rows: Array, reading: Reading) -> None:
        """Make the prescribed values agree exactly, if they do within their tolerance."""
        count = len(self._given[0])
        own, right = rows[1 : count + 1], self.right[:count]
        if len(basis := exact.independent_rows(own)) in (0, count):
            return
        mix = RATIONALS.solve(RATIONALS.matmul(own[basis], own[basis].T), right[basis, None])
        implied = RATIONALS.matmul(own, RATIONALS.matmul(own[basis].T, mix))[:, 0]
        if (implied == right).all():
            return
        copies = [
            (c.rows[1 : count + 1], c.right[:count]) for c in map(self._read, reading.copies())
        ]
        if are_consistent([(own, right), *copies], basis, reading.bits):
            self.right[:count], self.is_rigorous = implied, False

    def _record(
        self,
        value: Any,
        status: Status,
        proved: bool,
        interval: tuple[Any, Any],
        grams: Any = None,
        dual: Array | None = None,
    ) -> ConeMinimum:
        evidence: Evidence = "estimated"
        if proved and self.is_rigorous:
            evidence = "exact" if self.precision == "exact" else "certified"
        multipliers = None if dual is None else exact.delivered(dual, self.precision, True).tolist()
        witness = Grams(self.measure, self.cone, self.precision, interval, grams)
        return ConeMinimum(value, status, evidence, multipliers, self.precision, None, witness)

    def _endless(self, status: Status, proved: bool) -> ConeMinimum:
        top = exact.infinity(self.precision)
        value = top if status == "infeasible" else -top
        return self._record(value, status, proved, (value, value) if proved else (-top, top))

    def solve(self, insist_on_cvxpy: bool) -> ConeMinimum:
        """The minimum with its certificate."""
        statement = self.statement
        if self.convex:
            return self._solve_convex()
        statement.add_slacks(self.inequalities)
        on_face = statement.reduce_to_face(self.right)
        statement.drop_idle_directions()
        if (kept := statement.independent_conditions(self.right)) is None:
            return self._endless("infeasible", True)
        if not self.right.any():
            return self._solve_homogeneous(kept)
        program, divisors, self.unit = statement.program(kept, self.right)

        def multipliers(proof: certificates.Certificate) -> Array | None:
            # On a face the dual of the whole problem need not have a solution.
            if on_face or proof.dual is None:
                return None
            dual = 0 * self.right
            dual[kept] = proof.dual / divisors
            return dual

        bits = bits_for(self.precision) - 8
        if not insist_on_cvxpy and (proof := certificates.without_solver(program, bits)):
            return self._finite(proof, Answer("failed", np.nan, [], None), multipliers(proof))
        answer = program.solve()
        self.solver_value = answer.value * float(self.unit)
        if not answer.primal and certificates.proves_infeasible(program, answer):
            return self._endless("infeasible", True)
        proof = certificates.certify(program, answer, bits)
        if proof.lower is None and certificates.proves_unbounded(program, statement.directions()):
            return self._endless("unbounded", True)
        if proof.upper is None and answer.outcome == "infeasible":
            return self._endless("infeasible", False)
        if proof.lower is None and answer.outcome == "unbounded":
            return self._endless("unbounded", False)
        return self._finite(proof, answer, multipliers(proof))

    def _solve_homogeneous(self, kept: list[int]) -> ConeMinimum:
        """With no right side, q = 0 is optimal unless the cost has a direction of descent."""
        zero = exact.delivered([0], self.precision).tolist()[0]
        if all(certificates.is_semidefinite(block.matrices[0]) for block in self.statement.blocks):
            return self._record(zero, "optimal", True, (zero, zero), [], self.right)
        program = self.statement.program(kept, self.right)[0]
        if program.solve().outcome == "optimal":
            return self._record(zero, "optimal", False, (-exact.infinity(self.precision), zero), [])
        return self._endless(
            "unbounded", certificates.proves_unbounded(program, self.statement.directions())
        )

    def _finite(self, proof: certificates.Certificate, answer: Answer, dual: Any) -> ConeMinimum:
        precision, top = self.precision, exact.infinity(self.precision)
        proved = proof.lower is not None and proof.upper is not None
        if not (proved or answer.primal):
            raise UndecidedError("the solver failed on this cone program; lower the degree")
        lower = (
            -top
            if proof.lower is None
            else exact.outward(proof.lower * self.unit, precision, False)
        )
        upper = (
            top if proof.upper is None else exact.outward(proof.upper * self.unit, precision, True)
        )
        digits = precision if isinstance(precision, int) else 9
        middle, accurate = None, False
        if proved:
            width, tiny = proof.upper - proof.lower, RATIONALS.number(10) ** -digits
            middle = proof.lower if proof.lower == 0 else (proof.lower + proof.upper) / 2
            accurate = width <= tiny * (abs(middle) or tiny) and (precision != "exact" or not width)
        if not accurate and precision != "float":
            raise UndecidedError(
                f"the cone program was not solved to precision={precision!r}; its value lies in "
                f"[{float(lower)!r}, {float(upper)!r}]; omit precision to get these bounds"
            )
        if not accurate and answer.primal:
            middle = RATIONALS.number(answer.value)
        value = exact.delivered([middle * self.unit], precision).tolist()[0]
        primal = proof.primal or [RATIONALS.array(part) for part in answer.primal]
        # Where a verification was tried and failed, the solver's word does not make up for it.
        solved = accurate or (answer.outcome == "optimal" and bool(self.convex))
        return self._record(
            min(max(value, lower), upper),
            "optimal" if solved else "inaccurate",
            proved,
            (lower, upper),
            self.statement.grams(primal, self.unit),
            dual,
        )

    def _solve_convex(self) -> ConeMinimum:
        """Constraints that are not linear leave only the solver's word."""
        count, variables = len(self.right), self.unknown.variables
        right = np.hstack([self.right, RATIONALS.zeros(len(variables))])
        self.statement.drop_idle_directions()
        program, divisors, self.unit = self.statement.program([*range(len(right))], right)
        scales = (divisors[count:] * self.unit).astype(float)

        def further(sides: Any) -> list[Any]:
            return [*self.convex, *(t == sides[i] * scales[i] for i, t in enumerate(variables))]

        answer = program.solve(further, count)
        if answer.outcome in ("infeasible", "unbounded"):
            return self._endless("infeasible" if answer.value > 0 else "unbounded", False)
        return self._finite(certificates.Certificate(None, None, None, None), answer, None)
