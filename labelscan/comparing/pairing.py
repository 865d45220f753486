"""Which old file meets which new one."""

import re
from collections.abc import Iterable

from labelscan.common import UsageError
from labelscan.discovery.links import Roster, link
from labelscan.discovery.series import series_in
from labelscan.formats.registry import FORMATS
from labelscan.model import MEMBER_SEPARATOR, prefix_of

_SUFFIXES = sorted({suffix for one in FORMATS.values() for suffix in one.suffixes if suffix.count(".") > 1})
_SUFFIX = re.compile(
    rf"(?:{'|'.join(map(re.escape, _SUFFIXES))}|\.[^./:]*)(?={MEMBER_SEPARATOR}|\Z)", re.IGNORECASE
)


def pair_files(roots: tuple[str, str], sides: tuple[list[str], list[str]]) -> tuple[list[str], list[str]]:
    """Gives two lists of one length, in the order of the paths below the roots. "" stands for no file."""
    if sides == ([roots[0]], [roots[1]]):
        return sides
    keys = [_keys(root, paths) for root, paths in zip(roots, sides, strict=True)]
    if keys[0] == keys[1] and len({*keys[0]}) == len(keys[0]):  # The usual case needs no large dictionaries.
        return sides
    olds, news = (_by_key(zip(own, paths, strict=True)) for own, paths in zip(keys, sides, strict=True))
    if olds.keys().isdisjoint(news):  # The two name their files differently, as labels and images do.
        partners = _partners(olds, news)
        news = _by_key((partners.get(key, key), path) for key, path in news.items())
    if olds.keys().isdisjoint(news):
        raise UsageError(
            f"no file pairs with another: the old are named like {sides[0][0]}, "
            f"and the new like {sides[1][0]}"
        )
    ordered = sorted(olds | news)
    return [olds.get(key, "") for key in ordered], [news.get(key, "") for key in ordered]


def _keys(root: str, paths: list[str]) -> list[str]:
    """Gives the paths below the root, without suffixes. An archive counts as a folder."""
    start = len(prefix_of(root))
    if paths[0].startswith(root + MEMBER_SEPARATOR) or paths[0] == root:
        start = len(root + MEMBER_SEPARATOR) if paths[0] != root else root.rfind("/") + 1
    return [_SUFFIX.sub("", path[start:]).replace(MEMBER_SEPARATOR, "/") for path in paths]


def _partners(olds: dict[str, str], news: dict[str, str]) -> dict[str, str]:
    """Finds the old key of each new one, by the rules that pair labels with their images."""
    keys = [{f"/{top}/{key}.png": key for key in side} for top, side in (("a", olds), ("b", news))]
    old, new = (Roster(series_in([*side])) for side in keys)
    links = link(old, new)
    pairs = [(keys[1][new.paths[to]], keys[0][old.paths[at]]) for at, to in zip(*links[:2], strict=True)]
    _by_key((new_key, olds[old_key]) for new_key, old_key in pairs)  # It refuses two partners for one file.
    return dict(pairs)


def _by_key(keyed: Iterable[tuple[str, str]]) -> dict[str, str]:
    found: dict[str, str] = {}
    for key, path in keyed:
        if key in found:
            raise UsageError(
                f"{found[key]} and {path} would meet the same file; choose with --glob or --exclude"
            )
        found[key] = path
    return found
