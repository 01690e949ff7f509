"""Makes the errors of a translation name the node or op that caused them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from spirvana import ir
from spirvana.errors import InvalidError, UnsupportedError

_MISFITS = (ArithmeticError, AssertionError, LookupError, TypeError, ValueError)


@contextmanager
def located(
    location: ir.Location, describe_inputs: Callable[[], str] | None = None, prefix: str = ""
) -> Iterator[None]:
    """Errors that have no place yet get this one, and `prefix` before their message.

    A format's schema leaves many ranks and lengths of lists unchecked. Wrong ones make Python fail
    inside the translation, and with `describe_inputs` that is reported as the input's fault.
    """
    try:
        yield
    except ir.LocatedError:
        raise
    except UnsupportedError as error:
        raise ir.UnsupportedIRError(location, f"{prefix}{error}") from None
    except InvalidError as error:
        raise ir.InvalidIRError(location, f"{prefix}{error}") from None
    except _MISFITS as error:
        if describe_inputs is None:
            raise
        message = f"{prefix}its attributes and inputs ({describe_inputs()}) do not fit: {error}"
        raise ir.InvalidIRError(location, message) from error
