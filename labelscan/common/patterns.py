"""The patterns of --glob and --exclude.

They are translated here, since wcmatch's expression takes 2.2 s on a million names where ours takes 0.35 s,
and pathspec backtracks for seconds on one name if a pattern has several stars.
"""

import re
from collections.abc import Iterable
from itertools import count

from labelscan.common.errors import UsageError

_GROUP_NUMBERS = count()
_TOKEN = re.compile(r"\*+|\?|\[(?:[!^]|(?![!^]))(?:\]|(?!\]))[^\]/]*\]|.", re.DOTALL)
_REPEATED_STARS = re.compile(r"(?<![^/])(?:\*\*/)+")
_SUFFIXES = re.compile(r"(?:\.[A-Za-z0-9]+)+\Z")


class Patterns:
    """Shell patterns for paths below one root.

    A pattern matches the end of a path, in whole names, unless it starts with "/", "./" or the root itself.
    `*` stays within a name and `**` crosses folders. Suffixes match in any letter case.
    """

    def __init__(self, patterns: Iterable[str], root: str = "") -> None:
        self._prefix = root.rstrip("/") + "/" if root else ""
        expressions = [_translate(spelling) for pattern in patterns for spelling in _spellings(pattern, root)]
        self._search = re.compile("|".join(expressions), re.DOTALL).search if expressions else None

    @staticmethod
    def with_contents(patterns: Iterable[str], root: str = "") -> "Patterns":
        """Lets a pattern that matches a folder match all that is in it."""
        return Patterns([pattern.rstrip("/") + "/" for pattern in patterns], root)

    def __bool__(self) -> bool:
        return self._search is not None

    def select(self, below: str, names: list[str]) -> list[str]:
        """The names that match, in the folder `below` the root."""
        search = self._search
        return [name for name in names if search(f"/{below}{name}")] if search else []

    def among(self, paths: list[str]) -> list[str]:
        """The paths that lie below the root and match."""
        below = [path[len(self._prefix) :] for path in paths if path.startswith(self._prefix)]
        return [self._prefix + one for one in self.select("", below)]

    def reject(self, below: str, names: list[str]) -> list[str]:
        """The names that do not match."""
        search = self._search
        return [name for name in names if not search(f"/{below}{name}")] if search else names


def _spellings(pattern: str, root: str) -> list[str]:
    spellings = [pattern.removeprefix(".") if pattern.startswith("./") else pattern]
    own_prefix = root.removeprefix("./").rstrip("/") + "/"
    if root and (plain := pattern.removeprefix("./")).startswith(own_prefix):
        spellings.append("/" + plain.removeprefix(own_prefix))
    # A final slash names a folder, and so all that is in it.
    return spellings + [spelling + "**" for spelling in spellings if spelling.endswith("/")]


def _translate(pattern: str) -> str:
    stem = _SUFFIXES.sub("", body := pattern.strip("/"))
    names = [_translate_name(name) for name in _REPEATED_STARS.sub("**/", stem).split("/")]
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
    return first + "".join(_once_matched(f"[^/]*?{stretch}") for stretch in middle) + last


def _once_matched(expression: str) -> str:
    """Makes an expression atomic, as (?>...) does from Python 3.11 on."""
    name = f"g{next(_GROUP_NUMBERS)}"
    return f"(?=(?P<{name}>{expression}))(?P={name})"


def _translate_character(token: str) -> str:
    if token == "?":
        return "[^/]"
    if len(token) < 3:
        return re.escape(token)
    negated = token[1] in "!^"
    members = "-".join(map(re.escape, token[1 + negated : -1].split("-")))
    return f"(?!/)[{'^' * negated}{members}]"
