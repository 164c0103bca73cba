"""A widget: pick an image, correct a concept, and watch the class change."""

import io
from collections.abc import Sequence
from html import escape
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import ipywidgets as widgets
from torch import Tensor

from ulcbm_lib.data.layout import files_under, printable
from ulcbm_lib.data.photos import read_photo
from ulcbm_lib.errors import InputError

if TYPE_CHECKING:
    from ulcbm_lib.app.classifier import Classifier, Prediction

ROWS = 12
STATES = {"Model": None, "Present": True, "Absent": False}
COLUMNS = "minmax(140px, 1fr) 120px 100px 105px 250px"


class Explorer:
    """The rows keep their order while one image is corrected, so none moves under the pointer."""

    def __init__(
        self, classifier: "Classifier", images: str | PathLike[str] | Sequence[str | PathLike[str]]
    ) -> None:
        self.classifier = classifier
        self.embedding: Tensor | None = None
        self.rows: dict[str, list[widgets.Widget]] = {}
        self.image = widgets.Dropdown(options=_options(images), description="Image")
        self.image.layout.width = "600px"
        self.picture = widgets.Image(layout={"object_fit": "contain", "max_width": "300px"})
        self.classes = widgets.HTML()
        self.table = widgets.GridBox(
            layout={"grid_template_columns": COLUMNS, "max_width": "850px"}
        )
        self.another = widgets.Dropdown(description="Also show")
        self.image.observe(lambda _: self.open(), "value")
        self.another.observe(
            lambda change: self.show([change.new]) if change.new else None, "value"
        )
        top = widgets.HBox([self.picture, self.classes], layout={"align_items": "flex-start"})
        self.widget = widgets.VBox([self.image, top, self.table, self.another])
        self.open()

    def open(self) -> None:
        self.rows, self.table.children, self.another.options = {}, [], []
        try:
            photo = read_photo(self.image.value)
        except InputError as error:
            self.embedding, self.picture.value, self.classes.value = None, b"", escape(str(error))
            return
        self.embedding, content = self.classifier.embed(photo), io.BytesIO()
        photo.thumbnail((300, 240))
        photo.save(content, "PNG")
        self.picture.value = content.getvalue()
        self.show([concept.name for concept in self.predict().concepts[:ROWS]])

    def show(self, names: list[str]) -> None:
        for name in names:
            state = widgets.ToggleButtons(options=STATES, style={"button_width": "76px"})
            state.observe(lambda _: self.update(), "value")
            self.rows[name] = [
                widgets.HTML(escape(name)),
                *(widgets.HTML() for _ in range(3)),
                state,
            ]
        titles = "Concept", "Probability", "Uncertainty", "Contribution", "Set by"
        header = [widgets.HTML(f"<b>{title}</b>") for title in titles]
        self.table.children = [*header, *(cell for row in self.rows.values() for cell in row)]
        self.another.options = ["", *(c for c in self.classifier.concepts if c not in self.rows)]
        self.update()

    def predict(self) -> "Prediction":
        assert self.embedding is not None
        states = {name: row[-1].value for name, row in self.rows.items()}
        corrected = {name: state for name, state in states.items() if state is not None}
        return self.classifier.explain(self.embedding, corrected)

    def update(self) -> None:
        prediction = self.predict()
        for concept in prediction.concepts:
            if concept.name in self.rows:
                _, probability, uncertainty, contribution, _ = self.rows[concept.name]
                probability.value = _bar(concept.probability)
                uncertainty.value = f"{concept.uncertainty:.2g}"
                contribution.value = f"{concept.contribution:+.2g}"
        likeliest = list(prediction.probabilities.items())[:5]
        self.classes.value = (
            f"<div style='padding-left: 1em'><b>{escape(prediction.class_name)}</b><br>"
            + "".join(f"{_bar(share)} {escape(name)}<br>" for name, share in likeliest)
            + f"Class set: {escape(', '.join(prediction.class_set))}<br>"
            f"Uncertainty: {prediction.uncertainty:.2g}</div>"
        )


def _bar(share: float) -> str:
    return f"<progress value='{share:.3f}' style='width: 70px'></progress> {share:.2f}"


def _options(images: str | PathLike[str] | Sequence[str | PathLike[str]]) -> list[tuple[str, Path]]:
    options = []
    for source in [images] if isinstance(images, str | PathLike) else images:
        root = Path(source).expanduser()
        if not root.exists():
            raise InputError(f"There is no file or folder {root}. Mend the path.")
        paths, base = (files_under(root), root) if root.is_dir() else ([root], root.parent)
        options += [(printable(path.relative_to(base).as_posix()), path) for path in paths]
    if not options:
        raise InputError("There is no image to explore. Give a folder of images, or some files.")
    return options
