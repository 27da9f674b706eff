"""The libraries that only some functions need."""

from collections.abc import Iterator
from contextlib import contextmanager

from chasm.errors import UsageError


@contextmanager
def needing(extra: str) -> Iterator[None]:
    """Around the imports of what that extra of the wheel installs."""
    try:
        yield
    except ImportError as error:
        raise UsageError(
            f"this needs {error.name or 'a library'}, which cannot be imported ({error}); "
            f'install it with pip install "chasm-habitats[{extra}]"'
        ) from error
