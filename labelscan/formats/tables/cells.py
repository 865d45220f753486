"""Numbers as people and spreadsheets write them."""

import re
from functools import lru_cache

from labelscan.formats.format import Change
from labelscan.model import Number

_WHOLE = re.compile(r"([+-]?[0-9]{1,20})(?:[.,]0{0,2}|\.0*)?")
_NUMBER = re.compile(r"[+-]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[+-]?[0-9]+)?|nan|inf|infinity)")
_DECIMAL_COMMA = re.compile(r"[+-]?[0-9]+,(?![0-9]{3}$)[0-9]+")  # 1,000 could be either.
_ZERO_FRACTION = re.compile(r"[.,]0*$")
_TRUTHS = ("false", "true")
_WORDS: dict[str, Number | None] = {
    **{word: number for number, word in enumerate(_TRUTHS)},
    **dict.fromkeys(["", "na", "n/a", "#n/a", "<na>", "null", "none"]),
}
_LONGEST_NUMBER = 64


def parse_cell(cell: str) -> Number | str | None:
    """A number, None for an empty cell, or the text of any other."""
    text = cell.strip()
    return text if len(text) > _LONGEST_NUMBER else _parse(text)


def is_number(cell: str) -> bool:
    return isinstance(parse_cell(cell), int | float)


def changed_cell(cell: str, change: Change) -> str:
    """The cell with its new label, keeping spaces, a written ".0", and True or False as words."""
    old = parse_cell(cell)
    if not isinstance(old, int | float):
        return cell
    new = change.apply_value(old)
    if new == old or new != new:
        return cell
    text = cell.strip()
    if text.lower() in _TRUTHS and new in (0, 1):
        word = _TRUTHS[int(new)]
        return cell.replace(
            text, word.upper() if text.isupper() else word if text.islower() else word.title()
        )
    fraction = _ZERO_FRACTION.search(text)
    return cell.replace(text, f"{int(new)}{fraction[0] if fraction else ''}")


def shown(text: str) -> str:
    return repr(text if len(text) <= 40 else text[:40] + "...")


def parse_number(text: str) -> Number | None:
    """The one reader of numbers: in cells, maps and lists of classes. Whole ones are exact."""
    text = text.strip().lower().replace("\N{MINUS SIGN}", "-")
    if whole := _WHOLE.fullmatch(text):
        return int(whole[1])
    if not (_NUMBER.fullmatch(text) or _DECIMAL_COMMA.fullmatch(text)):
        return None
    number = float(text.replace(",", "."))
    return int(number) if number.is_integer() else number


@lru_cache(1 << 16)
def _parse(text: str) -> Number | str | None:
    if (number := parse_number(text)) is None:
        return _WORDS.get(text.lower(), text)
    return number if -(2**63) <= number < 2**63 else float(number)
