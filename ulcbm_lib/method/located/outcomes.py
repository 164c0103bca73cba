"""Exported from notebooks/located/labels.ipynb. Edit the cells there."""

from typing import NamedTuple

from ulcbm_lib.method.located.config import Config
from ulcbm_lib.method.located.named import Verdicts
from ulcbm_lib.method.located.phrases import Phrase, read_phrase
from ulcbm_lib.method.located.task import Task, as_concepts


class Outcome(NamedTuple):
    kind: str
    concept: str = ""  # the name under which the model asserts it, if it does


def why_unused(phrase: Phrase, verdicts: Verdicts, label: int, short: int) -> str:
    if phrase.problem:
        return phrase.problem
    if not phrase.checked:
        return "not checked"
    if not verdicts.has_part[label, short]:
        return "part not found"
    return "in every class" if verdicts.in_every_class[short] else "colour not seen"


def outcomes_of(given: Task, verdicts: Verdicts, config: Config) -> list[dict[str, Outcome]]:
    """For each class, those of the phrases that it lists or that people said yes to."""
    task, fulls, shorts = as_concepts(given)
    yes = task.total(task.answers == 1) > 0
    denied = (task.total(task.answers == 0) >= config.enough) & ~yes
    taught = verdicts.usable & verdicts.has_answers

    def outcome(label: int, full: int, short: int) -> Outcome:
        phrase = read_phrase(task.names[full])
        if yes[label, full] and (taught[full] or verdicts.verified[label, full]):
            return Outcome("confirmed", task.names[full])
        if denied[label, full]:
            return Outcome("denied")
        if verdicts.verified[label, short]:
            return Outcome("verified" if phrase.whole else "shortened", task.names[short])
        if yes[label, full] and not verdicts.usable[full]:
            return Outcome("not learnt" if verdicts.has_answers[full] else "needs answers")
        return Outcome(why_unused(phrase, verdicts, label, short))

    wanted = given.listed | (given.total(given.answers == 1) > 0)
    return [
        {given.names[p]: outcome(label, int(fulls[p]), int(shorts[p])) for p in row.nonzero()[:, 0]}
        for label, row in enumerate(wanted)
    ]
