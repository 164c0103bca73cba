"""A widget: pick a photo, see where its concepts are, correct them, and save."""

import io
from collections.abc import Sequence
from html import escape
from os import PathLike
from pathlib import Path

import ipywidgets as widgets

from ulcbm_lib.app.arguments import as_path
from ulcbm_lib.app.classifier import UNFAMILIAR, Classifier, Look, Prediction
from ulcbm_lib.app.corrections import Corrections
from ulcbm_lib.data.images import Picture
from ulcbm_lib.data.layout import files_under, printable
from ulcbm_lib.errors import InputError
from ulcbm_lib.plots.explained import with_boxes

ROWS = 12
STATES = {"Model": None, "Present": True, "Absent": False}
COLUMNS = "minmax(140px, 1fr) 120px 100px 105px 250px"


class Explorer:
    """The rows keep their order while one image is corrected, so none moves under the pointer."""

    def __init__(
        self, classifier: Classifier, images: str | PathLike[str] | Sequence[str | PathLike[str]]
    ) -> None:
        self.classifier, self.saved = (
            classifier,
            Corrections(classifier.path, classifier.class_names),
        )
        self.look: Look | None = None
        self.rows: dict[str, list[widgets.Widget]] = {}
        self.unsaved: dict[tuple[str, str], dict[str, bool | None]] = {}  # by name and digest
        self.image = widgets.Dropdown(options=_options(images), description="Image")
        self.image.layout.width = "600px"
        self.picture = widgets.Image(layout={"object_fit": "contain", "max_width": "400px"})
        self.classes, self.message = widgets.HTML(), widgets.HTML()
        self.table = widgets.GridBox(
            layout={"grid_template_columns": COLUMNS, "max_width": "850px"}
        )
        self.another = widgets.Dropdown(description="Also show")
        self.strikes = widgets.SelectMultiple(description="Strike", layout={"width": "600px"})
        self.button = widgets.Button(description="Save", button_style="primary")
        self.image.observe(lambda _: self.open(), "value")
        self.another.observe(
            lambda change: self.show([change.new]) if change.new else None, "value"
        )
        self.button.on_click(lambda _: self.save())
        top = widgets.HBox([self.picture, self.classes], layout={"align_items": "flex-start"})
        saving = [self.strikes, self.button] if self.saved.possible else []
        self.widget = widgets.VBox(
            [self.image, top, self.table, self.another, *saving, self.message]
        )
        self.list_pools()
        self.open()

    def list_pools(self) -> None:
        pools = self.saved.pools().items()
        self.strikes.options = [
            (f"{c}, from {name}", (name, c)) for name, own in pools for c in own
        ]

    def open(self) -> None:
        self.rows, self.table.children, self.another.options = {}, [], []
        try:
            self.look = self.classifier.embed(self.image.value)
            self.shown = Picture.from_pixels(self.look.photo.copy, self.image.label)
            self.states = self.saved.of(self.shown)
        except InputError as error:
            self.look, self.picture.value, self.classes.value = None, b"", escape(str(error))
            return
        self.states |= self.unsaved.get((self.shown.name, self.shown.digest), {})
        concepts = self.classifier.explain(self.look).concepts
        seen_first = [c.name for c in sorted(concepts, key=lambda c: c.probability < 0.5)]
        self.show([name for n, name in enumerate(seen_first) if n < ROWS or name in self.states])

    def show(self, names: list[str]) -> None:
        for name in names:
            state = widgets.ToggleButtons(options=STATES, style={"button_width": "76px"})
            state.label = next(k for k, v in STATES.items() if v is self.states.get(name))
            state.observe(lambda _, name=name: self.correct(name), "value")
            title = f"{len(self.rows) + 1}. {escape(name)}" + " (unverified)" * (
                name in self.classifier.unverified
            )
            self.rows[name] = [widgets.HTML(title), *(widgets.HTML() for _ in range(3)), state]
        titles = "Concept", "Probability", "Uncertainty", "Contribution", "Set by"
        header = [widgets.HTML(f"<b>{title}</b>") for title in titles]
        self.table.children = [*header, *(cell for row in self.rows.values() for cell in row)]
        self.another.options = ["", *(c for c in self.classifier.concepts if c not in self.rows)]
        self.update()

    def correct(self, name: str) -> None:
        own = self.unsaved.setdefault((self.shown.name, self.shown.digest), {})
        own[name] = self.rows[name][-1].value
        self.message.value = "Not saved yet." * self.saved.possible
        self.update()

    def update(self) -> None:
        assert self.look
        states = {
            name: row[-1].value for name, row in self.rows.items() if row[-1].value is not None
        }
        prediction, boxes = self.classifier.explain(self.look, states), dict.fromkeys(self.rows)
        for concept in prediction.concepts:
            if concept.name in self.rows:
                _, probability, uncertainty, contribution, _ = self.rows[concept.name]
                probability.value = _bar(concept.probability)
                uncertainty.value = f"{concept.uncertainty:.2g}"
                contribution.value = f"{concept.contribution:+.2g}"
                boxes[concept.name] = self.look.shares(
                    concept.box if concept.probability >= 0.5 else None
                )
        content = io.BytesIO()
        with_boxes(self.look.photo, list(boxes.values()), 400).save(content, "PNG")
        self.picture.value, self.classes.value = content.getvalue(), _classes(prediction)

    def save(self) -> None:
        said, idle = [], 0
        try:
            for key in list(self.unsaved):
                picture = Picture(*key, self.shown.open)
                said = [f"Saved the labels in {self.saved.label(picture, self.unsaved[key])}."]
                idle += picture.mark not in self.classifier.trained_on
                del self.unsaved[key]
            if self.strikes.value:
                said += [f"Saved the concepts in {self.saved.strike(set(self.strikes.value))}."]
                self.list_pools()
            said += ["Run again to use them." if said else "There is nothing to save."]
        except InputError as error:
            said += [str(error)]
        if idle and self.classifier.trained_on:
            said += [f"Only training photos teach, and {idle} of these did not train this model."]
        self.message.value = escape(" ".join(said))


def _classes(prediction: Prediction) -> str:
    warning = f"<b style='color: #B34700'>{UNFAMILIAR}</b><br>" if prediction.unfamiliar else ""
    likeliest = list(prediction.probabilities.items())[:5]
    return (
        f"<div style='padding-left: 1em'>{warning}<b>{escape(prediction.class_name)}</b><br>"
        + "".join(f"{_bar(share)} {escape(name)}<br>" for name, share in likeliest)
        + f"Class set: {escape(', '.join(prediction.class_set))}<br>"
        f"Uncertainty: {prediction.uncertainty:.2g}</div>"
    )


def _bar(share: float) -> str:
    return f"<progress value='{share:.3f}' style='width: 70px'></progress> {share:.2f}"


def _options(images: str | PathLike[str] | Sequence[str | PathLike[str]]) -> list[tuple[str, Path]]:
    options = []
    for source in [images] if isinstance(images, str | PathLike) else images:
        root = as_path(source, "images")
        if not root.exists():
            raise InputError(f"There is no file or folder {root}. Mend the path.")
        paths, base = (files_under(root), root) if root.is_dir() else ([root], root.parent)
        options += [(printable(path.relative_to(base).as_posix()), path) for path in paths]
    if not options:
        raise InputError("There is no image to explore. Give a folder of images, or some files.")
    return options
