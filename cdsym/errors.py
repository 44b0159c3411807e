"""The errors that cdsym raises. Each message names the cause and says what to do."""


class CdsymError(Exception):
    """Base of every error that cdsym raises."""


class InputError(CdsymError, ValueError):
    """The input is malformed, or has no mathematical meaning."""


class LimitError(InputError):
    """The input is larger than a limit stated in docs/limits.md."""


class NotPositiveError(InputError):
    """A moment matrix is not positive semidefinite, so no measure has these moments."""


class UndecidedError(CdsymError):
    """cdsym could not reach the promised accuracy, or could not decide a question."""


class FloatRangeError(CdsymError, ArithmeticError):
    """A result overflows or underflows float64."""
