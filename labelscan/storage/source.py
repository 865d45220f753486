"""One sample's bytes, wherever they lie."""

import io
from dataclasses import dataclass
from typing import BinaryIO

from labelscan.storage.disk import Storage


@dataclass(frozen=True)
class Source:
    """A file on disk, or a member of a container."""

    path: str
    data: bytes | None = None  # A member's content

    def open(self) -> BinaryIO:
        return Storage.open(self.path) if self.data is None else io.BytesIO(self.data)

    def head(self, size: int) -> bytes:
        with self.open() as file:
            return file.read(size)
