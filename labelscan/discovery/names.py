"""The parts of a file's name. Its tag is a last word that the other files of its series have too."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from labelscan.discovery.words import PICTURE_SUFFIXES, Said, said_by_tag
from labelscan.model import ending_in

_TO_TEMPLATE = bytes.maketrans(b"123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ", b"000000000abcdefghijklmnopqrstuvwxyz")
_REAL_SUFFIXES = {re.sub("[1-9]", "0", one): one for one in PICTURE_SUFFIXES}
_SUFFIXES = re.compile(rf"(?:{'|'.join(map(re.escape, _REAL_SUFFIXES))})*?(\.nii\.gz|\.[a-z][a-z0]*)\Z")
_WORD = re.compile(r"(?<![^\W_])0*[^\W\d_]+(?:0{1,2}[^\W\d_]{1,4})?0*(?![^\W_])")
_GAPS = "-_. "
_WINDOWS, _WINDOW = 32, 16
_RAREST_TAG, _MOST_TAGS = 0.02, 24


class Name(NamedTuple):
    """The parts of all the names that differ only in their digits and letter case."""

    stem_end: int
    suffix: str
    tags: dict[str, tuple[int, int]]  # Its last two words, and then its last, each with its place


class Cut(NamedTuple):
    """One file's stem in lower case, and what lies on each side of its tag."""

    path: str
    stem: str
    before: str
    after: str

    @property
    def core(self) -> str:
        return f"{self.before}_{self.after}" if self.before and self.after else self.before or self.after


def read_name(path: str) -> Name:
    return _read_template(path[path.rfind("/") + 1 :].encode(errors="surrogatepass").translate(_TO_TEMPLATE))


@lru_cache(1 << 14)
def _read_template(encoded: bytes) -> Name:
    template = encoded.decode(errors="surrogatepass")
    suffix = _SUFFIXES.search(template)
    end, tags = suffix.start() if suffix else len(template), {}
    if words := list(_WORD.finditer(template, 0, end))[-2:]:
        first, last = words[0], words[-1]
        # The digits of img001 are the sample's, and those of a_t1 belong to the tag.
        is_whole = last.start() and last.end() == end and not last[0].endswith("00")
        start = last.start() or len(last[0]) - len(last[0].lstrip("0"))
        stop = last.end() if is_whole else last.start() + len(last[0].rstrip("0"))
        tag = template[start:stop].rstrip("0")
        if first.end() + 1 == last.start() and "0" not in first[0]:
            tags[f"{first[0]}_{tag}"] = first.start(), stop
        tags[tag] = start, stop
    return Name(end, _REAL_SUFFIXES.get(suffix[1], suffix[1]) if suffix else "", tags)


def cut_names(paths: Iterable[str], tag: str) -> Iterator[Cut]:
    for path in paths:
        end, _, tags = read_name(path)
        stem, (start, stop) = path[path.rfind("/") + 1 :][:end].lower(), tags.get(tag, (end, end))
        yield Cut(path, stem, stem[:start].rstrip(_GAPS), stem[stop:].lstrip(_GAPS))


def by_tag_and_suffix(paths: list[str], with_tags: bool) -> dict[tuple[str, str], list[str]]:
    """Groups files. A last word that only one of them has is its sample's name, and no tag."""
    some = list(map(read_name, windows(paths)))
    counts = Counter((tag, name.suffix) for name in some for tag in name.tags if with_tags)
    usual = {kind for kind, count in counts.items() if count >= _RAREST_TAG * len(some)}
    telling = {kind for kind in usual if "_" not in kind[0] and said_by_tag(kind[0]) is not Said.NOTHING}
    usual = telling | {kind for kind in usual if counts[kind] > 1}
    usual = usual if len(usual) <= _MOST_TAGS else telling

    def kind_of(name: Name) -> tuple[str, str]:
        return next((tag for tag in name.tags if (tag, name.suffix) in usual), ""), name.suffix

    if len(kinds := set(map(kind_of, some))) == 1 and ending_in(paths, (some[0].suffix,)) is paths:
        return {kinds.pop(): paths}
    groups = defaultdict(list)
    for path in paths:
        groups[kind_of(read_name(path))].append(path)
    return groups


def windows(paths: list[str]) -> list[str]:
    """Takes stretches of neighbours from all over a list: enough to show how its files are named."""
    if len(paths) <= _WINDOWS * _WINDOW:
        return paths
    starts = (number * (len(paths) - _WINDOW) // (_WINDOWS - 1) for number in range(_WINDOWS))
    return [path for start in starts for path in paths[start : start + _WINDOW]]
