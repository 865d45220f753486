"""What a layout leaves alone, and the message for a scan that finds no labels."""

import re
from dataclasses import dataclass, field, replace

from labelscan.common import amount, first_few, folder_of
from labelscan.model import HIDDEN, Census, Layout, folders_of

NO_LABELS, LISTS, BESIDE = "not a label file", "a list of samples", "lies beside"  # Reasons for skipping
_TOOL_FILE = re.compile(r"/\.(?!DS_Store|_|ipynb_checkpoints)[^/]*\Z")


@dataclass
class Leftovers:
    """Gathers a layout's fields of these names, and the paths that it must not have."""

    unreachable: dict[str, str] = field(default_factory=dict)
    strays: list[str] = field(default_factory=list)
    skipped: dict[str, list[str]] = field(default_factory=dict)
    unread_labels: list[str] = field(default_factory=list)
    dropped: set[str] = field(default_factory=set)  # What is excluded, and further paths to one file
    first_paths: dict[str, str] = field(default_factory=dict)  # By each such further path

    def skip(self, reason: str, paths: list[str]) -> None:
        self.skipped.setdefault(reason, []).extend(paths)

    def drop_repeats(self, first_paths: dict[str, str]) -> None:
        self.dropped.update(first_paths)
        self.first_paths |= first_paths

    def kept(self, paths: list[str]) -> list[str]:
        if not self.dropped and not self.unreachable:
            return paths
        return [path for path in paths if path not in self.dropped and path not in self.unreachable]

    def added_to(self, layout: Layout) -> Layout:
        # One root may take as a label what another has left alone.
        taken = {*layout.files} if layout.roots[1:] else set()
        # A loader lists the folders of samples, so the dot files of git and its kin matter only there.
        homes = {*folders_of(layout.files + layout.images).table} if self.strays else set()
        spared = {
            path for path in self.strays if homes and _TOOL_FILE.search(path) and folder_of(path) not in homes
        }
        reasons = {**self.skipped, "a tool's own file": [*spared], HIDDEN: [*{*self.strays} - spared]}
        skipped = {
            reason: sorted(self.kept([one for one in dict.fromkeys(paths) if one not in taken]))
            for reason, paths in reasons.items()
        }
        return replace(
            layout,
            unreachable={path: cause for path, cause in self.unreachable.items() if path not in self.dropped},
            images=[path for path in layout.images if path not in taken],
            strays=skipped.pop(HIDDEN),
            skipped={reason: paths for reason, paths in skipped.items() if paths},
            unread_labels=self.kept(self.unread_labels),
        )


def with_skipped_members(layout: Layout, census: Census) -> Layout:
    """Members are chosen while their container is counted, so the census brings the skipped ones."""
    skipped = {**layout.skipped, HIDDEN: layout.strays}
    for number, reason in enumerate(census.skipped.table):
        if reason:
            skipped[reason] = skipped.get(reason, []) + census.paths_at(census.skipped.ids == number)
    return replace(layout, strays=skipped.pop(HIDDEN), skipped=skipped)


def describe_nothing(layout: Layout, *hints: str) -> str:
    parts = [f"no label files in {first_few(layout.roots or layout.files)}"]
    parts += [f"{path}: {cause}" for path, cause in layout.unreachable.items()]
    if layout.selection.glob or layout.selection.exclude:
        parts.append("check --glob and --exclude")
    for reason, paths in {**layout.skipped, HIDDEN: layout.strays}.items():
        if paths:
            parts.append(f"skipped {amount(len(paths), 'path')} ({reason}): {first_few(paths, 2)}")
    return "; ".join([*parts, *hints])
