"""Which split each sample belongs to, as far as its path tells."""

import re
from functools import cache

from labelscan.column import Column

_SPLIT = re.compile(r"(?:^|[/_-])(train|val|test)(?:ing|id|idation)?(?:annot|\d{4})?(?=[/_-])", re.IGNORECASE)


def splits_of(paths: list[str]) -> Column[str | None]:
    """ "train", "val", "test" or None for each path."""

    @cache
    def split_of(folder: str) -> str | None:
        found = _SPLIT.findall(folder + "/")
        return str(found[-1]).lower() if found else None

    return Column.of(split_of(path.rpartition("/")[0]) for path in paths)
