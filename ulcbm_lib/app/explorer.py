"""A widget: step through the photos, see where their concepts are, and correct them."""

from collections.abc import Callable, Sequence
from functools import partial
from html import escape
from os import PathLike
from pathlib import Path
from typing import Any

import ipywidgets as widgets

from ulcbm_lib.app.canvas import SIDE, Canvas
from ulcbm_lib.app.corrections import Corrections
from ulcbm_lib.app.inputs.layout import images_under, printable
from ulcbm_lib.app.inputs.paths import as_path
from ulcbm_lib.app.prediction import DRAWN, UNFAMILIAR, Concept, Prediction
from ulcbm_lib.data.images import Picture
from ulcbm_lib.errors import InputError
from ulcbm_lib.files import read_table
from ulcbm_lib.method.located.config import Config
from ulcbm_lib.places import PREDICTIONS, TRAINING
from ulcbm_lib.plots.explained import with_boxes

Paths = str | PathLike[str] | Sequence[str | PathLike[str]]
ROWS = 10
STATES = {"Model": None, "Present": True, "Absent": False}
WRAP = {"flex_flow": "row wrap", "align_items": "center"}


class Explorer:
    """The rows keep their order while one image is corrected, so none moves under the pointer."""

    def __init__(self, classifier: Any, images: Paths) -> None:
        found = classifier.model.about.get("found", {})
        self.classifier = classifier
        self.saved = Corrections(classifier.path, classifier.class_names, found)
        self.embedded: Any = None
        self.rows: dict[str, widgets.HBox] = {}
        self.states: dict[str, bool | None] = {}
        self.image = widgets.Dropdown(options=_options(images, classifier.path.parent))
        self.image.layout = {"flex": "1 1 200px"}
        self.image.observe(lambda _: self.open(), "value")
        self.canvas, self.table = Canvas(), widgets.VBox()
        self.side, self.classes, self.message = widgets.HTML(), widgets.HTML(), widgets.HTML()
        self.another = widgets.Dropdown(description="Also show")
        self.phrase = widgets.Dropdown(description="Phrase")
        self.another.observe(
            lambda change: self.show([change.new]) if change.new else None, "value"
        )
        self.undo = _button("Undo", lambda: self.change(self.saved.undo, "Undone.", reopen=True))
        steps = [
            _button("Previous", partial(self.step, -1)),
            _button("Next", partial(self.step, 1)),
        ]
        self.strike = _button("Strike", self.strike_phrase)
        lists = [widgets.HBox([self.phrase, self.strike], layout=WRAP)] * self.saved.possible
        self.widget = widgets.VBox(
            [
                widgets.HBox([*steps, self.image, self.undo], layout=WRAP),
                self.side,
                widgets.HBox(
                    [self.canvas.widget, self.classes], layout=WRAP | {"align_items": "flex-start"}
                ),
                self.message,
                self.table,
                self.another,
                *lists,
            ]
        )
        self.open()

    def step(self, by: int) -> None:
        self.image.index = (self.image.index + by) % len(self.image.options)

    def open(self) -> None:
        self.rows, self.table.children, self.another.options, self.message.value = {}, [], [], ""
        self.canvas.ask(None)
        try:
            self.embedded = self.classifier.embed(self.image.value)
            self.shown = Picture.from_pixels(
                self.embedded.photo.copy, self.image.label.removesuffix(" (test)")
            )
            self.states = {
                c: said for row in self.saved.of(self.shown) for c, said in row.answers.items()
            }
        except InputError as error:
            self.embedded, self.side.value, self.classes.value = None, "", escape(str(error))
            self.canvas.show(None)
            return
        idle = self.classifier.trained_on and self.shown.mark not in self.classifier.trained_on
        self.side.value = _warning(
            "This is no training photo, so answers on it teach nothing."
        ) * bool(idle)
        said = self.classifier.explain(self.embedded)
        first = dict.fromkeys(c.name for c in [*said.reasons, *said.also_seen, *said.concepts])
        self.show([*dict.fromkeys([*list(first)[:ROWS], *self.states])])

    def show(self, names: list[str]) -> None:
        for name in names:
            state = widgets.ToggleButtons(options=STATES, style={"button_width": "72px"})
            state.label = next(k for k, v in STATES.items() if v is self.states.get(name))
            state.observe(lambda change, name=name: self.answer(name, change.new), "value")
            cells = [widgets.HTML(layout={"flex": "1 1 240px"}), state, *self._tools(name)]
            self.rows[name] = widgets.HBox(cells, layout=WRAP | {"border_top": "1px solid #ddd"})
        self.table.children = list(self.rows.values())
        listed = sorted({phrase for pool in self.saved.pools().values() for phrase in pool})
        others = dict.fromkeys([*self.classifier.concepts, *listed])
        self.another.options = ["", *(name for name in others if name not in self.rows)]
        self.update()

    def _tools(self, name: str) -> list[Any]:
        """A found concept can be named or struck. For any other, one can point at its place."""
        if not self.saved.possible:
            return []
        if not (key := self.classifier.found.get(name)):
            return [_button("Point", partial(self.point, name))]
        text = widgets.Text(
            self.saved.names().get(key, ""), placeholder="Name it", continuous_update=False
        )
        text.layout.width = "150px"
        text.observe(
            lambda change: self.change(partial(self.saved.decide, key, change.new)), "value"
        )
        return [text, _button("Strike", partial(setattr, text, "value", "strike"))]

    def answer(self, name: str, present: bool | None) -> None:
        if self.states.get(name) is not present:
            self.states[name] = present
            if self.saved.possible and name not in self.classifier.found:
                self.change(partial(self.saved.label, self.shown, name, present))
            self.update()

    def point(self, name: str) -> None:
        def save(box: list[float]) -> None:
            self.states[name] = self.rows[name].children[1].value = True
            self.change(
                partial(self.saved.label, self.shown, name, True, self.embedded.pixels(box))
            )

        self.message.value = f"Click two opposite corners of <b>{escape(name)}</b> in the photo."
        self.canvas.ask(save)

    def strike_phrase(self) -> None:
        if self.phrase.value:
            self.change(partial(self.saved.strike, *self.phrase.value))

    def change(self, write: Callable[[], None], done: str = "", reopen: bool = False) -> None:
        try:
            write()
            said = done or "Saved. Run again to use it."
        except InputError as error:
            said = _warning(str(error))
        (self.open if reopen or not self.embedded else self.update)()
        self.message.value = said

    def update(self) -> None:
        known = self.classifier.concepts
        states = {
            name: yes for name, yes in self.states.items() if yes is not None and name in known
        }
        prediction = self.classifier.explain(self.embedded, states)
        concepts = {concept.name: concept for concept in prediction.concepts}
        drawn, places = self.saved.of(self.shown), []
        for number, (name, row) in enumerate(self.rows.items(), start=1):
            row.children[0].value = f"{number}. {escape(name)}<br>{_numbers(concepts.get(name))}"
            pointed = [one.box for one in drawn if one.box and name in one.answers]
            boxes = concepts[name].boxes[: DRAWN * concepts[name].seen] if name in concepts else []
            places.append(self.embedded.shares(pointed or boxes))
        self.canvas.show(with_boxes(self.embedded.photo, places, SIDE))
        self.classes.value, self.undo.disabled = _classes(prediction), not self.saved.history
        pools = self.saved.pools().items()
        self.phrase.options = [
            (f"{c}, from {name}", (name, c)) for name, pool in pools for c in pool
        ]


def _button(title: str, action: Callable[[], object]) -> Any:
    button = widgets.Button(description=title, layout={"width": "auto"})
    button.on_click(lambda _: action())
    return button


def _warning(text: str) -> str:
    return f"<b style='color: #B34700'>{escape(text)}</b>"


def _numbers(concept: Concept | None) -> str:
    if concept is None:
        return f"Not in the model. It is learnt once it is present in {Config.enough} photos."
    term = round(concept.contribution, 2) + 0  # which has no sign at zero
    return f"{_bar(concept.probability)} likely; contribution {term:+.2f}"


def _classes(prediction: Prediction) -> str:
    likeliest = list(prediction.probabilities.items())[:5]
    warning = f"{_warning(UNFAMILIAR)}<br>" if prediction.unfamiliar else ""
    return (
        f"<div style='padding: 0 1em'>{warning}<b>{escape(prediction.class_name)}</b><br>"
        + "".join(f"{_bar(share)} {escape(name)}<br>" for name, share in likeliest)
        + f"Class set: {escape(', '.join(prediction.class_set))}<br>"
        f"Evidence from named concepts: {prediction.named_share:.0%}</div>"
    )


def _bar(share: float) -> str:
    return f"<progress value='{share:.3f}' style='width: 60px'></progress> {share:.0%}"


def _options(images: Paths, run: Path) -> list[tuple[str, Path]]:
    """The training photos of whose concepts the model is least sure come first, and tests last."""
    options = []
    for source in [images] if isinstance(images, str | PathLike) else images:
        root = as_path(source, "images")
        if not root.exists():
            raise InputError(f"There is no file or folder {root}. Mend the path.")
        paths, base = (images_under(root), root) if root.is_dir() else ([root], root.parent)
        options += [(printable(path.relative_to(base).as_posix()), path) for path in paths]
    if not options:
        raise InputError("There is no image to explore. Give a folder of images, or some files.")
    training, tested = (
        {name: n for n, name in enumerate(read_table(file, ["image"])["image"])}
        if file.exists()
        else {}
        for file in (run / TRAINING, run / PREDICTIONS)
    )

    def place(option: tuple[str, Path]) -> tuple[bool, int]:
        steps = printable(option[1].absolute().as_posix()).split("/")
        endings = ["/".join(steps[start:]) for start in range(len(steps))]
        ranks = (training[name] for name in endings if name in training)
        return any(name in tested for name in endings), next(ranks, len(training))

    return [
        (name + " (test)" * place((name, path))[0], path)
        for name, path in sorted(options, key=place)
    ]
