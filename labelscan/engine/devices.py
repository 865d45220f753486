"""Runs the run decoder on the CPU or the GPU."""

from labelscan.census import Census
from labelscan.engine.crew import Crew
from labelscan.formats.base import Source


class Devices:
    def __init__(self, device: str, crew: Crew) -> None:
        pass

    def batch_size(self, waiting: int) -> int:
        """How many PNGs to pass to the next call."""
        return 256

    def count_files(self, paths: list[str]) -> tuple[Census, list[Source]]:
        """The census of the PNGs that the run decoder answers, and the files it declines."""
        return Census.of([]), [Source(path) for path in paths]

    def count_members(self, members: list[Source]) -> tuple[Census, list[Source]]:
        """The same for members that are in memory."""
        return Census.of([]), members

    def close(self) -> None:
        pass
