"""One request for a fix, from its listing and census to its plan."""

import os
from collections.abc import Callable
from dataclasses import dataclass

from labelscan.common.errors import UsageError
from labelscan.counting.pool import Pool
from labelscan.fixing.journal.history import History, is_same_fix
from labelscan.fixing.journal.records import DONE, FIXING, Run
from labelscan.fixing.planning.actions import Action, Clamp, Map, ToIgnore, action_from_json
from labelscan.fixing.planning.choice import check_against_cures, rows_of, safe_cure
from labelscan.fixing.planning.destinations import Places
from labelscan.fixing.planning.examine import Examiner, Fate
from labelscan.fixing.planning.photographs import busy_files
from labelscan.fixing.planning.plan import Plan
from labelscan.fixing.planning.remarks import about, complete_report
from labelscan.formats.rewritable import kind_refusal
from labelscan.model.census import Census
from labelscan.model.findings import Finding
from labelscan.model.listing import Listing
from labelscan.model.spec import Spec

_WRONG_ARGUMENTS = ("too-few-classes", "undeclared-ignore")


@dataclass(frozen=True)
class Request:
    action: Action | None  # None for --auto
    spec: Spec
    listing: Listing
    places: Places
    force: bool
    diagnose: Callable[[Census], list[Finding]]

    def files(self) -> list[str]:
        files = self.listing.files
        if not self.places.rename:
            return files
        renamed = self.places.renames(sorted([*files, *self.places.originals_of(self.listing)]))
        if not renamed:
            raise UsageError(f"--rename: no label file has {self.places.rename[0]!r} in its name")
        others = {*files} - {*renamed} - set(map(self.places.renamed, renamed))
        self.listing.notes += about("--rename does not apply to {}", sorted(others))
        return renamed

    def with_unfinished(self, files: list[str], runs: list[Run]) -> list[str]:
        """A layout takes JPEG masks for photographs once the first of them have become PNGs."""
        entries = (entry for run in runs if run.state != DONE for entry in run.entries)
        waiting = {entry.source for entry in entries if entry.replaces}
        if not waiting or not self.places.in_place:
            return files
        skipped = (path for paths in self.listing.skipped.values() for path in paths)
        return sorted({*files, *(path for path in skipped if self.places.real(path) in waiting)})

    def plan(self, census: Census, runs: list[Run], pool: Pool) -> Plan:
        _refuse_if_unwritable(census)
        action, chosen = self._choose(census, runs)
        history = History(runs, action)
        self._refuse_to_cross(history.unfinished(same=False), chosen)
        selection, busy = self.listing.selection, busy_files(chosen)
        examiner = Examiner(action, self.spec, selection, self.places, history, self.force, busy)
        plan = Plan(examiner, chosen)
        if isinstance(self.action, Clamp | ToIgnore):
            plan.fates[Fate.PHOTOGRAPH] = sorted({*census.paths} - {*chosen.paths})
        pool.run(lambda: plan.add_labels(pool))
        if self.places.out:
            plan.add_copies(
                [*filter(os.path.isfile, self.listing.files), *self.places.everything(self.listing)]
            )
        elif self.places.rename and self.action is None:  # A loader needs the sound files too.
            plan.add_copies(sorted({*census.paths_at(~census.unreadable)} - {*chosen.paths}))
        complete_report(plan, census, self.listing)
        return plan

    def _choose(self, census: Census, runs: list[Run]) -> tuple[Action, Census]:
        """The action, and the files that it is for."""
        if self.action is None:
            return self._resumed(census, runs) or self._cure(census)
        if not isinstance(self.action, Clamp | ToIgnore):
            return self.action, census
        findings = self.diagnose(census)
        if not self.force and not any(run.state == FIXING and is_same_fix(run, self.action) for run in runs):
            check_against_cures(self.action, findings, census, self.spec)
        pictures = [path for finding in findings if finding.code == "not-a-mask" for path in finding.paths]
        for finding in findings:
            if finding.code in _WRONG_ARGUMENTS:
                self.listing.notes.append(f"the labels may be right. {finding.code}: {finding.message}")
        return self.action, rows_of(census, pictures, among=False)

    def _resumed(self, census: Census, runs: list[Run]) -> tuple[Action, Census] | None:
        """A dataset that is half converted would get another diagnosis, so the journal decides."""
        for run in (run for run in reversed(runs) if run.state == FIXING):
            entries = (entry for other in runs if other.fix == run.fix for entry in other.entries)
            alike = [entry for entry in entries if entry.converted and entry.replaces == self.places.in_place]
            names = {name for entry in alike for name in (entry.source, entry.target)}
            if paths := [path for path in census.paths if self.places.real(path) in names]:
                self.listing.notes.append("--auto resumes the unfinished fix")
                return action_from_json(run.action), rows_of(census, paths)
        return None

    def _cure(self, census: Census) -> tuple[Action, Census]:
        if self.spec.classes is None:
            raise UsageError("--auto needs to know the classes; add --classes N, --preset or --spec")
        cure = safe_cure(self.diagnose(census), self.spec)
        if cure is None:
            return Map({}), census
        finding, action = cure
        self.listing.notes.append(f"--auto chose {finding.cure} for {finding.code}")
        return action, rows_of(census, finding.paths)

    def _refuse_to_cross(self, unfinished: list[Run], census: Census) -> None:
        if self.force or not unfinished:
            return
        files = set(map(self.places.real, census.paths))
        for run in unfinished:
            if any(entry.source in files or entry.target in files for entry in run.entries):
                raise UsageError(
                    f"another fix of these files in {run.home} is unfinished. Run it again, or "
                    "`labelscan undo`; --force goes on regardless"
                )


def _refuse_if_unwritable(census: Census) -> None:
    """Shards are refused as such, even where no label in them would change."""
    if (
        len(census)
        and not census.unreadable.any()
        and all(map(kind_refusal, census.paths, census.traits.tolist()))
    ):
        raise UsageError(f"{census.paths[0]}: {kind_refusal(census.paths[0], census.traits[0])}")
