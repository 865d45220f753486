"""The progress bar."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

_QUIET_SECONDS = 0.1  # A shorter job would spend its time importing tqdm.


@contextmanager
def progress_bar(wanted: bool, total: int) -> Iterator[Callable[[int], None]]:
    """A function that takes how many files are done."""
    start = time.monotonic()
    bar: Any = None

    def show(done: int) -> None:
        nonlocal bar
        if wanted and bar is None and time.monotonic() - start >= _QUIET_SECONDS:
            from tqdm import tqdm

            bar = bars.enter_context(tqdm(total=total, initial=done, unit=" files", leave=False))
        if bar is not None:
            bar.update(done - bar.n)

    with ExitStack() as bars:
        yield show
