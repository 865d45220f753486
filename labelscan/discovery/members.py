"""Which members of a container are counted, and why each of the others is left alone."""

import zipfile
from collections import defaultdict
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import cache
from itertools import groupby
from operator import itemgetter
from posixpath import basename, dirname

from labelscan.common import Patterns
from labelscan.discovery.leftovers import Leftovers
from labelscan.discovery.picking import firsts
from labelscan.discovery.placing import place, spells_out_endings
from labelscan.discovery.tree import Tree
from labelscan.formats.containers import tar
from labelscan.formats.containers.webdataset import choose_field, holds_number, is_class_field, split_name
from labelscan.formats.format import TEXT_HEAD_BYTES
from labelscan.formats.members import Member
from labelscan.formats.registry import CONTAINER_SUFFIXES, FORMATS, JPEG_SUFFIXES
from labelscan.model import HIDDEN, Selection, ending_in, in_image_folder, is_hidden, prefix_of
from labelscan.storage import Source

_SIGNED_SUFFIXES = tuple(  # Of the annotations that only their content proves
    suffix for one in FORMATS.values() if one.text and one.signature for suffix in one.suffixes
)
_MOST_PEEKED_BYTES = 16 << 20


@dataclass
class Choice:
    """Only what --glob and --exclude turn away is in none of these."""

    members: list[Member] = field(default_factory=list)
    skipped: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # Names, by reason
    unlabelled: list[str] = field(default_factory=list)  # Samples without a label
    key: str | None = None  # The field or column that the members are of


def choose_rows(path: str, members: list[Member], selection: Selection) -> Choice:
    """Of an image column, where every member is a mask."""
    passed = _passing(members, _inner_glob(path, selection), selection.exclude)
    return Choice(
        [member for member in passed if not member.absent],
        unlabelled=[f"row {member.offset}" for member in passed if member.absent],
        key=members[0].name[: members[0].packing[0]] if members else None,
    )


def choose_files(path: str, members: list[Member], selection: Selection) -> Choice:
    """Of an archive."""
    choice, glob = Choice(), _inner_glob(path, selection)
    by_name: dict[str, Member] = {}
    repeated = []
    for member in _passing(members, glob, selection.exclude):
        if any(map(is_hidden, member.name.split("/"))):
            choice.skipped[HIDDEN].append(member.name)
            continue
        if member.name in by_name:
            repeated.append(by_name[member.name])
        by_name[member.name] = member
    names = sorted(by_name)
    if names and (not spells_out_endings(glob) or all(is_class_field(split_name(name)[1]) for name in names)):
        choice.key = choose_field(path, names, selection.key)
        if choice.key is None:
            names = _pick_by_layout(path, {name: by_name[name] for name in names}, choice, glob)
        else:
            names = _pick_field(names, members, choice)
            if _is_webdataset(choice.key) and ".tar" in path.lower() and not choice.unlabelled:
                choice.unlabelled = _apart(members, choice.key) or _linked(members)
    choice.members = [by_name[name] for name in names]
    for member in repeated:
        # WebDataset yields each sample of a repeated key.
        if _is_webdataset(choice.key) and split_name(member.name)[1] == choice.key:
            choice.members.append(member)
        else:
            choice.skipped["replaced by a later member of the same name"].append(member.name)
    choice.members.sort(key=lambda member: member.offset)
    return choice


def _inner_glob(path: str, selection: Selection) -> tuple[str, ...]:
    """Patterns that picked the container itself are not meant for its members."""
    return tuple(
        pattern
        for pattern in selection.glob
        if not pattern.lower().endswith(CONTAINER_SUFFIXES)
        and not Patterns([pattern.removeprefix("./").lstrip("/")]).select("", [path])
    )


def _passing(members: list[Member], glob: tuple[str, ...], exclude: tuple[str, ...]) -> list[Member]:
    if not glob and not exclude:
        return members
    names = [member.name for member in members]
    names = Patterns(glob).select("", names) if glob else names
    passed = set(Patterns.with_contents(exclude).reject("", names))
    return [member for member in members if member.name in passed]


def _pick_field(names: list[str], members: list[Member], choice: Choice) -> list[str]:
    picked = []
    samples: dict[str, bool] = {}  # Whether each has more than notes, as a README does not
    for name in names:
        sample, own_field = split_name(name)
        if choice.key and own_field == choice.key:
            picked.append(name)
        else:
            choice.skipped["another field of a sample"].append(name)
            samples[sample] = samples.get(sample, False) or own_field not in ("", "txt", "md", "json")
    if picked:
        # A label that --exclude turned away is not missing.
        parts = (split_name(member.name) for member in members)
        labelled = {sample for sample, own_field in parts if own_field == choice.key}
        choice.unlabelled = _unlabelled([sample for sample, real in samples.items() if real], labelled)
    return picked


def _is_webdataset(field: str | None) -> bool:
    """Any folder of `a.jpg` and `a.png` has fields too, but only WebDataset has `cls` or `seg.png`."""
    return bool(field and (holds_number(field) or "." in field))


def _apart(members: list[Member], field: str) -> list[str]:
    """WebDataset groups only neighbours, so a picture that lies apart from its label has none."""
    parts = [split_name(member.name) for member in members if not is_hidden(basename(member.name))]
    labelled = {sample for sample, own in parts if own == field}
    groups = ((sample, {own for _, own in group}) for sample, group in groupby(parts, itemgetter(0)))
    return [
        f"sample {sample}, apart from its label"
        for sample, own in groups
        if sample in labelled and field not in own
    ]


def _linked(members: list[Member]) -> list[str]:
    """Names the links, which WebDataset skips. A link has the offset of its target."""
    firsts = {member.offset: member.name for member in reversed(members)}
    links = (member.name for member in members if firsts[member.offset] != member.name)
    return [f"sample {split_name(name)[0]}, as WebDataset skips the link {name}" for name in links]


def _unlabelled(samples: list[str], labelled: set[str]) -> list[str]:
    """`rgb/a` does not lack its label where `masks/a` has one, unless others in `rgb` have their own."""
    folders, names = set(map(dirname, labelled)), set(map(basename, labelled))
    lacking = [sample for sample in samples if sample not in labelled]
    return [f"sample {one}" for one in lacking if dirname(one) in folders or basename(one) not in names]


def _pick_by_layout(
    path: str, members: dict[str, Member], choice: Choice, glob: tuple[str, ...]
) -> list[str]:
    leftovers, prefix = Leftovers(), prefix_of(path)
    with ExitStack() as stack:
        open_zip = cache(lambda: stack.enter_context(zipfile.ZipFile(path)))
        tar_heads = cache(lambda: _heads_in_tar(path, members))

        def read_head(member_path: str) -> bytes:
            name = member_path[len(prefix) :]
            if not path.lower().endswith(".zip"):
                return tar_heads().get(name, b"")
            with suppress(Exception), open_zip().open(name) as member:  # Counting will name any damage.
                return bytes(member.read(TEXT_HEAD_BYTES))
            return b""

        verdicts = place(
            [prefix + name for name in members], path, Selection(glob), leftovers, None, read_head
        )
    picked = []
    for series, verdict in Tree(verdicts, leftovers.kept).verdicts.items():
        if verdict.role == "labels":
            picked += [one[len(prefix) :] for one in series.paths]
        else:
            leftovers.skip(verdict.reason, series.paths)
    choice.skipped |= {
        why: [one[len(prefix) :] for one in own] for why, own in leftovers.skipped.items() if own
    }
    picked.sort()
    if picked and all(in_image_folder(name) and name.lower().endswith(JPEG_SUFFIXES) for name in picked):
        choice.skipped["a photograph"], picked = picked, []
    return picked


def _heads_in_tar(path: str, members: dict[str, Member]) -> dict[str, bytes]:
    """Reaching a member may mean decompressing all before it, so these are read in one pass."""
    names = (name for suffix in _SIGNED_SUFFIXES for name in firsts(ending_in([*members], (suffix,))))
    some = sorted(
        {members[name] for name in names if members[name].size <= _MOST_PEEKED_BYTES},
        key=lambda one: one.offset,
    )
    contents = tar.read_members(Source(path), some)
    return {member.name: content[:TEXT_HEAD_BYTES] for member, content in zip(some, contents, strict=True)}
