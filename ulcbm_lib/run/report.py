"""The report of a run of the notebooks."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from PIL import Image

from ulcbm_lib.data import spec_of
from ulcbm_lib.data.images import Dataset, Picture
from ulcbm_lib.files import read_table
from ulcbm_lib.plots.explained import scaled, with_boxes
from ulcbm_lib.plots.style import LOSSES, style_of
from ulcbm_lib.run.figures import FIGURES, OF_THE_PAPERS, as_in_the_paper
from ulcbm_lib.run.pages import jpeg, uri, write_page
from ulcbm_lib.run.preflight import stages_for
from ulcbm_lib.run.settings import Settings
from ulcbm_lib.run.stages import Stages
from ulcbm_lib.study.records import Calibrated, Candidates, Detections

ILLUSTRATED = 400  # concepts of a data set that get example boxes, shared evenly by its classes


def write_report(settings: Settings, datasets: Sequence[Dataset], out: Path) -> None:
    """The page has the words, and computes its sentences from the tables."""
    folder = out / "figures"
    tables = {n: read_table(path) for n in FIGURES if (path := folder / f"{n}.csv").exists()}
    stages = {dataset.name: stages_for(dataset.name, settings) for dataset in datasets}
    grounded = [dataset for dataset in datasets if "02_grounding" in stages[dataset.name]]
    write_page(
        "papers.html.jinja",
        out,
        title=", ".join(spec_of(name).title for name in stages),
        settings=settings,
        datasets=datasets,
        stages=stages,
        tables=tables,
        main={
            name: as_in_the_paper(name, tables[name]) for name in OF_THE_PAPERS if name in tables
        },
        figures={path.stem: uri(path.read_bytes(), "png") for path in folder.glob("*.png")},
        concepts={data.name: _classes(data, Stages(out / data.name)) for data in grounded},
        **{"means": _means, "spec_of": spec_of, "style_of": style_of, "losses": LOSSES},
    )


def _means(table: pd.DataFrame, by: str, **where: object) -> dict[Any, Any]:
    rows = table[(table[list(where)] == pd.Series(where)).all(axis=1)]
    return rows.groupby(by, sort=False).mean(numeric_only=True).to_dict("index")


def _classes(dataset: Dataset, stages: Stages) -> dict[str, list[dict[str, Any]]]:
    """Each class's concepts, the most used first, with their strongest and their weakest label."""
    pooled, calibrated = stages.load(Candidates), stages.load(Calibrated)
    training, boxes, found = calibrated.training[0], stages.load(Detections).boxes, {}
    classes = torch.tensor(dataset.train.classes)[training]
    for label, (name, members) in enumerate(zip(dataset.class_names, pooled.members, strict=True)):
        images = training[classes == label]
        best = boxes[images, : len(members), 0].double()  # [images, pool, 5]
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
    return jpeg(with_boxes(_thumbnail(picture), [[box] if box else []], 160, numbered=False))
