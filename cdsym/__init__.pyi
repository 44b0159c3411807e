from .errors import CdsymError as CdsymError
from .errors import FloatRangeError as FloatRangeError
from .errors import InputError as InputError
from .errors import LimitError as LimitError
from .errors import NotPositiveError as NotPositiveError
from .errors import UndecidedError as UndecidedError
