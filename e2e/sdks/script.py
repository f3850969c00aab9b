"""What the checks share. Each gets a zone's settings and a token, and makes the changes that providers/sdks.rs makes."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

SETTINGS: dict[str, Any] = json.loads(sys.argv[1])
TOKEN = sys.argv[2]
ZONE = "example.com"
# More than fill a page.
LEAST_LISTED = 8


@contextmanager
def raises(kind: type[Exception], *words: str) -> Iterator[None]:
    """Fails unless the block raises an error of this kind that has these words."""
    try:
        yield
    except kind as error:
        assert all(word in str(error) for word in words), error
    else:
        raise AssertionError(f"there was no {kind.__name__}")
