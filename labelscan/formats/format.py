"""What a format is, and what it can do. A format is one module anywhere in this package, which defines

    FORMAT = Format(...)    written in literals alone, since the registry reads it without an import
    READER = Reader(...)    its functions, for which the module is imported on first use

A damaged file raises UnreadableError, never a partial count. A request that needs the user's decision
raises UsageError.
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from importlib import import_module
from typing import Any, BinaryIO, Literal, NamedTuple, TypeAlias

from numpy.typing import NDArray

from labelscan.common.errors import UsageError
from labelscan.formats.base import Change, Outlook, Sink
from labelscan.formats.members import Container
from labelscan.model.listing import Selection, ending_in
from labelscan.model.traits import Header, Traits
from labelscan.model.values import Flags
from labelscan.storage.source import Source

HEAD_BYTES = 1024  # How much of a file's start decides its format

Family: TypeAlias = Literal[
    "picture",  # A mask that image loaders open
    "volume",  # A mask with a position in space, whose axes are listed fastest first
    "array",  # A mask or a vector of labels, as plain numbers
    "sidecar",  # The objects in one image
    "table",  # The labels of many samples
    "shard",  # A packed part of a dataset
    "memory",  # Labels that never were a file
]
MASK_FAMILIES: tuple[Family, ...] = ("picture", "volume", "array")

Planes: TypeAlias = Callable[[Source, Selection], Iterable[NDArray[Any]]]


class Reader(NamedTuple):
    """A format's abilities. None means that it lacks one."""

    # Gives all the labels of one sample to the sink.
    read: Callable[[Source, Selection, Sink], Header] | None = None
    container: Container | None = None
    # Given a path and its first bytes, tests what a signature cannot.
    recognises: Callable[[str, bytes], bool] | None = None
    # Reads no pixels. It serves the pairing of masks with images.
    read_header: Callable[[Source], Header] | None = None
    # The stored values of an image, or of each plane of a volume.
    planes: Planes | None = None
    # The places of the first labels that fail a test, such as "row 7 (255)".
    locate: Callable[[Source, Selection, Callable[[NDArray[Any]], Flags]], list[str]] | None = None
    # Why a file with these traits cannot be rewritten. The flag says that colours are to become indices.
    obstacle: Callable[[Traits, bool], str | None] | None = None
    # Asked before any file is rewritten. Its UsageError leaves out the path.
    outlook: Callable[[Source, Selection, Traits, Change], Outlook] | None = None
    # Writes a copy in which only the labels differ, into an empty file that is also open for reading.
    rewrite: Callable[[Source, Selection, Change, BinaryIO], None] | None = None
    # Given the old file and that copy, what the copy has failed to keep.
    lost: Callable[[Source, Source, Selection], str | None] | None = None


@dataclass(frozen=True)
class Format:
    """The patterns are regular expressions. Those for names ignore letter case."""

    name: str  # As in `Traits.format`, and so in reports and saved censuses
    title: str  # As in messages
    family: Family

    # Which files it reads
    suffixes: tuple[str, ...] = ()
    signature: bytes = b""  # A pattern that the start of a file matches. Formats can thus share a suffix.
    text: bool = False  # It yields to a binary format's signature.
    any_name: int = 0  # If set, its content is recognised under any name. The lowest is tried first.
    catch_all: bool = False  # It gets the files with its suffix that no format claims, to name their damage.
    has_members: bool = False  # It can hold other files, for which `--glob` may be meant.
    markers: tuple[str, ...] = ()  # A folder that holds a file of such a name is one sample.

    # Which of them discovery takes. Masks go before shards, shards before tables, and those before sidecars.
    usual_names: str = ""  # A pattern for whole names, where the suffix alone does not say
    # Where its content or `sure_names` proves it, it goes before all but masks, and before such masks too:
    outranks: Literal["photographs", "namesakes", "fewer masks"] | None = None
    sure_names: str = ""  # A pattern to search for in a file's name, or in its folder's path

    extra: str = ""  # The extra of labelscan that installs what the module imports
    refusal: str = ""  # Why `fix` never rewrites it
    module: str = ""  # Set by the registry

    @property
    def reader(self) -> Reader:
        try:
            reader: Reader = import_module(self.module).READER if self.module else Reader()
        except ImportError as error:
            if not self.extra:
                raise
            raise UsageError(
                f"reading {self.title} needs {error.name}: pip install 'labelscan[{self.extra}]'"
            ) from None
        return reader

    def claims(self, path: str, head: bytes) -> bool:
        """Whether a file that starts with `head` can be of this format."""
        if not re.match(self.signature, head, re.DOTALL):
            return False
        recognises = self.reader.recognises
        return recognises is None or recognises(path, head)

    def usual(self, names: list[str]) -> list[str]:
        """The names that discovery takes for this format."""
        if self.usual_names:
            return list(filter(re.compile(self.usual_names, re.IGNORECASE).fullmatch, names))
        return ending_in(names, self.suffixes)

    def is_sure(self, name: str) -> bool:
        return bool(self.sure_names and re.search(self.sure_names, name, re.IGNORECASE))


def one_plane(read_image: Callable[[Source, Selection], NDArray[Any]]) -> Planes:
    return lambda source, selection: [read_image(source, selection)]
