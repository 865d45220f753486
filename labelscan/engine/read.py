"""Counts one file with its format's own reader."""

from labelscan.census import Census, Sample
from labelscan.engine.crew import Crew
from labelscan.engine.devices import Devices
from labelscan.engine.sinks import CountingSink
from labelscan.errors import UnreadableError, UsageError
from labelscan.formats import format_of
from labelscan.formats.base import Source
from labelscan.listing import Selection


def count_sources(sources: list[Source], selection: Selection, crew: Crew, devices: Devices) -> Census:
    """Counts what the run decoder was not offered, or declined."""
    return Census.of([count_source(source, selection, crew) for source in sources])


def count_source(source: Source, selection: Selection, crew: Crew) -> Sample:
    """A fault in the file becomes the sample's error."""
    crew.raise_if_stopped()
    sink = CountingSink(crew)
    try:
        header = format_of(source).read(source, selection, sink)
    except UsageError:
        raise
    except Exception as error:  # Libraries raise anything at all on a damaged file.
        return Sample(source.path, error=describe_failure(error))
    return Sample(source.path, header, sink.counter.counts())


def describe_failure(error: Exception) -> str:
    if isinstance(error, UnreadableError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"cannot be read: {error.strerror}"
    if isinstance(error, MemoryError):
        return "too large for the free memory"
    return f"damaged: {error}" if str(error) else f"damaged: {type(error).__name__}"


def open_sample(path: str, selection: Selection) -> Source:
    """The source of a census row, for a second read."""
    return Source(path)
