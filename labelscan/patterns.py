"""The patterns of --glob and --exclude."""

import re
from collections.abc import Iterable

from labelscan.errors import UsageError

_TOKEN = re.compile(r"\*+|\?|\[!?\]?[^\]/]*\]|.", re.DOTALL)
_SUFFIXES = re.compile(r"(?:\.[A-Za-z0-9]+)+\Z")


class Patterns:
    """Shell patterns for paths below one root.

    A pattern matches the end of a path, in whole names, unless it starts with "/", "./" or the root itself.
    `*` stays within a name and `**` crosses folders. Suffixes match in any letter case.
    """

    def __init__(self, patterns: Iterable[str], root: str = "") -> None:
        own_prefix = root.rstrip("/") + "/"
        spellings = []
        for pattern in patterns:
            spellings.append(pattern.removeprefix(".") if pattern.startswith("./") else pattern)
            if root and pattern.startswith(own_prefix):
                spellings.append("/" + pattern.removeprefix(own_prefix))
        expressions = [_translate(spelling) for spelling in spellings]
        self._search = re.compile("|".join(expressions), re.DOTALL).search if expressions else None

    def __bool__(self) -> bool:
        return self._search is not None

    def select(self, below: str, names: list[str]) -> list[str]:
        """The names that match, in the folder `below` the root."""
        search = self._search
        return [name for name in names if search(f"/{below}{name}")] if search else []

    def reject(self, below: str, names: list[str]) -> list[str]:
        """The names that do not match."""
        search = self._search
        return [name for name in names if not search(f"/{below}{name}")] if search else names


def _translate(pattern: str) -> str:
    stem = _SUFFIXES.sub("", body := pattern.strip("/"))
    names = [_translate_name(name) for name in stem.split("/")]
    expression = "/".join(names).replace("\0/", "(?:.*/)?").replace("\0", ".*")
    whole = f"{'^/' if pattern.startswith('/') else '/'}{expression}(?i:{re.escape(body[len(stem) :])})\\Z"
    try:
        re.compile(whole)
    except re.error as error:
        raise UsageError(f"cannot read the pattern {pattern!r}: {error.msg}") from None
    return whole


def _translate_name(name: str) -> str:
    if name == "**":
        return "\0"
    stretches = [""]
    for token in _TOKEN.findall(name):
        if token[0] == "*":
            stretches.append("")
        else:
            stretches[-1] += _translate_character(token)
    first, *middle = stretches
    last = f"[^/]*{middle.pop()}" if middle else ""
    # A star that a later star follows can settle for its first match, which rules out backtracking.
    return first + "".join(f"(?>[^/]*?{stretch})" for stretch in middle) + last


def _translate_character(token: str) -> str:
    if token == "?":
        return "[^/]"
    if len(token) < 3:
        return re.escape(token)
    members = "-".join(map(re.escape, token[1:-1].removeprefix("!").split("-")))
    return f"[^/{members}]" if token[1] == "!" else f"[{members}]"
