"""Numbers, lists and users' text inside messages."""

from collections.abc import Sequence


def amount(count: int, noun: str, plural: str = "") -> str:
    """As in "1 file" and "2,000 files"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def first_few(items: Sequence[object], most: int = 5, total: int | None = None) -> str:
    """As in "1, 2 and 3", or "1, 2 and 98 more". `total` counts items that are not even passed."""
    shown = [str(item) for item in items[:most]]
    left_out = (len(items) if total is None else total) - len(shown)
    if left_out:
        shown.append(f"{left_out:,} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def first_clauses(clauses: Sequence[str], most: int = 3) -> str:
    return "; ".join([*clauses[:most], *[f"and {len(clauses) - most:,} more"] * (len(clauses) > most)])


def shape_text(shape: Sequence[int] | None) -> str:
    return " x ".join(map(str, shape or ()))


def printable(text: str) -> str:
    """Spells out control characters and undecodable bytes, so that a file name cannot drive the terminal."""
    if text.isprintable():
        return text
    return "".join(one if one.isprintable() else ascii(one)[1:-1] for one in text)
