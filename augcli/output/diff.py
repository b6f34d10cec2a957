"""Works out how OUT differs from a plan. It changes nothing on disk."""

from typing import NamedTuple

from augcli.execution.dispatch import Workers
from augcli.output import migration
from augcli.output.changes import Changes, Edits
from augcli.output.comparison import Comparison
from augcli.output.hashing import hash_files
from augcli.output.indexes import Indexes
from augcli.output.leaks import Sides, source_hashes
from augcli.output.manifest import DamagedManifest, Manifest, Record, prefixes_in
from augcli.output.neighbours import Neighbours, mismatch
from augcli.output.strays import Strays, is_picture
from augcli.plan.ancestry import MANIFEST_SUFFIX
from augcli.plan.outputs import Plan
from augcli.store import join


class Diff(NamedTuple):
    changes: Changes
    indexes: Indexes


def diff(plan: Plan, workers: Workers, repair: bool) -> Diff:
    changes = _load(plan, workers, repair)
    own, sides = changes.own, Sides(plan, workers)
    is_misfit = bool(mismatch(own.manifest, plan))
    neighbours = Neighbours(plan, changes, sides, _shared_indexes(plan, changes, is_misfit))
    comparison = Comparison(plan, changes, neighbours, workers)
    comparison.run()
    neighbours.doom_evicted(workers)
    kept = [record for path in comparison.kept if (record := own.manifest.get(path))]
    kept = _still_fitting(kept, plan, changes, sides, is_misfit)
    _examine_left(plan, changes, sides, [own, *neighbours.misfits] if is_misfit else neighbours.misfits)
    indexes = Indexes(plan, changes, neighbours.sharers, kept)
    strange_indexes = indexes.in_the_way(is_complete=not changes.todo)
    _examine_strays(plan, changes, indexes.paths if strange_indexes else [])
    changes.in_the_way += strange_indexes
    changes.stale["orphan"] += len(indexes.orphans)
    return Diff(changes, indexes)


def _load(plan: Plan, workers: Workers, repair: bool) -> Changes:
    store, root, prefix = plan.recipe.store, plan.recipe.root, plan.spec.prefix
    damaged = []
    try:
        manifest = Manifest(store, root, prefix).load()
    except DamagedManifest:
        if not repair:
            raise
        manifest, damaged = Manifest(store, root, prefix).load_journals(), [prefix + MANIFEST_SUFFIX]
    others = [Manifest(store, root, each).load() for each in prefixes_in(store.entries(root)) if each != prefix]
    migration.renew(manifest, plan, workers)
    edits = []
    for each in (manifest, *others):
        migration.add_entries(each, plan)
        left = each.header.left if each.header else {}
        edits.append(Edits(each, left={path: left[path] for path in left if store.is_file(join(root, path))}))
    return Changes(edits[0], edits[1:], failures=dict(plan.dataset.unreadable), in_the_way=damaged)


def _shared_indexes(plan: Plan, changes: Changes, is_misfit: bool) -> set[str]:
    """The index files that list this prefix's outputs, or will."""
    if not changes.others:
        return set()
    own = changes.own.manifest
    paths = {*plan.recipe.writer.index_paths(plan.entries()), *own.index_files}
    if is_misfit and not own.header:  # Journals alone don't say which list the outputs that are about to go.
        paths.update(path for other in changes.others for path in other.manifest.index_files)
    return paths


def _still_fitting(kept: list[Record], plan: Plan, changes: Changes, sides: Sides, is_misfit: bool) -> list[Record]:
    """What is left of a source that can't be read may be all there is of it, so it is set aside and not deleted."""
    hashes, staying = source_hashes(changes.own.manifest) if kept else {}, []
    for record in kept:
        if not is_misfit and not sides.leak(record.origin(), hashes, is_same_set=True):
            staying.append(record)
            continue
        changes.own.dropped.add(record.path)
        changes.stale["unfit"] += 1
        found = hash_files((plan.recipe.store, plan.recipe.root), [list(record.files())])[0]
        if not record.adopted and found.items() <= record.files().items():
            changes.set_aside += found
        else:
            (changes.misleading if is_misfit else changes.leaking).extend(found)
    return staying


def _examine_left(plan: Plan, changes: Changes, sides: Sides, misfits: list[Edits]) -> None:
    """Images that are outputs no longer may stay only where they do no harm."""
    written = {job.paths(copy)[0] for job in changes.todo for copy in job.copies} if changes.in_the_way else set()
    for edits in (changes.own, *changes.others):
        hashes = source_hashes(edits.manifest) if edits.left else {}
        for path, origin in list(edits.left.items()):
            if path in written or path in changes.own.renewed:
                del edits.left[path]
            elif sides.leak(origin, hashes, is_same_set=edits is changes.own):
                changes.leaking.append(path)
                del edits.left[path]
            elif any(edits is each for each in misfits) or not is_picture(plan, path):
                changes.misleading.append(path)
                del edits.left[path]


def _examine_strays(plan: Plan, changes: Changes, new_indexes: list[str]) -> None:
    """`new_indexes` has the run's index files, if any of them replaces one that is not on record."""
    all_edits = [changes.own, *changes.others]
    accounted = {*changes.own.renewed, *changes.aside}
    accounted.update(path for edits in all_edits for path in edits.left)
    strays = Strays(plan, [edits.manifest for edits in all_edits], accounted)
    changes.leaking += strays.leaking()
    if not new_indexes:
        return
    changes.misleading += strays.indexes(new_indexes)
    # With their manifest gone, only the index that is being replaced says what their ids stand for.
    if any(job.place.label_files for job in plan.jobs):
        settled = {*changes.leaking, *(job.paths(copy)[0] for job in changes.todo for copy in job.copies)}
        changes.misleading += [path for path in strays.copies() if path not in settled]
