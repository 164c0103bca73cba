"""The report of a run of the notebooks."""

import json
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from PIL import Image

from ulcbm_lib.data import spec_of
from ulcbm_lib.data.images import Dataset, Picture
from ulcbm_lib.folder.pages import jpeg, uri, write_page
from ulcbm_lib.plots.catalogue import FIGURES
from ulcbm_lib.plots.explained import scaled, with_boxes
from ulcbm_lib.plots.style import style_of
from ulcbm_lib.run import findings
from ulcbm_lib.run.figures import OF_THE_PAPERS, as_in_the_paper, for_a_phone
from ulcbm_lib.run.preflight import stages_for
from ulcbm_lib.run.records import Calibrated, Candidates, Detections
from ulcbm_lib.run.results import Results
from ulcbm_lib.settings.schema import Settings
from ulcbm_lib.store.files import read_table

ILLUSTRATED = 400  # concepts of a data set that get example boxes, shared evenly by its classes
VERDICTS = Path(__file__).with_name("verdicts.json")  # of the project's own full run


def write_report(settings: Settings, datasets: Sequence[Dataset], out: Path) -> None:
    folder = out / "figures"
    tables = {n: read_table(path) for n in FIGURES if (path := folder / f"{n}.csv").exists()}
    stages = {dataset.name: stages_for(dataset.name, settings) for dataset in datasets}
    grounded = [dataset for dataset in datasets if "02_grounding" in stages[dataset.name]]
    main = [name for name in OF_THE_PAPERS if name in tables]
    explanations = {name: out / name / "pictures" / "explanation.png" for name in stages}
    write_page(
        "papers.html.jinja",
        out,
        title=", ".join(spec_of(name).title for name in stages),
        settings=settings,
        datasets=datasets,
        stages=stages,
        tables=tables,
        findings={name: _findings(name, tables) for name in main},
        verdicts=json.loads(VERDICTS.read_bytes()),
        figures={name: uri((folder / f"{name}.png").read_bytes(), "png") for name in tables},
        narrow={name: uri(for_a_phone(name, tables[name]), "png") for name in main},
        explanations={
            name: uri(path.read_bytes(), "png")
            for name, path in explanations.items()
            if path.exists()
        },
        concepts={data.name: _classes(data, Results(out / data.name)) for data in grounded},
        means=_means,
        spec_of=spec_of,
        style_of=style_of,
    )


def _findings(name: str, tables: Mapping[str, pd.DataFrame]) -> dict[str, findings.Finding]:
    """For each data set that the figure shows, by its title."""
    leads = tables.get("leads", pd.DataFrame(columns=["dataset"]))
    found = {}
    for dataset, rows in as_in_the_paper(name, tables[name]).groupby("dataset", sort=False):
        title = spec_of(str(dataset)).title
        found[title] = getattr(findings, name)(rows, leads[leads["dataset"] == dataset])
    return found


def _means(table: pd.DataFrame, by: str, **where: object) -> dict[Any, Any]:
    rows = table[(table[list(where)] == pd.Series(where)).all(axis=1)]
    return rows.groupby(by, sort=False).mean(numeric_only=True).to_dict("index")


def _classes(dataset: Dataset, results: Results) -> dict[str, list[dict[str, Any]]]:
    """Each class's concepts, the most used first, with their strongest and their weakest label."""
    pooled = results.load(Candidates)
    calibrated = results.load(Calibrated)
    boxes = results.load(Detections).boxes
    training = calibrated.training[0]
    found = {}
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
