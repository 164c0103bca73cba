"""Where each class's concepts come from in a run on a user's images."""

import re
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path

import yaml

from ulcbm_lib.app.inputs.concept_file import (
    decisions_in,
    phrases_in,
    pools_as_yaml,
    read_decisions,
    read_pools,
)
from ulcbm_lib.app.review_files import ReviewFiles
from ulcbm_lib.data.names import class_title
from ulcbm_lib.data.spec import Lists
from ulcbm_lib.data.text import read_text
from ulcbm_lib.errors import InputError
from ulcbm_lib.method.located.prompt import checkable, parts_prompt
from ulcbm_lib.places import CONCEPTS, LABELS
from ulcbm_lib.run.inputs import language_model
from ulcbm_lib.run.settings import Settings

COMMENTED_OUT = re.compile(r"^ *# *- *(.*feature \d+ *= *\S.*?)\s*$", re.MULTILINE)


@dataclass(frozen=True)
class ConceptLists:
    pools: Lists
    source: str
    notes: list[str] = field(default_factory=list)
    decisions: dict[str, str] = field(default_factory=dict)  # on found concepts, by their ids


def choose(
    given: Lists | None, names: list[str], settings: Settings, files: ReviewFiles, labelled: bool
) -> ConceptLists:
    """What the user says of found concepts counts in both files, whichever gives the phrases."""
    chosen, copy = _phrases(given, names, settings, files, labelled), files.out / CONCEPTS
    decisions, idle = decisions_in(chain(*(given or {}).values())), []
    if files.edited(CONCEPTS):
        decisions |= read_decisions(copy)
        idle = COMMENTED_OUT.findall(read_text(copy))
    notes = [f"{line!r} is a comment in {copy}. Remove its # to use it." for line in idle]
    return replace(chosen, notes=chosen.notes + notes, decisions=decisions)


def _phrases(
    given: Lists | None, names: list[str], settings: Settings, files: ReviewFiles, labelled: bool
) -> ConceptLists:
    """Of the lists that were given and the run's own copy, the one that changed last wins."""
    copy, file = files.out / CONCEPTS, settings.concepts.file
    given_copy = file and copy.exists() and copy.samefile(Path(file).expanduser())
    if given and not given_copy:
        given, source = phrases_in(given), Path(file).name if file else "the caller"
        if not files.edited(CONCEPTS, pools_as_yaml(given, source).encode()):
            return ConceptLists(given, source)
        if not files.copy_is_newer(given):
            note = f"Your edits in {copy} are kept, but not used, since {source} changed too."
            return ConceptLists(given, source, [f"{note} Edit it again to use it."])
    elif not given:
        if labelled and not copy.exists():
            return ConceptLists({name: [] for name in names}, "your labels")
        if settings.concepts.source == "none" and not files.edited(CONCEPTS):
            return ConceptLists({name: [] for name in names}, "no list")
        if not (settings.labels or files.edited(CONCEPTS)):
            return _ask(names, settings, files.out)
    pools = phrases_in(read_pools(copy, names))
    notes = [f"The concepts are those in {copy}."] if any(pools.values()) else []
    return ConceptLists(pools, CONCEPTS, notes)


def _ask(names: list[str], settings: Settings, out: Path) -> ConceptLists:
    """Lists on which people have answered stay, whatever the same model would write now."""
    if settings.concepts.source == "published":
        raise InputError(
            "No concepts are published for your images. Give --concepts FILE, or set "
            "concepts.source to local or openai."
        )
    model, titles = language_model(settings), list(map(class_title, names))
    answered = (settings.checked or (out / LABELS).exists()) and (out / CONCEPTS).exists()
    earlier = read_text(out / CONCEPTS) if answered else ""
    kept = yaml.safe_load(earlier) if model.name in earlier.partition("\n")[0] else {}
    answers = model.ask({n: [parts_prompt(class_title(n))] for n in names if n not in kept})
    pools = kept | {name: checkable(phrases, titles) for name, phrases in answers.items()}
    return ConceptLists({name: pools[name] or [] for name in names}, model.name)
