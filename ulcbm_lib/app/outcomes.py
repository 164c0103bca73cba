"""What became of a phrase, in words: which of its words were checked, and what to do next."""

import pandas as pd

from ulcbm_lib.data.images import Dataset
from ulcbm_lib.data.own.labels import Answers
from ulcbm_lib.method.located.config import Config
from ulcbm_lib.method.located.outcomes import Outcome
from ulcbm_lib.method.located.phrases import read_phrase
from ulcbm_lib.method.located.training import Trained

YES = f"say yes to it in {Config.enough} photos"
TEACH = f"{YES}, and no in {Config.enough} of the same class"
NOTES = {
    "verified": "{checked}.",
    "shortened": "{checked}. Nothing checks “{unchecked}”, so it is shown as “{concept}”. To teach "
    f"the whole phrase, {TEACH}.",
    "confirmed": "People said yes to it.",
    "denied": "People said no to it, and never yes.",
    "needs answers": f"Answers of yes alone would teach only the class. To teach it, {TEACH}.",
    "not learnt": "It could not tell people's yes from their no in photos that were held out. "
    "Answer in more photos, or draw boxes round it.",
    "not checked": "Nothing checks “{unchecked}”, and “{noun}” alone is not what it says. Give it "
    f"a colour, or {TEACH}.",
    "in every class": "The detector finds “{noun}” in the other classes too, so it tells none "
    f"apart. Give it a colour, or {YES}.",
    "part not found": "The detector found no “{noun}” in this class's photos. Try a commoner "
    f"English word for the part, or {TEACH}.",
    "colour not seen": "The detector found “{noun}”, but too few of its pixels are {colours}. Try "
    f"another colour, or {YES}.",
    "negation": "A negation is not read. List the thing for the classes that have it, and its "
    f"absence will count for the others. Or {TEACH}.",
    "reword": "It could be misread. Write one part with at most two colours, as in “black legs”, "
    f"and give each part a phrase of its own. Or {TEACH}.",
    "says nothing": f"It names no part. Give one, as in “black tail”, or {TEACH}.",
    "not read": f"It is not read as an English phrase. Write it as one, or {TEACH}.",
}


def outcome_table(trained: Trained, dataset: Dataset, answers: Answers) -> pd.DataFrame:
    """A yes confirms a concept of the model for a class, also where the detector missed it."""
    confirmed = {(dataset.train.classes[image], c) for (image, c), yes in answers.items() if yes}
    rows = []
    for label, of_class in enumerate(trained.outcomes):
        for phrase, outcome in of_class.items():
            if (label, phrase) in confirmed and phrase in trained.named:
                outcome = Outcome("confirmed", phrase)
            name = dataset.class_names[label]
            rows.append((name, phrase, outcome.kind, outcome.concept, note(phrase, outcome)))
    return pd.DataFrame(rows, columns=["class", "concept", "outcome", "shown_as", "note"])


def note(text: str, outcome: Outcome) -> str:
    phrase = read_phrase(text)
    colours = " and ".join(phrase.colours)
    checked = f"The detector found “{phrase.noun}”"
    if colours:
        checked += f", and its pixels are {colours}"
    if outcome.kind == "verified" and outcome.concept != text:
        checked += f". It reads like “{outcome.concept}”, and is merged with that"
    return NOTES[outcome.kind].format(
        checked=checked,
        unchecked=" ".join(phrase.unchecked),
        concept=outcome.concept,
        noun=phrase.noun,
        colours=colours,
    )
