"""Splits that lists give: train.txt, VOC's ImageSets, a data.yaml, and nnU-Net's splits_final.json."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import combinations
from typing import NamedTuple, TypeAlias

from labelscan.common import UnreadableError, folder_of, stem_of
from labelscan.discovery.list_entries import SampleFinder
from labelscan.formats.io.lines import read_small_text
from labelscan.model import Layout, read_split, words_of
from labelscan.system import os

_MOST_LISTS = 4096
_SPLITS = ("train", "val", "test")
# Lists that overlap by design: trainval, lists of classes, and VOC's list for each class
_NO_DIVISION = re.compile(r"(?i)(?:train.?val|class|categor)[^/]*$|ImageSets/(?:Main|Action|Layout)/.*_")


class SplitList(NamedTuple):
    family: str  # Lists of one family divide the samples. Those of another fold or task do so anew.
    split: str
    title: str
    entries: list[str]


Mentions: TypeAlias = dict[int, list[tuple[str, SplitList]]]
"""By a label's row, the lists that name it, each after the start of its entry that matches nothing."""


def with_listed_splits(layout: Layout, texts: list[str]) -> Layout:
    """Adds the splits that lists give. `texts` are the text files that lie beside the labels."""
    paths = [path for path in texts if _is_list(path)]
    paths += [path for path in [layout.spec_file] if path and not path.endswith(".json")]
    unread = dict.fromkeys(paths[_MOST_LISTS:], f"at most {_MOST_LISTS:,} lists are read")
    samples = cache(lambda: SampleFinder(layout))
    families: dict[str, Mentions] = defaultdict(lambda: defaultdict(list))
    for path in paths[:_MOST_LISTS]:
        try:
            for one in _lists_in(path):
                for row, unmatched in samples().named_by(one.entries).items():
                    families[one.family][row].append((unmatched, one))
        except (OSError, UnreadableError, ValueError, RecursionError) as error:
            unread[path] = str(getattr(error, "strerror", error))
    # `cat/1` and `dog/1` are two samples, even where only one of them is here.
    twice = {
        layout.files[row]: f"{one.title} and {other.title}"
        for rows in families.values()
        for row, mentions in rows.items()
        for (start, one), (other_start, other) in combinations(mentions, 2)
        if one.split != other.split and start == other_start
    }
    # A family with one split divides nothing, as a test.csv that lists every sample does not.
    main = max(families.values(), key=lambda rows: (_divides(rows), len(rows)), default=Mentions())
    splits = {
        layout.files[row]: min(mentions, key=lambda own: (len(own[0]), _SPLITS.index(own[1].split)))[1].split
        for row, mentions in sorted(main.items())
    }
    return replace(layout, listed_splits=splits, listed_twice=twice, unread_lists=unread)


def _divides(rows: Mentions) -> bool:
    return len({one.split for mentions in rows.values() for _, one in mentions}) > 1


def _is_list(path: str) -> bool:
    if path.endswith((".json", ".yaml", ".yml")):
        return path.endswith("/splits_final.json")
    return bool(read_split(stem_of(path))[0]) and not _NO_DIVISION.search(path)


def _lists_in(path: str) -> Iterator[SplitList]:
    text = read_small_text(path)
    if path.endswith(".json"):
        yield from _folds(path, text)
    elif path.endswith((".yaml", ".yml")):
        yield from _lists_in_yaml(path, text)
    else:
        family = " ".join(word for word in words_of(stem_of(path)) if not read_split(word)[0])
        yield SplitList(folder_of(path) + family, read_split(stem_of(path))[0] or "", path, text.splitlines())


def _folds(path: str, text: str) -> list[SplitList]:
    try:
        return [
            SplitList(
                f"{path}{number}", one, f"{one} of fold {number} in {path}", [*map(str, fold.get(one, []))]
            )
            for number, fold in enumerate(json.loads(text))
            for one in _SPLITS
        ]
    except (ValueError, TypeError, AttributeError, RecursionError):
        raise UnreadableError("it is not a list of folds") from None


def _lists_in_yaml(path: str, text: str) -> Iterator[SplitList]:
    from labelscan.presets.spec_files import load_yaml

    settings = load_yaml(text)
    for split in _SPLITS:
        given = settings.get(split) if isinstance(settings, dict) else None
        for name in (
            one for one in (given if isinstance(given, list) else [given]) if one and isinstance(one, str)
        ):
            listed = os.path.join(folder_of(path), name)
            entries = read_small_text(listed).splitlines() if os.path.isfile(listed) else [name + "/"]
            yield SplitList(path, split, f"{split} in {path}", entries)
