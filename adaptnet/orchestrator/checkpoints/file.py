"""`checkpoint.npz`: a zip of plain arrays and a JSON header, each with its checksum. Nothing is pickled."""

import json
import zipfile
import zlib
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from adaptnet.errors import InputError, RunError
from adaptnet.experiment.fingerprint import Fingerprint
from adaptnet.experiment.plan import Recording
from adaptnet.io.folders import written_whole
from adaptnet.orchestrator.checkpoints.state_arrays import arrays_of, state_of
from adaptnet.orchestrator.placement import Local, Placement, Ray
from adaptnet.orchestrator.snapshots import Snapshot

FORMAT_VERSION = 3
CHECKPOINT = "checkpoint.npz"
HEADER = "header.json"
PLACEMENTS = {"Local": Local, "Ray": Ray}
# What zipfile, zlib, json and NumPy raise between them on bytes that are not theirs.
UNREADABLE = (
    OSError,
    EOFError,
    LookupError,
    ValueError,
    TypeError,
    RuntimeError,
    zipfile.BadZipFile,
    zlib.error,
)


@dataclass(frozen=True)
class Checkpoint:
    experiment: dict[str, Any]
    fingerprint: Fingerprint
    on: Placement
    folder: str | None  # where it was written, so that files that move along with it are found
    targets: np.ndarray | None = None  # as in Plan; like the snapshot, they come once the run is under way
    snapshot: Snapshot | None = None
    format_version: int = FORMAT_VERSION


def write_checkpoint(folder: Path, checkpoint: Checkpoint) -> None:
    groups: dict[str, dict[str, Any]] = dict(plan={}, memory={}, log={})
    header: dict[str, Any] = dict(
        format_version=FORMAT_VERSION,
        experiment=checkpoint.experiment,
        fingerprint=checkpoint.fingerprint,
        placement=[type(checkpoint.on).__name__, asdict(checkpoint.on)],
        folder=checkpoint.folder,
        progress=dict(round=0, restarts=0, seconds=0.0),
    )
    if snapshot := checkpoint.snapshot:
        memory = arrays_of(snapshot.state) if snapshot.state else {}
        groups = dict(plan={"targets": checkpoint.targets}, memory=memory, log=snapshot.log)
        header["recording"] = asdict(snapshot.recording)
        header["progress"] = dict(round=snapshot.round, restarts=snapshot.restarts, seconds=snapshot.seconds)
    header["arrays"] = {group: list(arrays) for group, arrays in groups.items()}
    with written_whole(folder / CHECKPOINT) as path, zipfile.ZipFile(path, "w") as archive:
        archive.writestr(HEADER, json.dumps(header))
        for group, arrays in groups.items():
            for name, array in arrays.items():
                if array.dtype.hasobject:
                    raise RunError(
                        f"A strategy's state {name.split('.')[-1]!r} cannot be saved. Make it numbers."
                    )
                with archive.open(f"{group}/{name}.npy", "w", force_zip64=True) as member:
                    np.save(member, array, allow_pickle=False)


def read_checkpoint(folder: Path) -> Checkpoint:
    path = folder / CHECKPOINT
    try:
        with zipfile.ZipFile(path) as archive:
            header = json.loads(archive.read(HEADER))
            if (version := header["format_version"]) <= FORMAT_VERSION:
                return _contents(archive, header)
    except UNREADABLE as error:
        raise InputError(
            f"{path} is damaged, or cannot be read ({error}). Restore a copy, or start again in a new folder."
        ) from None
    raise InputError(f"{path} has format {version}, from a newer adaptnet. Upgrade to resume it.")


def _contents(archive: zipfile.ZipFile, header: dict[str, Any]) -> Checkpoint:
    if damaged := archive.testzip():
        raise ValueError(f"{damaged} fails its checksum")
    plan, memory, log = (
        {name: np.load(archive.open(f"{group}/{name}.npy")) for name in header["arrays"][group]}
        for group in ("plan", "memory", "log")
    )
    kind, options = header["placement"]
    snapshot = None
    if plan:  # of its recording, format 1 stored the length alone
        recording = (
            Recording(**header["recording"]) if "recording" in header else Recording.of(int(plan["rounds"]))
        )
        snapshot = Snapshot(
            recording, state=state_of(memory) if memory else None, log=log, **header["progress"]
        )
    return Checkpoint(
        header["experiment"],
        header["fingerprint"],
        PLACEMENTS[kind](**options),
        header.get("folder"),
        plan.get("targets"),
        snapshot,
        header["format_version"],
    )
