"""What a model says of one image."""

from dataclasses import dataclass

from ulcbm_lib.method.located.classes import missing_among, reasons_among

DRAWN = 3
UNFAMILIAR = "Unfamiliar: like none of the classes"


@dataclass(frozen=True)
class Concept:
    """One concept in one image. Boxes are left, top, right and bottom, in the photo's pixels."""

    name: str
    probability: float
    uncertainty: float  # 0 if the caller set it
    contribution: float  # to the log-odds of the predicted class over its nearest rival
    box: list[int] | None  # the first of `boxes`
    named: bool  # False for a found concept that nobody has named
    boxes: list[list[int]]
    support: float  # for the predicted class, over the mean of all classes
    shown_as: str  # its name, or what a found concept is like

    @property
    def seen(self) -> bool:
        return self.probability >= 0.5

    @property
    def statement(self) -> str:
        return self.shown_as if self.seen else f"no {self.shown_as} seen"


@dataclass(frozen=True)
class Prediction:
    """A class, and the concepts behind it."""

    class_name: str
    probability: float
    class_set: list[str]  # the likeliest first
    uncertainty: float
    concepts: list[Concept]  # the largest contribution first, of either sign
    probabilities: dict[str, float]  # of every class, the likeliest first
    unfamiliar: bool | None  # None if the model has no such test
    rival: str | None  # None if the model's contributions are not against one class

    @property
    def reasons(self) -> list[Concept]:
        """The concepts that are seen and speak most for the class, the named ones first."""
        support = [concept.support for concept in self.concepts]
        seen = [concept.seen for concept in self.concepts]
        named = [concept.named for concept in self.concepts]
        return [self.concepts[number] for number in reasons_among(support, seen, named)]

    @property
    def missing(self) -> list[Concept]:
        """The named concepts that are surely absent, and so speak most against the rival."""
        if not self.rival:
            return []
        contribution = [concept.contribution for concept in self.concepts]
        probability = [concept.probability for concept in self.concepts]
        named = [concept.named for concept in self.concepts]
        return [self.concepts[number] for number in missing_among(contribution, probability, named)]

    @property
    def also_seen(self) -> list[Concept]:
        """The other concepts that are seen. Those that speak against the class come first."""
        reasons = self.reasons
        others = [concept for concept in self.concepts if concept.seen and concept not in reasons]
        return sorted(others, key=lambda concept: concept.contribution >= 0)

    @property
    def correct_first(self) -> str | None:
        """The most uncertain concept, or None once the caller has set them all."""
        unsure = max(self.concepts, key=lambda concept: concept.uncertainty, default=None)
        return unsure.name if unsure and unsure.uncertainty > 0 else None

    def drawn(self) -> list[tuple[Concept, list[list[int]]]]:
        """The reasons and a few other concepts, each with the boxes that a picture shows."""
        reasons = [(c, c.boxes[:DRAWN]) for c in self.reasons]
        return reasons + [(c, c.boxes[:1]) for c in self.also_seen[:DRAWN]]

    @property
    def named_share(self) -> float:
        """Of all that speaks for the class, the share that comes from named concepts."""
        terms = [(c.contribution, c.named) for c in self.concepts if c.contribution > 0]
        return sum(term for term, named in terms if named) / (sum(t for t, _ in terms) or 1)
