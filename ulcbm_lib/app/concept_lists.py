"""Where each class's concepts come from in a run on a user's images."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path

import yaml

from ulcbm_lib.app.answers import for_classes
from ulcbm_lib.app.review_files import ReviewFiles
from ulcbm_lib.data.matching import nearest
from ulcbm_lib.data.names import class_title
from ulcbm_lib.data.own.concept_file import phrases_in, read_entries, read_pools, struck_in
from ulcbm_lib.data.spec import Lists
from ulcbm_lib.data.text import read_text
from ulcbm_lib.errors import InputError
from ulcbm_lib.method.located.prompt import checkable, parts_prompt
from ulcbm_lib.settings.resources import language_model
from ulcbm_lib.settings.schema import Settings
from ulcbm_lib.store.paths import CONCEPTS, LABELS

COMMENTED_OUT = re.compile(r"^ *# *- *(.*feature \d+ *= *\S.*?)\s*$", re.MULTILINE)


@dataclass(frozen=True)
class ConceptLists:
    pools: Lists
    source: str
    notes: list[str] = field(default_factory=list)
    copied: Lists | None = None  # what the run's copy held, if its edits were applied to a file


def choose(
    names: list[str], settings: Settings, files: ReviewFiles, labelled: bool
) -> ConceptLists:
    """The lists of `--concepts`, with the edits of the run's copy. Without a file, that copy's."""
    copy = files.out / CONCEPTS
    edited = files.edited(CONCEPTS)
    file = Path(settings.concepts.file).expanduser() if settings.concepts.file else None
    if file and not (copy.exists() and copy.samefile(file)):
        given = phrases_in(read_pools(file, names))
        lists = _with_edits(given, file.name, files) if edited else ConceptLists(given, file.name)
    elif file or edited or (settings.labels and copy.exists()):
        pools = phrases_in(read_pools(copy, names))
        notes = [f"The concepts are those in {CONCEPTS}."] if any(pools.values()) else []
        lists = ConceptLists(pools, CONCEPTS, notes)
    elif labelled and not copy.exists():
        lists = ConceptLists({name: [] for name in names}, "your labels")
    elif settings.concepts.source == "none":
        lists = ConceptLists({name: [] for name in names}, "no list")
    else:
        lists = _ask(names, settings, files.out)
    idle = COMMENTED_OUT.findall(read_text(copy)) if edited else []
    notes = [f"{line!r} is a comment in {CONCEPTS}. Remove its # to use it." for line in idle]
    return replace(lists, notes=lists.notes + notes)


def _with_edits(given: Lists, source: str, files: ReviewFiles) -> ConceptLists:
    """What was added to the copy or taken from it since it was written, is done to `given` too."""
    copy = files.out / CONCEPTS
    entries = read_entries(copy, list(given))
    phrases = phrases_in(entries)
    copied = files.copied(given, phrases)
    for name in sorted(entries.keys() - given.keys() - copied.keys()):
        raise InputError(
            f"{copy} has the class {name!r}, which matches no single folder (the nearest is "
            f"{nearest(name, given)!r}). Mend the name, or remove it."
        )
    pools = dict(given)
    for name in given.keys() & entries.keys():
        first = set(copied.get(name, ()))
        added = set(phrases[name]) - first
        removed = (first - set(phrases[name])) | struck_in(entries[name])
        pools[name] = sorted((set(given[name]) | added) - removed)
    notes = []
    for words, more, fewer in ("adds these to", pools, given), ("strikes these from", given, pools):
        if pairs := [(name, c) for name in given for c in set(more[name]) - set(fewer[name])]:
            notes.append(f"{CONCEPTS} {words} {source}: {for_classes(pairs)}.")
    return ConceptLists(pools, source, notes, copied)


def _ask(names: list[str], settings: Settings, out: Path) -> ConceptLists:
    """Lists on which people have answered stay, whatever the same model would write now."""
    if settings.concepts.source == "published":
        raise InputError(
            "No concepts are published for your images. Give --concepts FILE, or set "
            "concepts.source to local or openai."
        )
    model = language_model(settings)
    titles = list(map(class_title, names))
    answered = (settings.checked or (out / LABELS).exists()) and (out / CONCEPTS).exists()
    earlier = read_text(out / CONCEPTS) if answered else ""
    kept = yaml.safe_load(earlier) if model.name in earlier.partition("\n")[0] else {}
    answers = model.ask({n: [parts_prompt(class_title(n))] for n in names if n not in kept})
    pools = kept | {name: checkable(phrases, titles) for name, phrases in answers.items()}
    return ConceptLists({name: pools[name] or [] for name in names}, model.name)
