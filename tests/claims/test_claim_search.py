import itertools
import json
import pickle
from fractions import Fraction
from random import Random

import flint
import mpmath
import pytest
from sympy import Rational, isprime, sqrt

import cdsym as cd
from cdsym.claims import (
    Choice,
    Integers,
    Lists,
    Rationals,
    assume,
    at_least,
    at_most,
    check,
    claim,
    converges,
    equal,
    holds,
    less,
)
from cdsym.records import plain


def outcome(function, **options):
    return check(claim("A statement.", **options)(function))


def test_the_weakest_comparison_sets_the_verdict():
    parts = [equal(1, 1), less(sqrt(2), 2), equal(0.5, "1/2")]
    verdicts = [outcome(lambda k=k: parts[:k]).verdict for k in (1, 2, 3)]
    assert verdicts == ["exact", "certified", "evidence"]


def test_a_small_family_is_exhausted():
    found = outcome(lambda n: holds(isprime(n * n + n + 41), exact=True), n=Integers(0, 60))
    assert (found.verdict, found.witness.instance) == ("refuted", {"n": 40})
    assert (
        outcome(lambda n: holds(isprime(n * n + n + 41), exact=True), n=range(40)).instances == 40
    )


@pytest.mark.parametrize(
    ("function", "family", "simplest"),
    [
        (lambda x: less(x, 1234), Integers(-(10**9), 10**9), 1234),
        (lambda x: at_least((x - Rational(3, 7)) ** 2, "1/100000000"), Rationals(0, 1), "3/7"),
        (lambda x: at_least(abs(x - sqrt(2)), "1/10000"), Rationals(0, 5), "99/70"),
        (lambda x: less(max(x), 7), Lists(Integers(0, 50), 1, 8), [7]),
    ],
)
def test_counterexamples_are_found_and_shrunk(function, family, simplest):
    made = claim("A statement.", x=family)(function)
    witness = check(made).witness
    assert witness.instance == {"x": simplest}
    replayed = check(made, at=json.loads(json.dumps(witness.instance)))
    assert (replayed.verdict, replayed.instances) == ("refuted", 1)
    assert replayed.witness.comparison == witness.comparison


def test_shrinking_keeps_to_the_hypotheses():
    def odd_and_large(n):
        assume(n % 2 and n > 10)
        return less(n, 0)

    assert outcome(odd_and_large, n=Integers(0, 30)).witness.instance == {"n": 11}


@pytest.mark.parametrize(
    "function", [lambda n: assume(n < 0), lambda n: [], lambda n: equal([], [])]
)
def test_a_claim_that_compares_nothing_does_not_hold(function):
    found = outcome(function, n=Integers(0, 5))
    assert (found.verdict, found.as_expected) == ("inconclusive", False)


@pytest.mark.parametrize("expected", ["holds", "refuted", "inconclusive"])
@pytest.mark.parametrize(
    "function", [lambda n: equal(1 // (n - 3), 1 // (n - 3)), lambda n: n >= 0, lambda n: exit(0)]
)
def test_an_exception_is_never_a_verdict(function, expected):
    found = outcome(function, n=Integers(0, 5), expected=expected)
    assert (found.verdict, found.as_expected) == (None, False)
    assert "at {'n':" in found.error


def test_numbers_that_are_not_rigorous_refute_nothing():
    for function in (lambda: equal((1e16 + 1) - 1e16, 1), lambda: converges([1, 1, 1, 1], 2)):
        found = outcome(function)
        assert (found.verdict, found.witness.evidence) == ("inconclusive", "estimated")


def test_precision_rises_past_cancellation():
    def cancels():
        small = mpmath.mpf(10) ** -100
        return less("1/3", (mpmath.exp(small) - 1 - small) / small**2)

    before = mpmath.mp.prec, flint.ctx.prec
    assert outcome(cancels).verdict == "evidence"
    assert outcome(lambda: equal(mpmath.sin(mpmath.pi), 0)).verdict == "evidence"
    assert outcome(lambda: equal(1 + mpmath.mpf(10) ** -45, 1)).verdict == "inconclusive"
    assert outcome(lambda: less(1, 1 + mpmath.mpf(10) ** -200)).verdict == "evidence"
    assert (mpmath.mp.prec, flint.ctx.prec) == before


def test_a_suspect_is_confirmed_exactly():
    def nearly(n, precision):
        value = cd.CDKernel(cd.Interval(), n).diagonal(1, precision=precision)
        return equal(value, (n + 1) ** 2 + Rational(n // 3, 10**40))

    found = outcome(nearly, n=Integers(0, 5))
    assert (found.verdict, found.evidence, found.witness.instance) == ("refuted", "exact", {"n": 3})


def test_deep_widens_the_family():
    made = claim("Small.", n=Integers(0, 5, deep=9), k=Choice([0], deep=[1]))(
        lambda n, k: at_most(n + k, 9)
    )
    witness = check(made, deep=True).witness
    assert (check(made).verdict, witness.instance) == ("exact", {"n": 9, "k": "1"})
    assert check(made, at=witness.instance).verdict == "refuted"


def test_seeds_repeat_and_differ():
    def draws(seed):
        seen = []
        check(claim("", n=Integers(0, 10**9))(lambda n: seen.append(n) or equal(n, n)), seed=seed)
        return seen

    assert draws(1) == draws(1) != draws(2)


def test_a_variant_that_changes_nothing_is_reported():
    made = claim("", wrong=[{"c": 1}, {"c": 2}])(lambda c=1: equal(c, 1))
    assert [check(variant).as_expected for variant in made.variants()] == [False, True]


def test_outcomes_pickle_and_print():
    found = pickle.loads(pickle.dumps(outcome(lambda n: less(n, 2), n=Integers(0, 5))))
    assert json.loads(json.dumps(found.as_dict()))["witness"]["comparison"] == "2 < 2"
    assert "refuted" in repr(found)


@pytest.mark.parametrize(
    "family",
    [
        Integers(-9, -3),
        Rationals("1/7", "2/7", ends=False),
        Choice([cd.Disk(), cd.Circle(), min, lambda: 0, lambda: 1]),
        Lists(Lists(Rationals(-1, 1), 2), 2, 4, distinct=True),
    ],
)
def test_every_code_stays_in_its_family(family):
    codes = [*family.edges(), *(family.draw(Random(seed)) for seed in range(20))]
    moved = [
        c for code in codes for c in (*family.simpler(code), *family.nearby(code, Fraction(1, 3)))
    ]
    assert all(family.read(plain(code)) == code for code in codes + moved)


@pytest.mark.parametrize(
    "call",
    [
        lambda: claim(lambda: 0),
        lambda: claim("", expected="true"),
        lambda: claim("", m=[1])(lambda n=1: 0),
        lambda: claim("")(lambda n: 0),
        lambda: claim("", wrong={"c": 1})(lambda: 0),
        lambda: claim("", wrong=3),
        lambda: claim("", n=5)(lambda n: 0),
        lambda: Integers(3, 2),
        lambda: Rationals(1, 1),
        lambda: Choice([]),
        lambda: claim("", n=(0, 10))(lambda n: 0),
        lambda: Choice(itertools.count()),
        lambda: claim("$\frac12$"),
        lambda: claim("$\theta$"),
        lambda: Lists([1, 2], 3, distinct=True).edges(),
        lambda: check(lambda: 0),
        lambda: check(claim("", n=Integers(0, 3))(lambda n: 0), at={"n": 4}),
        lambda: check(claim("", n=Integers(0, 3))(lambda n: 0), at={"m": 1}),
    ],
)
def test_bad_input(call):
    with pytest.raises(cd.InputError):
        call()


def test_a_failure_at_one_corner_is_found_for_every_seed():
    made = claim("", n=Integers(1, 200), m=Integers(1, 200), x=Rationals(-1, 1))(
        lambda n, m, x: holds((n, m, x) != (200, 1, -1), exact=True)
    )
    for seed in range(10):
        assert check(made, seed=seed).witness.instance == {"n": 200, "m": 1, "x": "-1"}


@pytest.mark.parametrize(
    ("function", "family", "simplest"),
    [
        (
            lambda x: holds(x < Rational(999, 1000), exact=True),
            Rationals(0, 1, ends=False),
            "999/1000",
        ),
        (lambda x: less(1 / x, 1000), Rationals(0, 1, ends=False), "1/1000"),
        (lambda x: less(0, (x - Rational(1, 3)) ** 2), Rationals("-1/7", 5), "1/3"),
        (lambda x: holds(x != 2, exact=True), Rationals("1/10", 5), "2"),
        (lambda x: holds(x != 57, exact=True), Integers(0, 150), 57),
    ],
)
def test_rare_failures_are_found(function, family, simplest):
    assert outcome(function, x=family).witness.instance == {"x": simplest}


def test_rounding_and_overflow_are_never_rigorous():
    assert outcome(lambda: holds(0.1 + 0.2 == 0.3)).verdict == "inconclusive"
    assert outcome(lambda: holds(1 + 1e-20 == 1)).verdict == "evidence"
    assert outcome(lambda: at_most(1e308 * 10, 10**400)).verdict == "inconclusive"


def test_a_claim_that_needs_digits_is_not_broken_by_the_exact_run():
    found = outcome(lambda precision: equal(sqrt(2).n(precision), sqrt(2) + Rational(1, 10**40)))
    assert (found.verdict, found.error) == ("inconclusive", None)


def test_a_witness_shows_a_small_difference():
    text = outcome(lambda: equal(1 + Fraction(3, 10**40), 1)).witness.comparison
    assert text == "≈1.0 = 1 (left − right ≈ 3.0e-40)"


def test_a_failure_that_does_not_repeat_is_an_error():
    calls = itertools.count()
    found = outcome(lambda n: equal(next(calls) == 3, False), n=Integers(0, 9))
    assert found.verdict is None and "same arguments" in found.error


def test_changing_an_option_spoils_no_other_instance():
    def appends(points, n):
        points.append(n)
        return equal(len(points), 3)

    assert outcome(appends, points=[[0, 1]], n=range(3)).verdict == "exact"


def test_a_variant_must_fail_a_comparison():
    made = claim("", wrong={"c": 2})(lambda c=1: assume(c == 1) or equal(c, 1))
    assert not check(made.variants()[0]).as_expected


def test_a_false_limit_can_be_expected_to_fail():
    found = [outcome(lambda c=c: converges([1] * 4, c), expected="fails") for c in (1, 2)]
    assert [each.as_expected for each in found] == [False, True]


def test_a_comparison_that_is_left_behind_is_an_error():
    def forgets():
        equal(1, 2)
        return equal(1, 1)

    def yields_and_returns():
        yield equal(1, 1)
        return equal(1, 2)

    for function in (forgets, yields_and_returns):
        found = outcome(function)
        assert found.verdict is None and "1 = 2 would be lost" in found.error
