"""From the paths that were named to the files that will be counted."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import chain

from labelscan.common import Patterns, UsageError, first_few, folder_of
from labelscan.discovery.layouts import PHOTOGRAPHS, REASONS, apply_layout
from labelscan.discovery.layouts.folders import label_folder
from labelscan.discovery.layouts.names import sample
from labelscan.discovery.manifests import (
    choose_spec_file,
    read_class_lists,
    spare_voc_images,
    spec_candidates,
)
from labelscan.discovery.pairing.listing import images_beside, list_images, list_spares
from labelscan.discovery.picking import pick_label_files
from labelscan.discovery.skipped import describe_nothing
from labelscan.discovery.unread import refuse_unread_forms
from labelscan.discovery.walk import Walk, has_name
from labelscan.formats.registry import CONTAINER_SUFFIXES, STORAGE, suffixes_of
from labelscan.model import Folder, Listing, Selection, folders_of

_TOOL_FILE = re.compile(r"/\.(?!DS_Store|_|ipynb_checkpoints)[^/]*\Z")


def discover(
    roots: Sequence[str], selection: Selection, images: Sequence[str] = (), without_pictures: bool = False
) -> Listing:
    """Lists the label files, and the images they belong to. A file that is named needs no known suffix."""
    listing = Listing(tuple(dict.fromkeys(roots)), selection, image_roots=tuple(dict.fromkeys(images)))
    trees = [root for root in listing.roots if _is_folder(root)]
    named = sorted({*listing.roots} - {*trees})
    aliases: dict[str, str] = {}
    specs: dict[str, str] = {}
    picked = [
        folder for root in trees for folder in _label_folders(root, listing, aliases, specs, without_pictures)
    ]
    listing.files = _each_once(picked, _passing(named, selection), len(listing.roots) > 1)
    if listing.image_roots:
        list_images(listing)
    _tidy(listing)
    refuse_unread_forms(listing)
    if not listing.files and listing.unreachable.keys() <= set(listing.roots):
        raise UsageError(describe_nothing(listing))
    if any(reason in listing.skipped for reason in REASONS):
        _note_choice(picked, listing)
    choose_spec_file(specs, listing)
    read_class_lists(listing)
    _spare_tool_files(listing)
    if listing.images:
        list_spares(listing, trees, named, aliases)
        spare_voc_images(picked, listing)
    elif not listing.image_roots:
        homes = [*trees, *sorted({os.path.dirname(path) for path in sample(named)})]
        listing.images_beside = list(dict.fromkeys(chain.from_iterable(map(images_beside, homes))))
    return listing


def _label_folders(
    root: str, listing: Listing, aliases: dict[str, str], specs: dict[str, str], without_pictures: bool
) -> list[Folder]:
    glob, exclude = listing.selection.glob, listing.selection.exclude
    walk = Walk(root, listing, glob, exclude)
    folders = walk.folders()
    aliases.update(walk.aliases)
    specs.update(spec_candidates(root, folders))
    if without_pictures:
        pictures = [one.ending_in(suffixes_of("picture")) for one in folders]
        listing.skip(PHOTOGRAPHS, paths := [path for one in pictures for path in one.paths()])
        listing.images += paths
        folders = [one.without(own.names) for one, own in zip(folders, pictures, strict=True)]
    if not glob:
        return pick_label_files(_laid_out(root, folders, walk.excluded, listing), listing)
    if not folders:  # The patterns may be meant for the members of archives.
        everything = Walk(root, Listing(selection=listing.selection), (), exclude).folders()
        return [one.ending_in(CONTAINER_SUFFIXES) for one in everything]
    # A pattern that spells out how names end has chosen its files, whatever their suffix.
    return pick_label_files(folders, listing) if any(one.endswith(("*", "/")) for one in glob) else folders


def _laid_out(
    root: str, folders: list[Folder], excluded: dict[str, list[str]], listing: Listing
) -> list[Folder]:
    """The layout sees excluded files too, or excluding a mask would turn its image into a label."""
    if not excluded:
        return apply_layout(folders, listing)
    names = {folder.below: folder.names for folder in folders}
    whole = [
        Folder(root, below, sorted(names.get(below, []) + excluded.get(below, [])))
        for below in names | excluded
    ]
    kept = apply_layout(whole, layout := Listing())
    wanted = {path for folder in folders for path in folder.paths()}
    listing.images += filter(wanted.__contains__, layout.images)
    listing.unnamed_folders += layout.unnamed_folders
    for reason, paths in layout.skipped.items():
        listing.skip(reason, list(filter(wanted.__contains__, paths)))
    return [one.without(excluded.get(one.below, [])) for one in kept]


def _passing(named: list[str], selection: Selection) -> list[str]:
    """The named files that --glob and --exclude let through, as when the shell has expanded `masks/*`."""
    compiled = cache(Patterns)

    def matches(patterns: tuple[str, ...], path: str) -> bool:
        folder, name = os.path.split(path)
        return bool(compiled(patterns, folder).select("", [name, path.removeprefix("./").lstrip("/")]))

    if selection.glob:
        named = [path for path in named if _is_container(path) or matches(selection.glob, path)]
    return [path for path in named if not matches(selection.exclude, path)] if selection.exclude else named


def _each_once(folders: list[Folder], named: list[str], may_overlap: bool) -> list[str]:
    """The sorted paths. Of several roots that reach a file, the first names it."""
    groups = [(folder.prefix, folder.names) for folder in folders]
    by_prefix = defaultdict(list)
    for path in named:
        prefix, slash, name = path.rpartition("/")
        by_prefix[prefix + slash].append(name)
    given: dict[object, list[str]] = {}
    paths = []
    for prefix, names in [*groups, *by_prefix.items()]:
        if may_overlap:
            before = given.setdefault(STORAGE.identity(prefix) or prefix, [])
            names = sorted({*names} - {*before}) if before else names
            before += names
        paths += [prefix + name for name in names]
    paths.sort()
    return paths


def _tidy(listing: Listing) -> None:
    """One root may take as a label what another has left alone."""
    if len(listing.roots) > 1 or listing.image_roots:
        taken = set(listing.files)
        listing.strays = sorted({*listing.strays} - taken)
        listing.images = list({*listing.images} - taken)
        kept = {reason: sorted({*paths} - taken) for reason, paths in listing.skipped.items()}
        listing.skipped = {reason: paths for reason, paths in kept.items() if paths}
    listing.images.sort()


def _spare_tool_files(listing: Listing) -> None:
    """A loader lists the folders of samples, so the dot files of git and its kin matter only there."""
    homes = {*folders_of(listing.files).table, *folders_of(listing.images).table} if listing.strays else set()
    spared = {path for path in filter(_TOOL_FILE.search, listing.strays) if folder_of(path) not in homes}
    listing.strays = [path for path in listing.strays if path not in spared]
    listing.skip("a tool's own file", sorted(spared))


def _note_choice(picked: list[Folder], listing: Listing) -> None:
    kept = (one for one in picked if one.names and has_name(listing.files, one.prefix + one.names[0]))
    if places := sorted(set(map(label_folder, kept))):
        listing.notes.insert(0, f"Picked the labels in {first_few(places, 2)}; --glob overrides this")


def _is_container(name: str) -> bool:
    return name.lower().endswith(CONTAINER_SUFFIXES)


def _is_folder(root: str) -> bool:
    if re.match(r"[A-Za-z][\w+]+://", root):
        raise UsageError(f"{root}: URLs are not read; download or mount the dataset, and name its folder")
    try:
        return STORAGE.is_folder(root) and not STORAGE.is_one_sample(root)
    except OSError as error:
        if os.path.islink(root) and os.path.splitext(root)[1]:
            return False  # A dangling file among those that the shell expanded
        raise UsageError(f"{root or repr(root)}: {error.strerror}") from None
