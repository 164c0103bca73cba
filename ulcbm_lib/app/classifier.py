"""A finished run's model, for new images. It needs the encoder and one stored file."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from os import PathLike
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from PIL import Image
from tqdm import tqdm

from ulcbm_lib.app.models import LocatedModel, open_model
from ulcbm_lib.app.prediction import Concept, Prediction
from ulcbm_lib.data.matching import nearest
from ulcbm_lib.data.names import concept_text
from ulcbm_lib.data.own.paths import as_path, find_model
from ulcbm_lib.data.own.sources import Embedded, Images, ImageSource, listed, opened
from ulcbm_lib.errors import InputError
from ulcbm_lib.method.located.cells import GRID
from ulcbm_lib.pretrained.passes import decoded, in_threads
from ulcbm_lib.store.files import read_tensors, reading
from ulcbm_lib.store.model import Explanation, StoredModel
from ulcbm_lib.store.paths import CROPS

if TYPE_CHECKING:
    from pandas import DataFrame


class Predictor:
    """All that a model can do without its run's folder."""

    def __init__(self, model: StoredModel) -> None:
        self.model = model
        about = model.about
        self.class_names: list[str] = about["class_names"]
        self.concepts: list[str] = about["concepts"]
        ids = list(about.get("found", ()))
        self.found = dict(zip(self.concepts[::-1], ids[::-1], strict=False))  # each one's id
        self.likeness: dict[str, str] = about.get("likeness", {})  # by id, in words
        self.unverified: list[str] = about.get("unverified", [])  # which only format 3 has
        self.trained_on = set(about.get("trained_on", ()))  # values of `Picture.mark`
        self.hashes: list[str] = about.get("hashes", [])  # and of `Thumbnail.hash`
        self.tested_hashes: list[str] = about.get("tested_hashes", [])  # which calibrated its sets

    def predict(self, image: ImageSource, concepts: Mapping[str, bool] | None = None) -> Prediction:
        """Classify and explain one image. `concepts` sets some to present (True) or absent."""
        self._known(concepts or {})
        return self.explain(self.embed(image), concepts)

    def embed(self, image: ImageSource) -> Embedded:
        """The slow half of `predict`."""
        if isinstance(embedded := opened(image), InputError):
            raise embedded
        return embedded._replace(encoded=self.model.encode([embedded.photo])[0])

    def embed_all(self, images: Sequence[ImageSource]) -> Iterator[Embedded | InputError]:
        """`embed` in batches. An image that cannot be read gives its error, and the rest go on."""
        items: list[Any] = [
            (SimpleNamespace(open=partial(opened, image)), None) for image in images
        ]
        encoder = self.model.encoder
        batches: Iterator[list[Any]] = (batch for batch, _ in decoded(items, encoder.batch))

        def encode(batch: list[Any]) -> list[Any]:
            photos = [one.photo for one in batch if isinstance(one, Embedded)]
            return self.model.encode(photos) if photos else []

        with tqdm(total=len(items), desc="Predicting", delay=10, leave=False, disable=None) as bar:
            for batch, rows in in_threads(encode, batches, encoder.device):
                encoded = iter(rows)
                bar.clear()
                for one in batch:
                    yield one._replace(encoded=next(encoded)) if isinstance(one, Embedded) else one
                bar.update(len(batch))

    def explain(self, embedded: Embedded, concepts: Mapping[str, bool] | None = None) -> Prediction:
        """The quick half of `predict`, for trying many corrections on one image."""
        explanation = self.model.explain(embedded.encoded, self._known(concepts or {}))
        ranked = explanation.classes.argsort(descending=True, stable=True).tolist()
        support = explanation.concepts[:, 2] if explanation.support is None else explanation.support
        boxes = self.model.boxes(embedded.encoded)
        found = []
        for column, (name, (probability, uncertainty, contribution)) in enumerate(
            zip(self.concepts, explanation.concepts.tolist(), strict=True)
        ):
            places = list(map(embedded.pixels, boxes[column]))
            named = self.found.get(name) != name
            by_name = named or column in explanation.elsewhere
            concept = Concept(
                name,
                probability,
                uncertainty,
                contribution,
                box=places[0] if places else None,
                named=named,
                boxes=places,
                support=float(support[column]) or 0.0,  # which has no sign
                shown_as=name if by_name else self.likeness.get(name, name),
            )
            found.append(concept)
        return Prediction(
            self.class_names[ranked[0]],
            float(explanation.classes[ranked[0]]),
            [self.class_names[index] for index in ranked if explanation.in_set[index]],
            explanation.uncertainty,
            sorted(found, key=lambda concept: -abs(concept.contribution)),
            {self.class_names[index]: float(explanation.classes[index]) for index in ranked},
            explanation.unfamiliar,
            self.class_names[ranked[1]] if isinstance(self.model, LocatedModel) else None,
        )

    def against(self, prediction: Prediction, rival: str) -> Prediction:
        """The same prediction, with the contributions to its class over another `rival`."""
        weights = self.weights
        leads: Any = weights.loc[prediction.class_name] - weights.loc[rival]
        evidence = self.located("against").model.classes.evidence
        concepts = [
            replace(c, contribution=leads[c.name] * float(evidence(torch.tensor(c.probability))))
            for c in prediction.concepts
        ]
        concepts.sort(key=lambda concept: -abs(concept.contribution))
        return replace(prediction, concepts=concepts, rival=rival)

    def predict_proba(self, images: Images) -> "DataFrame":
        """Each class's probability, with a row for each image of a folder or a list."""
        return self._table(images, self.class_names, lambda one: one.classes)

    def transform(self, images: Images) -> "DataFrame":
        """Each concept's probability, with a row for each image of a folder or a list."""
        return self._table(images, self.concepts, lambda one: one.concepts[:, 0])

    @property
    def weights(self) -> "DataFrame":
        """The class layer: what a concept adds to a class's logit, from a sure no to a sure yes."""
        import pandas as pd

        weight = self.located("weights").model.classes.weight
        return pd.DataFrame(weight.numpy().copy(), self.class_names, self.concepts)

    def heatmap(self, image: ImageSource, concept: str) -> np.ndarray:
        """A concept's map, or its part's, as probabilities in the upright photo's shape."""
        self.located("heatmap")
        column = self._column(concept)
        embedded = self.embed(image)
        cells = embedded.encoded.output.logits[column].sigmoid().view(GRID, GRID).numpy()
        return np.array(Image.fromarray(cells).resize(embedded.size, Image.Resampling.BILINEAR))

    def _table(
        self, images: Images, columns: list[str], row: Callable[[Explanation], torch.Tensor]
    ) -> "DataFrame":
        import pandas as pd  # which `predict` does without

        names, sources = listed(images)
        rows = []
        unknown = self._known({})
        for embedded in self.embed_all(sources):
            if isinstance(embedded, InputError):
                raise embedded
            rows.append(row(self.model.explain(embedded.encoded, unknown)).tolist())
        return pd.DataFrame(rows, pd.Index(names, name="image"), columns)

    def located(self, what: str) -> LocatedModel:
        """The model, if it is of the kind that `what` needs."""
        if not isinstance(self.model, LocatedModel):
            raise InputError(
                f"{what} needs a model of located from release 0.2.0 or later, and this one is of "
                "another kind. Repeat that run, with --images and without papers."
            )
        return self.model

    def _column(self, phrase: str) -> int:
        name = phrase if phrase in self.concepts else concept_text(phrase)
        if name not in self.concepts:
            raise InputError(
                f"The model has no concept {phrase!r}. "
                f"Did you mean {nearest(name, self.concepts)!r}?"
            )
        return self.concepts.index(name)

    def _known(self, concepts: Mapping[str, bool]) -> torch.Tensor:
        known = torch.full((len(self.concepts),), -1)
        for phrase, present in concepts.items():
            if present not in (True, False):
                raise InputError(f"{phrase!r} is set to {present!r}. Give True or False.")
            known[self._column(phrase)] = int(present)
        return known


class Classifier(Predictor):
    """A stored model. `run` is a run's folder, or in a run of several data sets that of one."""

    def __init__(self, run: str | PathLike[str]) -> None:
        self.path = find_model(as_path(run, "run"))
        with reading(self.path):
            super().__init__(open_model(self.path))

    @cached_property
    def crops(self) -> dict[str, Image.Image]:
        """A crop of a training photo for each found concept, if its run's folder has them."""
        path = self.path.with_name(CROPS)
        stored = read_tensors(path) if self.found and path.exists() else {}
        found = {name: stored[key] for name, key in self.found.items() if key in stored}
        return {name: Image.fromarray(pixels.numpy()) for name, pixels in found.items()}

    def explore(self, images: str | PathLike[str] | Sequence[str | PathLike[str]]) -> Any:
        """A widget for JupyterLab, on a folder of images or a list of files."""
        from ulcbm_lib.app.explorer import Explorer

        return Explorer(self, images).widget
