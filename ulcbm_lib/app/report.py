"""The report of a run on a user's images, for a reader who has not seen the run."""

from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import Any

import torch

from ulcbm_lib.app.answers import Annotations, for_classes
from ulcbm_lib.app.prediction import UNFAMILIAR
from ulcbm_lib.app.reading import Inputs
from ulcbm_lib.app.results import Results
from ulcbm_lib.data.images import Dataset
from ulcbm_lib.data.own.sources import Embedded
from ulcbm_lib.folder.pages import jpeg, write_page
from ulcbm_lib.method.located.maps import boxes_of
from ulcbm_lib.plots.explained import crop, scaled, with_boxes

EXPLAINED, MISTAKES = 9, 4  # test photos
SAMPLED, FOR = 24, 6  # for each class: training photos, and named concepts
LEAST_WEIGHT = 0.2  # of a concept that is worth showing
CROPS, ALL_CROPS = 5, 1500  # a concept, and in the whole report


def write(inputs: Inputs, results: Results, out: Path) -> None:
    asked = defaultdict(list)
    for picture, concept in inputs.sheet.rows if inputs.sheet else []:
        asked[picture].append(concept)
    dataset = inputs.dataset
    found = results.predictor.found
    by_class = results.outcomes.groupby("class")
    write_page(
        "own.html.jinja",
        out,
        title=Path(inputs.settings.images or "").name,
        results=results,
        data=dataset,
        lists=inputs.lists,
        settings=inputs.settings,
        encoder=inputs.backbones.dino.title,
        unfamiliar=UNFAMILIAR,
        changes=results.changes_from(inputs.earlier_concepts),
        explained=_explained(dataset, results),
        crops={c: jpeg(results.crops[key]) for c, key in found.items() if key in results.crops},
        classes={name: _class(dataset, results, k) for k, name in enumerate(dataset.class_names)},
        outcomes={name: rows.to_dict("records") for name, rows in by_class},
        annotations=inputs.annotations,
        answers=_answers(results, inputs.annotations),
        unbounded=for_classes(inputs.annotations.unbounded),
        sheet=inputs.sheet,
        asked=[(p.name, jpeg(scaled(p.open(), 320)), concepts) for p, concepts in asked.items()],
    )


def _explained(dataset: Dataset, results: Results) -> list[dict[str, Any]]:
    """The most confident mistakes, and then right answers from each class in turn."""
    tested = results.tested
    model = results.predictor.located("report")
    wrong = tested["class"] != tested["predicted"]
    turns = tested[~wrong].groupby("class").cumcount().sort_values(kind="stable")
    cards = []
    for index in [*tested[wrong].nlargest(MISTAKES, "probability").index, *turns.index][:EXPLAINED]:
        picture = dataset.test.pictures[index]
        photo = scaled(picture.open(), 400)
        (encoded,) = model.read(next(results.photos.backbones.patches([picture])))
        embedded = Embedded(photo, photo.size, encoded)
        found = results.predictor.explain(embedded)
        truth = tested["class"][index]
        if found.class_name != truth:
            found = results.predictor.against(found, truth)
        others = [concept for concept, _ in found.drawn()[len(found.reasons) :]]
        drawn = with_boxes(photo, [embedded.shares(boxes) for _, boxes in found.drawn()], 400)
        about = {"name": picture.name, "truth": truth, "src": jpeg(drawn)}
        cards.append(about | {"found": found, "others": others})
    return cards


def _class(dataset: Dataset, results: Results, label: int) -> list[dict[str, Any]]:
    """What speaks for a class, with crops from its training photos."""
    classifier = results.predictor
    layer = results.trained.model.concepts
    photos = results.photos
    images = (torch.tensor(dataset.train.classes) == label).nonzero()[:, 0]
    images = images[photos.sample_keys[images].argsort()[:SAMPLED]]
    output = layer(torch.cat([*photos.patches(images)]))
    weights = classifier.weights.iloc[label]
    seen = (output.probability >= 0.5).sum(dim=0)
    classes = classifier.model.about["found"]
    found = [c for c, key in classifier.found.items() if classes[key] == weights.name]
    named = weights[: len(results.trained.named)][seen[: len(results.trained.named)].numpy() > 0]
    strongest = named[named >= LEAST_WEIGHT].nlargest(FOR)
    chosen = weights[[*found, *strongest.index]].sort_values(ascending=False)
    count = max(1, min(CROPS, ALL_CROPS // max(1, len(chosen)) // len(classifier.class_names)))
    photo = cache(lambda row: photos.pictures[int(images[row])].open())

    def card(name: str) -> dict[str, Any]:
        """The crops are spread evenly from the surest photo to the least sure that shows it."""
        column = classifier.concepts.index(name)
        ranked = output.probability[:, column].argsort(descending=True)[: max(1, int(seen[column]))]
        rows = ranked[torch.linspace(0, len(ranked) - 1, count).long().unique()].tolist()
        boxes = {row: boxes_of(output.logits[row, column], layer.config) for row in rows}
        crops = [jpeg(crop(photo(row), places[0], 112)) for row, places in boxes.items() if places]
        about = {"name": name, "id": classifier.found.get(name), "weight": weights[name]}
        about["like"] = classifier.likeness.get(name)
        about["phrase"] = classifier.model.about["phrases"].get(name)
        return about | {"crops": crops, "seen": int(seen[column]), "of": len(images)}

    return list(map(card, chosen.index))


def _answers(results: Results, annotations: Annotations) -> list[dict[str, Any]]:
    """For each concept and class that people answered on: the photos, and what came of it."""
    outcomes = results.outcomes.set_index(["concept", "class"])["outcome"].to_dict()
    rows: dict[tuple[str, str], dict[str, Any]] = {}
    for concept, class_name, photo, present, teaches in sorted(annotations.each()):
        if (concept, class_name) not in rows:
            fate = "in the model" if concept in results.predictor.concepts else "not in the model"
            rows[concept, class_name] = {
                "concept": concept,
                "class": class_name,
                "outcome": outcomes.get((concept, class_name), fate),
                "yes": [],
                "no": [],
            }
        shown = photo if teaches else f"{photo} (not used)"
        rows[concept, class_name]["yes" if present else "no"].append(shown)
    return list(rows.values())
