"""The report of a run on a user's images, for a reader who has not seen the run."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import torch

from ulcbm_lib.app.answers import Annotations, for_classes
from ulcbm_lib.app.classifier import UNFAMILIAR, Look
from ulcbm_lib.app.handouts import Sheet
from ulcbm_lib.app.models import LocatedModel
from ulcbm_lib.app.own_results import Results
from ulcbm_lib.method.located.phrases import read_phrase
from ulcbm_lib.method.located.verdicts import OUTCOMES
from ulcbm_lib.plots.explained import scaled, with_boxes
from ulcbm_lib.pretrained.backbones import FeatureDataset
from ulcbm_lib.run.pages import jpeg, write_page
from ulcbm_lib.run.settings import Settings

EXPLAINED, MISTAKES = 9, 4  # test photos
SAMPLED, ILLUSTRATED = 30, 400  # training photos a class, and concepts in all that get a picture
WHY = {
    "part not found": "the detector found no “{}” in this class's photos",
    "colour not seen": "the detector found “{}”, but not in that colour",
    "denied": "people answered no",
}


def write(
    results: Results,
    said: Annotations,
    sheet: Sheet | None,
    settings: Settings,
    album: FeatureDataset,
    out: Path,
) -> None:
    asked, rejected = defaultdict(list), defaultdict(list)
    for picture, concept in sheet.rows if sheet else []:
        asked[picture].append(concept)
    for name, concept, outcome in results.rejected:
        rejected[name].append((concept, WHY[outcome].format(read_phrase(concept).noun)))
    write_page(
        "own.html.jinja",
        out,
        title=Path(settings.images or "").name,
        results=results,
        settings=settings,
        unfamiliar=UNFAMILIAR,
        explained=_explained(results, album),
        concepts={
            name: _concepts(results, album, k) for k, name in enumerate(results.dataset.class_names)
        },
        rejected=rejected,
        said=said,
        unbounded=for_classes(said.unbounded),
        sheet=sheet,
        asked=[(p.name, jpeg(scaled(p.open(), 320)), concepts) for p, concepts in asked.items()],
    )


def _explained(results: Results, album: FeatureDataset) -> list[dict[str, Any]]:
    """The most confident mistakes, and then right answers from each class in turn."""
    tested, model, cards = results.tested, results.classifier.model, []
    assert isinstance(model, LocatedModel)
    wrong = tested["class"] != tested["predicted"]
    turns = tested[~wrong].groupby("class").cumcount().sort_values(kind="stable")
    for index in [*tested[wrong].nlargest(MISTAKES, "probability").index, *turns.index][:EXPLAINED]:
        picture = results.dataset.test.pictures[index]
        photo = scaled(picture.open(), 400)
        look = Look(photo, photo.size, model.read(next(album.backbones.patches([picture])))[0])
        found = results.classifier.explain(look)
        drawn = with_boxes(photo, [look.shares(concept.box) for concept in found.reasons], 400)
        cards.append(
            {
                "name": picture.name,
                "truth": tested["class"][index],
                "found": found,
                "src": jpeg(drawn),
            }
        )
    return cards


def _concepts(results: Results, album: FeatureDataset, label: int) -> list[dict[str, Any]]:
    """A class's concepts, the most often seen first, each in the photo that shows it best."""
    trained = results.trained
    cards: list[dict[str, Any]] = []
    images = (torch.tensor(results.dataset.train.classes) == label).nonzero()[:SAMPLED, 0]
    seen = trained.model.read(album.patches(images))
    counts, best = (seen.probability >= 0.5).sum(dim=0), seen.probability.argmax(dim=0)
    for column in counts.argsort(descending=True, stable=True).tolist():
        name, picture = (
            trained.concepts[column],
            results.dataset.train.pictures[int(images[best[column]])],
        )
        if (outcome := trained.outcomes[label].get(name)) in OUTCOMES[:2]:
            card = {
                "name": name,
                "outcome": outcome,
                "count": int(counts[column]),
                "of": len(images),
            }
            if counts[column] and len(cards) < ILLUSTRATED / len(trained.outcomes):
                box = seen.boxes[best[column], column].tolist()
                card |= {
                    "image": picture.name,
                    "src": jpeg(with_boxes(picture.open(), [box], 200, False)),
                }
            cards.append(card)
    return cards
