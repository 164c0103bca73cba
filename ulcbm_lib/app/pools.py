"""Where each class's concepts come from in a run on a user's images."""

import re
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from ulcbm_lib.app.handouts import Handouts, Pools
from ulcbm_lib.data.concept_file import (
    decisions_in,
    phrases_in,
    pools_as_yaml,
    read_decisions,
    read_pools,
)
from ulcbm_lib.data.images import Dataset
from ulcbm_lib.data.names import class_title, distinct
from ulcbm_lib.data.text import read_text
from ulcbm_lib.errors import InputError
from ulcbm_lib.method.filters import filtered, require_two
from ulcbm_lib.method.prompts import prompt
from ulcbm_lib.places import CONCEPTS
from ulcbm_lib.run import inputs
from ulcbm_lib.run.settings import Settings


@dataclass(frozen=True)
class Chosen:
    pools: Pools
    source: str
    note: str = ""


def choose(
    given: Pools | None, dataset: Dataset, settings: Settings, out: Path, labelled: bool
) -> Chosen:
    """Of the list that was given and the run's own copy, the one that changed last wins."""
    handouts, copy, file = Handouts(out), out / CONCEPTS, settings.concepts.file
    if file and copy.exists() and copy.samefile(Path(file).expanduser()):
        given = None
    elif given:
        given = phrases_in(given)
        source = Path(file).name if file else "the caller"
        if not handouts.edited(CONCEPTS, pools_as_yaml(given, source).encode()):
            return Chosen(given, source)
        if not handouts.copy_is_newer(given):
            note = f"Your edits in {copy} are kept, but not used, since {source} changed too."
            return Chosen(given, source, f"{note} Edit it again to use it.")
    elif labelled and not copy.exists():
        return Chosen({name: [] for name in dataset.class_names}, "your labels")
    elif settings.concepts.source == "none" and not handouts.edited(CONCEPTS):
        return Chosen({name: [] for name in dataset.class_names}, "no list")
    elif not (settings.labels or handouts.edited(CONCEPTS)):
        return _ask(dataset, settings)
    pools = phrases_in(read_pools(copy, dataset.class_names))
    return Chosen(pools, CONCEPTS, f"The concepts are those in {copy}." * any(pools.values()))


def decisions(given: Pools | None, out: Path) -> tuple[dict[str, str], list[str]]:
    """What the user says of found concepts, whichever lists are used, and notes on that."""
    said, copy = decisions_in(chain(*(given or {}).values())), out / CONCEPTS
    if not Handouts(out).edited(CONCEPTS):
        return said, []
    idle = re.findall(r"^ *# *- *(.*feature \d+ *= *\S.*?)\s*$", read_text(copy), re.MULTILINE)
    notes = [f"{line!r} is a comment in {copy}. Remove its # to use it." for line in idle]
    return said | read_decisions(copy), notes


def _ask(dataset: Dataset, settings: Settings) -> Chosen:
    """As notebook 01 does."""
    if settings.concepts.source == "published":
        raise InputError(
            "No concepts are published for your images. Give --concepts FILE, or set "
            "concepts.source to local or openai."
        )
    model, names = inputs.language_model(settings), dataset.class_names
    questions = settings.of(dataset.name).questions
    answers = model.ask(
        {n: [prompt(question, class_title(n)) for question in questions] for n in names}
    )
    embed, pools = inputs.encoder(settings).texts, {}
    titles = embed([class_title(name).lower() for name in names])
    for name in names:
        outcomes = filtered(distinct(answers[name]), embed, titles, names, settings.filters)
        pools[name] = sorted(
            phrase for phrase, (outcome, _) in outcomes.items() if outcome == "kept"
        )
        require_two(name, pools[name])
    return Chosen(pools, model.name)
