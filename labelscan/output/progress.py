"""The progress bar."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

_QUIET_SECONDS = 0.1  # A shorter job would spend its time importing tqdm.


@contextmanager
def progress_bar(wanted: bool) -> Iterator[Callable[[int, int], None] | None]:
    """A function that takes the files done and their total, or None where no bar is wanted."""
    if not wanted:
        yield None
        return
    start = time.monotonic()
    bar: Any = None

    def show(done: int, total: int) -> None:
        nonlocal bar
        if bar is None and time.monotonic() - start >= _QUIET_SECONDS:
            from tqdm import tqdm

            bar = bars.enter_context(
                tqdm(total=total, initial=done, unit=" files", leave=False, file=sys.stderr)
            )
        if bar is not None:
            bar.update(done - bar.n)

    with ExitStack() as bars:
        yield show
