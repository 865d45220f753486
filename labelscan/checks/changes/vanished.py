"""Files that the baseline has, and the dataset no longer does."""

from collections import Counter

from labelscan.checks.check import Fault, Scope, check
from labelscan.common.phrases import amount, first_few
from labelscan.results.evidence import Evidence


@check("files-vanished", "error", Scope.CHANGE, rank=10)
def files_vanished(evidence: Evidence) -> Fault | None:
    """Label files that are in the `--baseline` are gone.

    A share may be only half mounted, a copy may have stopped early, or a folder was renamed. Nothing
    fails: training runs on what is left, and a scan of what is left looks clean.

    Mount or restore the files. If they were removed on purpose, save a new baseline with `--cache FILE`,
    or pass `--allow files-vanished`.
    """
    if evidence.changes is None or not (paths := evidence.changes.vanished):
        return None
    folder, most = Counter(path.rpartition("/")[0] for path in paths).most_common(1)[0]
    where = first_few(paths, 3) if len(paths) <= 3 else f"{most:,} of them from {folder or '.'}/"
    gone = amount(len(paths), "file of the baseline is", "files of the baseline are")
    return Fault(f"{gone} gone: {where}. Is everything mounted?", paths)
