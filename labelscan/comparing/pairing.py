"""Which old file meets which new one."""

import os
import re
from itertools import product

from labelscan.common import UsageError
from labelscan.formats.registry import FORMATS
from labelscan.model import MEMBER_SEPARATOR, prefix_of

_SUFFIXES = sorted({suffix for one in FORMATS.values() for suffix in one.suffixes if suffix.count(".") > 1})
_SUFFIX = re.compile(
    rf"(?:{'|'.join(map(re.escape, _SUFFIXES))}|\.[^./:]*)(?={MEMBER_SEPARATOR}|\Z)", re.IGNORECASE
)
_MOST_ENDINGS = 4


def pair_files(roots: tuple[str, str], sides: tuple[list[str], list[str]]) -> tuple[list[str], list[str]]:
    """Two lists of one length, in the order of the paths below the roots. "" stands for no file."""
    if sides == ([roots[0]], [roots[1]]):
        return sides
    keys = [_keys(root, paths) for root, paths in zip(roots, sides, strict=True)]
    if keys[0] == keys[1] and len({*keys[0]}) == len(keys[0]):
        return sides
    for cuts in sorted(product(*map(_cuts, keys)), key=lambda cuts: sum(map(sum, cuts))):
        olds, news = (
            _by_key([key[start : len(key) - end] for key in own], paths)
            for (start, end), own, paths in zip(cuts, keys, sides, strict=True)
        )
        if not olds.keys().isdisjoint(news):
            ordered = sorted(olds.keys() | news.keys())
            return [olds.get(key, "") for key in ordered], [news.get(key, "") for key in ordered]
    raise UsageError(
        f"no file pairs with another: the old are named like {sides[0][0]}, and the new like {sides[1][0]}"
    )


def _keys(root: str, paths: list[str]) -> list[str]:
    """The paths below the root, without suffixes. An archive counts as a folder."""
    start = len(prefix_of(root))
    if paths[0].startswith(root + MEMBER_SEPARATOR) or paths[0] == root:
        start = len(root + MEMBER_SEPARATOR) if paths[0] != root else root.rfind("/") + 1
    return [_SUFFIX.sub("", path[start:]).replace(MEMBER_SEPARATOR, "/") for path in paths]


def _cuts(keys: list[str]) -> list[tuple[int, int]]:
    """What may be left off all the keys: their common folder, and a constant ending such as `_labelIds`."""
    folder = os.path.commonprefix(keys).rfind("/") + 1  # noqa: RUF071 - It is cut to whole names.
    ending = os.path.commonprefix([key[::-1] for key in keys])[::-1].rpartition("/")[2]  # noqa: RUF071
    ends = [len(ending) - word.start() for word in re.finditer(r"[-_. ][A-Za-z]", ending)]
    return list(product(sorted({0, folder}), [0, *ends[-_MOST_ENDINGS:]]))


def _by_key(keys: list[str], paths: list[str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for key, path in zip(keys, paths, strict=True):
        if key in found:
            raise UsageError(
                f"{found[key]} and {path} would meet the same file; choose with --glob or --exclude"
            )
        found[key] = path
    return found
