"""Refuses a plan that would fail half way for want of permission or space."""

import os
import shutil
from collections import Counter

from labelscan.common.errors import UsageError
from labelscan.common.phrases import first_few
from labelscan.fixing.planning.plan import Plan
from labelscan.fixing.summary import size_text


def check_room(plan: Plan) -> None:
    folders = {os.path.dirname(entry.target) for job in plan.jobs for entry in job.entries}
    existing = {
        one: _nearest_existing(one) for one in {*folders, *map(plan.examiner.places.home_of, folders)}
    }
    if closed := sorted(one for one in {*existing.values()} if not os.access(one, os.W_OK)):
        raise UsageError(f"cannot write in {first_few(closed, 3)}, so no file was changed; try --out DIR")
    by_folder: Counter[str] = Counter()
    for job in plan.jobs:
        by_folder[existing[os.path.dirname(job.entries[0].target)]] += job.size
    by_disk: Counter[int] = Counter()
    for folder, size in by_folder.items():
        disk = os.stat(folder).st_dev
        by_disk[disk] += size
        if by_disk[disk] > (free := shutil.disk_usage(folder).free):
            raise UsageError(
                f"the fix needs about {size_text(plan.report.bytes_needed)}, and the disk of {folder} has "
                f"{size_text(free)} free. No file was changed."
            )


def _nearest_existing(folder: str) -> str:
    while not os.path.exists(folder):
        folder = os.path.dirname(folder)
    return folder
