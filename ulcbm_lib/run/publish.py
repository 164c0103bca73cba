"""Copying a finished run into a folder of results that several runs can fill."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from ulcbm_lib.data import DATASETS
from ulcbm_lib.folder.out import refuse_foreign_results
from ulcbm_lib.plots.catalogue import FIGURES
from ulcbm_lib.plots.style import METHODS
from ulcbm_lib.run import figures
from ulcbm_lib.run.stages import PAPERS, paper_of, read_by
from ulcbm_lib.settings.schema import dotted
from ulcbm_lib.store.files import read_json, read_table, write_json
from ulcbm_lib.store.paths import MANIFEST


def obstacle(folder: Path, settings: Mapping[str, Any], ran: Mapping[str, Iterable[str]]) -> str:
    """Why a run cannot join the results in `folder`, or nothing. `ran` has each data set's stages.

    Results of other settings are not the same results made again, and never share a figure.
    The precision, like the device, goes with the machine, and each manifest records its own.
    """
    refuse_foreign_results(folder, FIGURES)
    ours = dotted(settings)
    for paper, made in _by_paper(ran).items():
        for name in DATASETS:
            path = _manifest(folder, paper, name)
            theirs = dotted(read_json(path)["settings"]) if path.exists() else {}
            # Another data set's own settings do not matter, nor those of one that did not run.
            others = DATASETS.keys() - {name}.intersection(made)
            for key in sorted((ours.keys() & theirs.keys()) - {"precision"}):
                matters = read_by(key, PAPERS[paper]) and others.isdisjoint(key.split("."))
                if matters and ours[key] != theirs[key]:
                    return (
                        f"{folder} is left as it is: its results on {name} have {key}="
                        f"{theirs[key]}, and this run has {ours[key]}. To keep these too, "
                        "--publish them to another folder."
                    )
    return ""


def publish(out: Path, folder: Path) -> str:
    """Replace the rows that the run made again, and no others. Returns the `obstacle`, if any."""
    manifest = read_json(out / MANIFEST)
    ran = {name: record["seconds"] for name, record in manifest["datasets"].items()}
    if problem := obstacle(folder, manifest["settings"], ran):
        return problem
    for name in FIGURES:
        if (table := out / "figures" / f"{name}.csv").exists():
            figures.save(name, _merged(read_table(table), folder / table.name), folder)
    for paper, made in _by_paper(ran).items():
        for name in made:
            path = _manifest(folder, paper, name)
            record = dict(manifest["datasets"][name])
            earlier = read_json(path)["datasets"][name] if path.exists() else {}
            for key in "models", "seconds":  # of notebooks that did not run this time, too
                record[key] = earlier.get(key, {}) | record.get(key, {})
            write_json(path, manifest | {"datasets": {name: record}})
    return ""


def _by_paper(ran: Mapping[str, Iterable[str]]) -> dict[str, list[str]]:
    found = {p: [name for name in ran if p in map(paper_of, ran[name])] for p in PAPERS}
    return {paper: names for paper, names in found.items() if names}


def _manifest(folder: Path, paper: str, dataset: str) -> Path:
    return folder / "manifests" / f"{paper}_{dataset}.json"


def _merged(fresh: pd.DataFrame, path: Path) -> pd.DataFrame:
    """Several notebooks fill some tables, each with methods of its own. ULCBM's come first."""
    earlier = read_table(path) if path.exists() and path.stat().st_size else fresh
    keys = [key for key in ("dataset", "method", "classes") if key in fresh and key in earlier]
    remade = pd.MultiIndex.from_frame(earlier[keys]).isin(pd.MultiIndex.from_frame(fresh[keys]))
    table = fresh if remade.all() else pd.concat([fresh, earlier[~remade]])
    if "method" in table:
        second = list(METHODS)[list(METHODS).index("probcbm") :]
        table = table.sort_values("method", key=lambda method: method.isin(second), kind="stable")
    return table.sort_values("dataset", kind="stable")
