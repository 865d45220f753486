"""Repairing a dataset on disk."""

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace

from labelscan.api.arguments import PathLike, Paths, as_roots, as_strings
from labelscan.census import Census
from labelscan.engine.cluster import count_on
from labelscan.engine.crew import Crew, usable_cores
from labelscan.engine.discover import discover
from labelscan.engine.schedule import Engine
from labelscan.engine.skipped import set_aside_skipped
from labelscan.errors import UsageError
from labelscan.findings import Finding
from labelscan.fixing import disk, store
from labelscan.fixing.actions import Action, Map, action_from_json
from labelscan.fixing.choice import check_against_cures, chosen_flag, make_action, rows_of, safe_cure
from labelscan.fixing.examine import Examiner
from labelscan.fixing.history import History
from labelscan.fixing.lock import locked
from labelscan.fixing.mapping import MapSource
from labelscan.fixing.places import Places
from labelscan.fixing.plan import Plan
from labelscan.fixing.remarks import complete_report
from labelscan.fixing.summary import FixReport
from labelscan.fixing.writer import Writer
from labelscan.formats import rewrite_refusal
from labelscan.journal import DONE, Run, list_runs, read_runs, with_ancestors
from labelscan.listing import Listing, Selection
from labelscan.output.progress import progress_bar
from labelscan.phrases import amount, first_few
from labelscan.presets import resolve_spec
from labelscan.spec import Spec


def fix(
    paths: Paths,
    mapping: MapSource | None = None,
    *,
    shift: int | None = None,
    threshold: float | None = None,
    round: bool = False,
    clamp: bool = False,
    to_ignore: bool = False,
    auto: bool = False,
    write: bool = False,
    out: PathLike | None = None,
    rename: str | None = None,
    force: bool = False,
    classes: int | None = None,
    ignore: int | Iterable[int] | None = None,
    preset: str | None = None,
    spec: PathLike | None = None,
    reduce_zero_label: bool = False,
    glob: str | Iterable[str] | None = None,
    exclude: str | Iterable[str] | None = None,
    column: str | None = None,
    key: str | None = None,
    device: str = "auto",
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool = False,
) -> FixReport:
    """Applies one action to the labels under `paths`. Without `write` or `out` this is a dry run.

    The arguments are those of `labelscan fix`, and `mapping` also takes a dict. UsageError means that the
    fix was refused, or that it stopped; either way each file is wholly old or wholly new.
    """
    given = {"--map": mapping, "--shift": shift, "--threshold": threshold, "--round": round}
    given |= {"--clamp": clamp, "--to-ignore": to_ignore, "--auto": auto}
    flag = chosen_flag(given)
    if write and out is not None:
        raise UsageError("--write changes the files in place and --out writes a copy; pass one of them")
    engine = Engine(device, jobs)
    wanted = resolve_spec(
        classes, ignore, preset, None if spec is None else os.fspath(spec), reduce_zero_label
    )
    listing = discover(as_roots(paths), Selection(as_strings(glob), as_strings(exclude), column, key))
    if listing.spec_file and wanted.classes is None:
        wanted = resolve_spec(classes, ignore, preset, listing.spec_file, reduce_zero_label)
    places = Places(listing.roots, None if out is None else os.fspath(out), rename)
    action = None if auto else make_action(flag, given[flag], wanted)
    return _Fix(flag, action, wanted, listing, places, engine, scheduler, force, progress).run(
        write or out is not None
    )


@dataclass
class _Fix:
    flag: str
    action: Action | None  # None for --auto
    spec: Spec
    listing: Listing
    places: Places
    engine: Engine
    scheduler: str | None
    force: bool
    progress: bool

    def run(self, write: bool) -> FixReport:
        files = self._files()
        folders = self.places.folders_of(files)
        crew = Crew(self.engine.jobs or usable_cores())
        with ExitStack() as held:
            if write:
                held.enter_context(self._locked(folders))
            runs = read_runs(with_ancestors(folders))
            files = self._with_unfinished(files, runs)
            with progress_bar(self.progress) as show_progress:
                census = count_on(self.scheduler, files, self.listing.selection, self.engine, show_progress)
            plan = self._plan(set_aside_skipped(census, self.listing), runs, crew)
            if write:
                plan.check_room()
                with progress_bar(self.progress) as show_progress:
                    Writer(plan, crew).write(show_progress)
                plan.report.written = True
        return plan.report

    def _files(self) -> list[str]:
        files = self.listing.files
        if not self.places.rename:
            return files
        renamed = self.places.renames(sorted([*files, *self.places.originals_of(self.listing)]))
        if not renamed:
            raise UsageError(f"--rename: no label file has {self.places.rename[0]!r} in its name")
        results = set(map(self.places.renamed, renamed))
        if others := sorted({*files} - {*renamed} - results):
            self.listing.notes.append(
                f"--rename does not apply to {amount(len(others), 'file')}: {first_few(others, 3)}"
            )
        return renamed

    def _with_unfinished(self, files: list[str], runs: list[Run]) -> list[str]:
        """A layout takes JPEG masks for photographs once the first of them have become PNGs."""
        waiting = {
            entry.source for run in runs if run.state != DONE for entry in run.entries if entry.replaces
        }
        if not waiting or not self.places.in_place:
            return files
        skipped = (path for paths in self.listing.skipped.values() for path in paths)
        return sorted({*files, *(path for path in skipped if self.places.real(path) in waiting)})

    @contextmanager
    def _locked(self, folders: set[str]) -> Iterator[None]:
        out = self.places.out
        is_new = out is not None and not os.path.exists(out)
        if out:
            disk.make_folder(out)
        try:
            homes = set(map(self.places.home_of, folders))
            # An unfinished fix further up may be settled by this one.
            homes |= {
                one for one in with_ancestors(folders) if any(state != DONE for _, state in list_runs(one))
            }
            with locked(homes):
                for home in homes:
                    store.remove_litter(home)
                yield
        finally:
            if out and is_new:
                with suppress(OSError):
                    os.rmdir(out)  # Only if nothing was written

    def _plan(self, census: Census, runs: list[Run], crew: Crew) -> Plan:
        refusals = [
            rewrite_refusal(census.paths[row], census.traits[row]) for row in range(min(1, len(census)))
        ]
        if (
            any(refusals)
            and not census.unreadable.any()
            and all(map(rewrite_refusal, census.paths, census.traits.tolist()))
        ):
            raise UsageError(f"{census.paths[0]}: {refusals[0]}")
        action, chosen = self._choose(census, runs)
        history = History(runs, action)
        self._refuse_to_cross(history.unfinished(same=False), chosen)
        plan = Plan(
            Examiner(action, self.spec, self.listing.selection, self.places, history, self.force), chosen
        )
        crew.run(lambda: plan.add_labels(crew))
        if self.places.out:
            plan.add_copies(
                dict.fromkeys(
                    [*filter(os.path.isfile, self.listing.files), *self.places.everything(self.listing)]
                )
            )
        faults = {
            path: error for path, error in zip(census.paths, census.errors.tolist(), strict=True) if error
        }
        plan.report.left_alone = self.listing.unreachable | faults
        plan.report.notes += self.listing.notes
        for reason, paths in self.listing.skipped.items():
            if skipped := sorted({*paths} - {*census.paths}):
                plan.report.notes.append(
                    f"skipped {amount(len(skipped), 'path')} ({reason}): {first_few(skipped, 2)}"
                )
        complete_report(plan)
        return plan

    def _choose(self, census: Census, runs: list[Run]) -> tuple[Action, Census]:
        """The action, and the files that it is for."""
        if self.action is None:
            return self._choose_automatically(census, runs)
        if self.flag not in ("--clamp", "--to-ignore"):
            return self.action, census
        findings = self._findings(census)
        if not self.force and not History(runs, self.action).unfinished(same=True):
            check_against_cures(self.action, self.flag, findings, census, self.spec)
        pictures = [path for finding in findings if finding.code == "not-a-mask" for path in finding.paths]
        if pictures:
            self.listing.notes.append(
                f"left alone {amount(len(pictures), 'file')} (not-a-mask): {first_few(pictures, 3)}"
            )
        for finding in findings:
            if finding.code in ("too-few-classes", "undeclared-ignore"):
                self.listing.notes.append(
                    f"the labels may be right as they are. {finding.code}: {finding.message}"
                )
        return self.action, rows_of(census, pictures, among=False)

    def _choose_automatically(self, census: Census, runs: list[Run]) -> tuple[Action, Census]:
        # A dataset that is half converted would get another diagnosis, so the journal decides.
        for run in reversed([run for run in runs if run.state != DONE]):
            sources = {
                entry.source
                for other in runs
                if other.fix == run.fix
                for entry in other.entries
                if entry.converted
            }
            paths = [path for path in census.paths if self.places.real(path) in sources]
            if paths or run.home in self.places.named:
                self.listing.notes.append("--auto resumes the unfinished fix")
                return action_from_json(run.action), rows_of(census, paths)
        if self.spec.classes is None:
            raise UsageError("--auto needs to know the classes; add --classes N, --preset or --spec")
        cure = safe_cure(self._findings(census), self.spec)
        if cure is None:
            return Map({}), census
        finding, action = cure
        assert finding._cure
        self.listing.notes.append(f"--auto chose {' '.join(finding._cure.action)} for {finding.code}")
        return action, rows_of(census, finding.paths)

    def _findings(self, census: Census) -> list[Finding]:
        from labelscan.api.judging import judge

        return judge(census, self.spec, replace(self.listing, images=[], notes=[]), self.engine).findings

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
