"""The report of a run of the notebooks."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from PIL import Image

from ulcbm_lib.app.pages import jpeg, uri, write_page
from ulcbm_lib.data import spec_of
from ulcbm_lib.data.images import Dataset, Picture
from ulcbm_lib.files import read_table
from ulcbm_lib.places import PREDICTIONS
from ulcbm_lib.plots.explained import scaled, with_boxes
from ulcbm_lib.plots.style import LOSSES, look_of
from ulcbm_lib.run.figures import FIGURES
from ulcbm_lib.run.out import ENDINGS
from ulcbm_lib.run.preflight import stages_for
from ulcbm_lib.run.settings import Settings
from ulcbm_lib.run.stages import Stages
from ulcbm_lib.study.records import Calibrated, Candidates

ILLUSTRATED = 400  # concepts of a data set that get example boxes, shared evenly by its classes
LEAST_CERTAIN = 12
CONTROLS = {
    "linear-probe": "No concepts: what the encoder allows",
    "no-detector": "Every image is labelled with all of its class's concepts",
    "random-concepts": "Concepts with no meaning",
    "always-absent": "The floor",
}


def write_report(settings: Settings, datasets: Sequence[Dataset], out: Path) -> None:
    names = (name + ending for name in FIGURES for ending in ENDINGS if ending.endswith(".png"))
    drawn = [path for name in names if (path := out / "figures" / name).exists()]
    sections = [_section(dataset, settings, out) for dataset in datasets]
    write_page(
        "papers.html.jinja",
        out,
        title=", ".join(section["title"] for section in sections),
        settings=settings,
        sections=sections,
        figures={path.stem: uri(path.read_bytes(), "png") for path in drawn},
        look_of=look_of,
        losses=LOSSES,
        controls=CONTROLS,
    )


def results(out: Path, name: str, dataset: str) -> pd.DataFrame:
    table = read_table(out / "figures" / f"{name}.csv")
    return table[table["dataset"] == dataset]


def _means(table: pd.DataFrame, by: str) -> dict[Any, Any]:
    return table.groupby(by, sort=False).mean(numeric_only=True).to_dict("index")


def _section(dataset: Dataset, settings: Settings, out: Path) -> dict[str, Any]:
    stages = stages_for(dataset.name, settings)
    section: dict[str, Any] = {"title": spec_of(dataset.name).title, "dataset": dataset}
    if "appendix/concept_truth" in stages:
        table = results(out, "concept_truth", dataset.name).query("classes == 'all'")
        section["truth"] = {"first": table.iloc[0], "means": _means(table, "method")}
    if {"05_training", "06_uncertainty"} & set(stages):
        section["sets"] = _means(results(out, "class_sets", dataset.name), "method")
    if "06_uncertainty" in stages:
        table = results(out, "prediction_accuracy", dataset.name)
        section["probcbm"] = {"first": table.iloc[0], "means": _means(table, "method")}
    if "05_training" in stages:
        table, risks = (results(out, name, dataset.name) for name in ("accuracy", "validity"))
        pixels = "02_grounding" in stages
        section["ulcbm"] = {
            "first": table.iloc[0],
            "means": _means(table, "method"),
            "spread": table.groupby("method")["accuracy"].std(),
            "risks": _means(
                risks[risks["method"] == settings.method].dropna(subset="risk"), "loss"
            ),
            "classes": pixels and _classes(dataset, Stages(out / dataset.name)),
            "doubtful": pixels and _doubtful(dataset, out),
        }
    return section


def _doubtful(dataset: Dataset, out: Path) -> list[dict[Any, Any]]:
    pictures = {picture.name: picture for picture in dataset.test.pictures}
    predictions = read_table(out / dataset.name / PREDICTIONS, ["image", "class", "predicted"])
    rows = predictions.nsmallest(LEAST_CERTAIN, "probability").to_dict("records")
    return [row | {"src": _jpeg(pictures[row["image"]])} for row in rows]


def _classes(dataset: Dataset, stages: Stages) -> dict[str, list[dict[str, Any]]]:
    """Each class's concepts, the most used first, with their strongest and their weakest label."""
    pooled, calibrated = stages.load(Candidates), stages.load(Calibrated)
    training, found = calibrated.training[0], {}
    classes = torch.tensor(dataset.train.classes)[training]
    for label, (name, members) in enumerate(zip(dataset.class_names, pooled.members, strict=True)):
        images = training[classes == label]
        best = calibrated.boxes[images, : len(members), 0].double()  # [images, pool, 5]
        kept = best[..., 4] >= calibrated.thresholds[0]
        concepts: list[dict[str, Any]] = []
        for slot in kept.sum(dim=0).argsort(descending=True, stable=True).tolist():
            count = int(kept[:, slot].sum())
            ranked = best[:, slot, 4].argsort(descending=True)[:count].tolist()
            room = len(concepts) < ILLUSTRATED / len(dataset.class_names)
            shown = dict.fromkeys(ranked[:1] + ranked[-1:]) if room else {}
            examples = [(dataset.train.pictures[int(images[i])], best[i, slot, :4]) for i in shown]
            concepts.append(
                {
                    "name": pooled.concepts[members[slot]],
                    "count": count,
                    "of": len(images),
                    "examples": [(p.name, _jpeg(p, box.tolist())) for p, box in examples],
                }
            )
        found[name] = concepts
    return found


@lru_cache(maxsize=64)
def _thumbnail(picture: Picture) -> Image.Image:
    return scaled(picture.open(), 160)


def _jpeg(picture: Picture, box: Sequence[float] | None = None) -> str:
    return jpeg(with_boxes(_thumbnail(picture), [box], 160, numbered=False))
