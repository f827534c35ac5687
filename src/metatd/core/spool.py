"""Holding a stream back until it has ended, in bounded memory."""

import pickle
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from typing import TypeVar

from metatd.core.errors import InputError

Item = TypeVar("Item")


@contextmanager
def spooled(items: Iterable[Item], in_memory: int) -> Iterator[Iterator[Item]]:
    """Reads all the items, and then gives them again.

    Those after the first `in_memory` wait in a temporary file, which only this process can open.
    """
    kept: list[Item] = []
    file = None
    written = 0
    with ExitStack() as stack:
        for item in items:
            if len(kept) < in_memory:
                kept.append(item)
                continue
            try:
                file = file or stack.enter_context(tempfile.TemporaryFile())
                pickle.dump(item, file, pickle.HIGHEST_PROTOCOL)
                file.flush()
            except OSError as error:
                raise InputError(
                    f"Cannot keep the answers in a temporary file: {error.strerror}. Set TMPDIR to "
                    "a folder with room."
                ) from error
            written += 1
        if file is None:
            yield iter(kept)
            return
        file.seek(0)
        yield chain(kept, (pickle.load(file) for _ in range(written)))
