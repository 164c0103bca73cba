"""Copying a finished run into a folder of results that several runs can fill."""

from pathlib import Path
from typing import Any

import pandas as pd

from ulcbm_lib.run import figures
from ulcbm_lib.run.files import read_json, write_json
from ulcbm_lib.run.profile import dotted
from ulcbm_lib.run.stages import DATASETS, PAPERS, read_by
from ulcbm_lib.run.workbench import MODELS


def publish(out: Path, folder: Path) -> None:
    """Replace a paper's results in `folder`, but keep the rows that a like run has left there."""
    manifest = read_json(out / "manifest.json")
    for paper, stages in PAPERS.items():
        ran = {
            name: record
            for name, record in manifest["datasets"].items()
            if stages.keys() & record["seconds"].keys()
        }
        if not ran:
            continue
        paths = {name: folder / "manifests" / f"{paper}_{name}.json" for name in DATASETS[paper]}
        alike = [
            name
            for name, path in paths.items()
            if path.exists() and _same_settings(manifest, read_json(path), paper, name)
        ]
        for name in figures.OF_PAPER[paper]:
            _merge(out / "figures" / f"{name}.csv", folder / f"{name}.csv", paper, alike)
        for name, path in paths.items():
            if name in ran:
                write_json(path, manifest | {"datasets": {name: ran[name]}})
            elif name not in alike:
                path.unlink(missing_ok=True)


def _split(path: Path, paper: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A table's rows from this paper's notebooks, and those from the other's."""
    table = figures.read_table(path) if path.exists() else pd.DataFrame({"dataset": []})
    if not path.exists() or path.stem not in figures.SHARED:
        return table, table[:0]
    own = table["method"].isin([*MODELS, "probcbm-no-sampling"]) == (paper == "probcbm")
    return table[own], table[~own]


def _merge(new: Path, old: Path, paper: str, alike: list[str]) -> None:
    (fresh, _), (earlier, foreign) = _split(new, paper), _split(old, paper)
    own = [fresh, earlier[earlier["dataset"].isin(set(alike).difference(fresh["dataset"]))]]
    parts = [*own, foreign] if paper == "ulcbm" else [foreign, *own]
    if parts := [part for part in parts if len(part)]:
        figures.save(old.stem, pd.concat(parts).sort_values("dataset", kind="stable"), old.parent)
    else:
        for kind in figures.KINDS:
            old.with_suffix(f".{kind}").unlink(missing_ok=True)


def _same_settings(one: dict[str, Any], other: dict[str, Any], paper: str, dataset: str) -> bool:
    """Whether two manifests agree on the settings that a paper reads on a data set."""
    others = {name for names in DATASETS.values() for name in names} - {dataset}
    ours, theirs = dotted(one["settings"]), dotted(other["settings"])
    return all(
        ours[key] == theirs[key]
        for key in ours.keys() & theirs.keys()
        if read_by(key, PAPERS[paper]) and others.isdisjoint(key.split("."))
    )
