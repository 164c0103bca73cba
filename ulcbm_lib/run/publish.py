"""Copying a finished run into a folder of results that several runs can fill."""

from pathlib import Path
from typing import Any

import pandas as pd

from ulcbm_lib.run import figures
from ulcbm_lib.run.files import read_json, write_json
from ulcbm_lib.run.profile import dotted

# These say what ran and where. Runs that differ in them alone belong in one figure.
INCIDENTAL = ("datasets", "device")


def publish(out: Path, folder: Path) -> None:
    """Replace the results in `folder`, but for other data sets' that have the same settings."""
    manifest = read_json(out / "manifest.json")
    earlier = {path: read_json(path) for path in (folder / "manifests").glob("ulcbm_*.json")}
    kept = {
        path: name
        for path, other in earlier.items()
        for name in other["datasets"]
        if name not in manifest["datasets"] and _same_settings(manifest, other)
    }
    for name in figures.FIGURES:
        old, new = folder / f"{name}.csv", out / "figures" / f"{name}.csv"
        parts = [figures.read_table(new)] if new.exists() else []
        if kept and old.exists():
            table = figures.read_table(old)
            parts.append(table[table["dataset"].isin(kept.values())])
        if parts := [part for part in parts if len(part)]:
            figures.save(name, pd.concat(parts).sort_values("dataset", kind="stable"), folder)
        else:
            for kind in figures.KINDS:
                old.with_suffix(f".{kind}").unlink(missing_ok=True)

    for path in earlier.keys() - kept.keys():
        path.unlink()
    for name, record in manifest["datasets"].items():
        own = manifest | {"datasets": {name: record}}
        write_json(folder / "manifests" / f"ulcbm_{name}.json", own)


def _same_settings(manifest: dict[str, Any], other: dict[str, Any]) -> bool:
    ours, theirs = dotted(manifest["settings"]), dotted(other["settings"])
    return all(ours[key] == theirs[key] for key in ours.keys() & theirs.keys() - set(INCIDENTAL))
