"""A widget: step through the photos, see where their concepts are, and correct them."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from html import escape
from pathlib import Path
from typing import Any, NamedTuple

import ipywidgets as widgets

from ulcbm_lib.app.canvas import SIDE, Canvas
from ulcbm_lib.app.corrections import Change, Corrections
from ulcbm_lib.app.outcomes import TEACH
from ulcbm_lib.app.photo_order import TEST, Paths, photos_in
from ulcbm_lib.app.prediction import DRAWN, UNFAMILIAR, Concept, Prediction
from ulcbm_lib.data.images import Picture
from ulcbm_lib.data.own.concept_file import STRIKE
from ulcbm_lib.errors import InputError
from ulcbm_lib.plots.explained import with_boxes

ROWS = 10
STATES = {"Model": None, "Present": True, "Absent": False}
WRAP = {"flex_flow": "row wrap", "align_items": "center"}
TABLE_HEIGHT = "330px"  # with which all of the widget fits in JupyterLab on a screen of 800
SAVED = "Saved. Run again to use it."
IDLE = "Saved, but it teaches nothing, since this is no training photo."
TRIED = "It is only tried out here, and not saved."


class Step(NamedTuple):
    """What Undo takes back."""

    words: str
    photo: Path
    change: Change | None  # of a file
    trials: dict[tuple[Path, str], bool | None]  # as they were before it


class Explorer:
    """The rows keep their order while one image is corrected, so none moves under the pointer."""

    def __init__(self, classifier: Any, images: Paths) -> None:
        self.classifier = classifier
        self.saved = Corrections(classifier.path, classifier.class_names, classifier.model.about)
        self.history: list[Step] = []
        self.trials: dict[tuple[Path, str], bool | None] = {}  # answers that no file can hold
        self.embedded: Any = None
        self.rows: dict[str, widgets.HBox] = {}
        self.states: dict[str, bool | None] = {}

        self.image = widgets.Dropdown(options=photos_in(images, classifier.path.parent))
        self.image.layout = {"flex": "1 1 200px"}
        self.image.observe(lambda _: self.open(), "value")
        self.canvas = Canvas()
        self.table = widgets.VBox(layout={"max_height": TABLE_HEIGHT, "overflow": "hidden auto"})
        self.classes = widgets.HTML()
        self.message = widgets.HTML(layout={"min_height": "28px"})
        self.another = widgets.Dropdown(description="Also show")
        self.another.observe(
            lambda change: self.show([change.new]) if change.new else None, "value"
        )
        self.phrase = widgets.Dropdown(description="Phrase")
        self.struck = widgets.Dropdown(description="Struck")
        self.undo = _button("Undo", self.take_back)
        self.cancel = _button("Cancel", self.stop_pointing)
        self.strike = _button("Strike", self.strike_phrase)
        self.restore = _button("Bring back", self.bring_back)
        self.widget = self._laid_out()
        self.open()

    def _laid_out(self) -> Any:
        steps = [
            _button("Previous", partial(self.step, -1)),
            _button("Next", partial(self.step, 1)),
        ]
        right = [self.table, self.another]
        if self.saved.possible:
            right.append(widgets.HBox([self.phrase, self.strike], layout=WRAP))
            right.append(widgets.HBox([self.struck, self.restore], layout=WRAP))
        columns = [
            widgets.VBox([self.canvas.widget, self.classes], layout={"max_width": "100%"}),
            widgets.VBox(right, layout={"flex": "1 1 420px"}),
        ]
        return widgets.VBox(
            [
                widgets.HBox([*steps, self.image, self.undo], layout=WRAP),
                widgets.HBox([self.message, self.cancel], layout=WRAP),
                widgets.HBox(columns, layout=WRAP | {"align_items": "flex-start"}),
            ]
        )

    def step(self, by: int) -> None:
        self.image.index = (self.image.index + by) % len(self.image.options)

    def open(self) -> None:
        self.rows = {}
        self.table.children = []
        self.another.options = []
        self.stop_pointing()
        try:
            self.embedded = self.classifier.embed(self.image.value)
            name = self.image.label.removesuffix(TEST)
            self.shown = Picture.from_pixels(self.embedded.photo.copy, name)
            self.states = {
                c: yes for row in self.saved.of(self.shown) for c, yes in row.answers.items()
            }
        except InputError as error:
            self.embedded = None
            self.classes.value = escape(str(error))
            self.canvas.show(None)
            return
        self.states |= {
            c: yes for (photo, c), yes in self.trials.items() if photo == self.image.value
        }
        if not self.teaches:
            self.message.value = _warning(
                "This is no training photo, so answers on it teach nothing."
            )
        said = self.classifier.explain(self.embedded)
        first = dict.fromkeys(c.name for c in [*said.reasons, *said.also_seen, *said.concepts])
        self.show([*dict.fromkeys([*list(first)[:ROWS], *self.states])])

    @property
    def teaches(self) -> bool:
        return not self.classifier.trained_on or self.shown.mark in self.classifier.trained_on

    def show(self, names: list[str]) -> None:
        for name in names:
            state = widgets.ToggleButtons(options=list(STATES), style={"button_width": "auto"})
            state.value = next(k for k, v in STATES.items() if v is self.states.get(name))
            state.observe(lambda change, name=name: self.answer(name, STATES[change.new]), "value")
            cells = [widgets.HTML(layout={"flex": "1 1 130px"}), state, *self._tools(name)]
            layout = WRAP | {"border_top": "1px solid #ddd", "flex": "none"}
            self.rows[name] = widgets.HBox(cells, layout=layout)
        self.table.children = list(self.rows.values())
        self.update()

    def _tools(self, name: str) -> list[Any]:
        """A found concept can be named or struck. For any other, one can point at its place."""
        if not self.saved.possible:
            return []
        if not (key := self.classifier.found.get(name)):
            return [_button("Point", partial(self.point, name))]
        text = widgets.Text(
            placeholder="Name it", continuous_update=False, layout={"width": "90px"}
        )
        with suppress(InputError):  # which `update` shows
            text.value = self.saved.names().get(key, "")

        def decide(change: Any) -> None:
            words = f"{key} = {change.new}" if change.new else f"{key} has no name"
            self.do(words, partial(self.saved.decide, key, change.new))

        text.observe(decide, "value")
        tools = [text, _button("Strike", partial(setattr, text, "value", STRIKE[0]))]
        if phrase := self.classifier.model.about.get("phrases", {}).get(key):
            tools.append(_button(f"Call it “{phrase}”", partial(setattr, text, "value", phrase)))
        return tools

    def answer(self, name: str, present: bool | None) -> None:
        if self.states.get(name) is present:
            return
        self.states[name] = present
        state = {True: "is present", False: "is absent", None: "is left to the model"}[present]
        words = f"{name} {state} in {self.shown.name}"
        if self.saved.possible and name not in self.classifier.found:
            self.do(words, partial(self.saved.label, self.shown, name, present), self.teaches)
        else:
            self.history.append(Step(words, self.image.value, None, dict(self.trials)))
            self.trials[self.image.value, name] = present
            self.message.value = escape(f"{words}. {TRIED}")
            self.update()

    def point(self, name: str) -> None:
        def save(box: list[float]) -> None:
            self.stop_pointing()
            self.states[name] = True
            self.rows[name].children[1].value = "Present"
            label = partial(self.saved.label, self.shown, name, True, self.embedded.pixels(box))
            self.do(f"a box on {name} in {self.shown.name}", label, self.teaches)

        self.message.value = f"Click two opposite corners of <b>{escape(name)}</b> in the photo."
        self.cancel.layout.display = None
        self.canvas.ask(save)

    def stop_pointing(self) -> None:
        self.canvas.ask(None)
        self.cancel.layout.display = "none"
        self.message.value = ""

    def strike_phrase(self) -> None:
        if chosen := self.phrase.value:
            name, phrase = chosen
            self.do(f"{phrase} is struck from {name}", partial(self.saved.strike, name, phrase))

    def bring_back(self) -> None:
        if chosen := self.struck.value:
            name, concept = chosen
            self.do(f"{concept} is back for {name}", partial(self.saved.restore, name, concept))

    def do(self, words: str, write: Callable[[], Change], teaches: bool = True) -> None:
        try:
            self.history.append(Step(words, self.image.value, write(), dict(self.trials)))
        except InputError as error:
            self.open()  # so that nothing looks saved that is not
            self.message.value = _warning(str(error))
            return
        self.message.value = escape(f"{words}. {SAVED if teaches else IDLE}")
        self.update()

    def take_back(self) -> None:
        """It goes back to the photo on which the step was made."""
        if not self.history:
            return
        step = self.history.pop()
        said = escape(f"Taken back: {step.words}.")
        try:
            if step.change:
                step.change.undo()
            self.trials = step.trials
        except InputError as error:
            said = _warning(str(error))
        if self.image.value == step.photo:
            self.open()
        self.image.value = step.photo
        self.undo.disabled = not self.history
        self.message.value = said

    def update(self) -> None:
        self.undo.disabled = not self.history
        try:
            self._offer(self.saved.pools(), self.saved.struck())
        except InputError as error:
            self.message.value = _warning(str(error))
        if not self.embedded:
            return
        known = self.classifier.concepts
        states = {c: yes for c, yes in self.states.items() if yes is not None and c in known}
        prediction = self.classifier.explain(self.embedded, states)
        concepts = {concept.name: concept for concept in prediction.concepts}
        answers = self.saved.of(self.shown)
        places = []
        for number, (name, row) in enumerate(self.rows.items(), start=1):
            concept = concepts.get(name)
            row.children[0].value = _row(number, name, concept)
            pointed = [one.box.edges for one in answers if one.box and name in one.answers]
            boxes = concept.boxes[:DRAWN] if concept and concept.seen else []
            places.append(self.embedded.shares(pointed or boxes))
        self.canvas.show(with_boxes(self.embedded.photo, places, SIDE))
        self.classes.value = _classes(prediction)

    def _offer(self, pools: dict[str, list[str]], struck: dict[str, list[str]]) -> None:
        """Each list starts with an empty choice, so that a second click does nothing."""
        listed = sorted({phrase for pool in pools.values() for phrase in pool})
        others = dict.fromkeys([*self.classifier.concepts, *listed])
        self.another.options = ["", *(name for name in others if name not in self.rows)]
        for choice, lists in (self.phrase, pools), (self.struck, struck):
            pairs = [(name, concept) for name, concepts in lists.items() for concept in concepts]
            choice.options = [("", ()), *((f"{c}, from {name}", (name, c)) for name, c in pairs)]
            choice.index = 0


def _button(title: str, action: Callable[[], object]) -> Any:
    button = widgets.Button(description=title, layout={"width": "auto"})
    button.on_click(lambda _: action())
    return button


def _warning(text: str) -> str:
    return f"<b style='color: #B34700'>{escape(text)}</b>"


def _row(number: int, name: str, concept: Concept | None) -> str:
    numbers = f"Not in the model. To teach it, {TEACH}."
    if concept:
        if concept.shown_as != name:
            name = f"{concept.shown_as} ({name})"
        term = round(concept.contribution, 2) + 0  # which has no sign at zero
        numbers = f"{_bar(concept.probability)} likely, {term:+.2f}"
    return f"<div style='line-height: 1.4'>{number}. {escape(name)}<br>{numbers}</div>"


def _classes(prediction: Prediction) -> str:
    lines = [_warning(UNFAMILIAR)] if prediction.unfamiliar else []
    for rank, (name, share) in enumerate(list(prediction.probabilities.items())[:3]):
        lines.append(f"{_bar(share)} " + (escape(name) if rank else f"<b>{escape(name)}</b>"))
    lines.append(f"Class set: {escape(', '.join(prediction.class_set))}")
    lines.append(f"Evidence from named concepts: {prediction.named_share:.0%}")
    return f"<div style='line-height: 1.4; max-width: {SIDE}px'>{'<br>'.join(lines)}</div>"


def _bar(share: float) -> str:
    return f"<progress value='{share:.3f}' style='width: 40px'></progress> {share:.0%}"
