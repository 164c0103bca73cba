"""The report of a run on a user's images, for a reader who has not seen the run."""

from collections import Counter, defaultdict
from functools import cache
from pathlib import Path
from typing import Any

import torch

from ulcbm_lib.app.answers import Annotations, for_classes
from ulcbm_lib.app.inputs.sources import Embedded
from ulcbm_lib.app.models import LocatedModel
from ulcbm_lib.app.prediction import UNFAMILIAR
from ulcbm_lib.app.results import Results
from ulcbm_lib.app.review_files import Sheet
from ulcbm_lib.data.spec import Lists
from ulcbm_lib.method.located.maps import boxes_of
from ulcbm_lib.plots.explained import crop, scaled, with_boxes
from ulcbm_lib.pretrained.backbones import FeatureDataset
from ulcbm_lib.run.pages import jpeg, write_page

EXPLAINED, MISTAKES = 9, 4  # test photos
SAMPLED, FOR, AGAINST = 24, 6, 4  # for each class: training photos, and named concepts
LEAST_WEIGHT = 0.2  # of a concept that is worth showing
CROPS, ALL_CROPS = 5, 1500  # a concept, and in the whole report


def write(
    results: Results,
    annotations: Annotations,
    sheet: Sheet | None,
    struck: Lists,
    photos: FeatureDataset,
    out: Path,
) -> None:
    """`struck` has each class's phrases that an earlier run used, and this one does not."""
    asked = defaultdict(list)
    for picture, concept in sheet.rows if sheet else []:
        asked[picture].append(concept)
    names = results.dataset.class_names
    write_page(
        "own.html.jinja",
        out,
        title=Path(annotations.settings.images or "").name,
        results=results,
        settings=annotations.settings,
        encoder=photos.backbones.dino.title,
        unfamiliar=UNFAMILIAR,
        explained=_explained(results, photos),
        classes={name: _class(results, photos, label) for label, name in enumerate(names)},
        outcomes={
            name: rows.to_dict("records") for name, rows in results.outcomes.groupby("class")
        },
        annotations=annotations,
        answers=_answers(results, annotations),
        unbounded=for_classes(annotations.unbounded),
        struck=for_classes((name, phrase) for name in struck for phrase in struck[name]),
        sheet=sheet,
        asked=[(p.name, jpeg(scaled(p.open(), 320)), concepts) for p, concepts in asked.items()],
    )


def _explained(results: Results, photos: FeatureDataset) -> list[dict[str, Any]]:
    """The most confident mistakes, and then right answers from each class in turn."""
    tested, model, cards = results.tested, results.classifier.model, []
    assert isinstance(model, LocatedModel)
    wrong = tested["class"] != tested["predicted"]
    turns = tested[~wrong].groupby("class").cumcount().sort_values(kind="stable")
    for index in [*tested[wrong].nlargest(MISTAKES, "probability").index, *turns.index][:EXPLAINED]:
        picture = results.dataset.test.pictures[index]
        photo = scaled(picture.open(), 400)
        embedded = Embedded(
            photo, photo.size, model.read(next(photos.backbones.patches([picture])))[0]
        )
        found = results.classifier.explain(embedded)
        others = [concept for concept, _ in found.drawn()[len(found.reasons) :]]
        drawn = with_boxes(photo, [embedded.shares(boxes) for _, boxes in found.drawn()], 400)
        about = {"name": picture.name, "truth": tested["class"][index], "src": jpeg(drawn)}
        cards.append(about | {"found": found, "others": others})
    return cards


def _class(results: Results, photos: FeatureDataset, label: int) -> dict[str, Any]:
    """What speaks for a class, with crops from its training photos, and what speaks against it."""
    classifier, layer = results.classifier, results.trained.model.concepts
    images = (torch.tensor(results.dataset.train.classes) == label).nonzero()[:, 0]
    images = images[photos.sample_keys[images].argsort()[:SAMPLED]]
    output = layer(torch.cat([*photos.patches(images)]))
    weights, seen = classifier.weights.iloc[label], (output.probability >= 0.5).sum(dim=0)
    classes = classifier.model.about["found"]
    found = [c for c, key in classifier.found.items() if classes[key] == weights.name]
    named = weights[: len(results.trained.named)][seen[: len(results.trained.named)].numpy() > 0]
    chosen = weights[[*found, *named[named >= LEAST_WEIGHT].nlargest(FOR).index]].sort_values(
        ascending=False
    )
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
        return about | {"crops": crops, "seen": int(seen[column]), "of": len(images)}

    against = weights[weights <= -LEAST_WEIGHT].nsmallest(AGAINST)
    return {"for": list(map(card, chosen.index)), "against": against.to_dict()}


def _answers(results: Results, annotations: Annotations) -> list[dict[str, Any]]:
    """For each class and concept that people answered on: their yes and no, and the outcome."""
    names, classes = results.dataset.class_names, results.dataset.train.classes
    counts = Counter((names[classes[i]], c, yes) for (i, c), yes in annotations.answers.items())
    return [
        row | {"yes": counts[*key, True], "no": counts[*key, False]}
        for row in map(dict[Any, Any], results.outcomes.to_dict("records"))
        if counts[*(key := (row["class"], row["concept"])), True] + counts[*key, False]
    ]
