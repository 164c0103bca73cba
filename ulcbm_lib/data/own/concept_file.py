"""A user's file of each class's concepts: JSON, YAML or a table."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

import yaml

from ulcbm_lib.data import limits
from ulcbm_lib.data.matching import matcher, nearest
from ulcbm_lib.data.names import concept_text
from ulcbm_lib.data.own import lists
from ulcbm_lib.data.own.headings import places_of
from ulcbm_lib.data.own.sheets import WORKBOOKS, Rows, below_header, only_place, read_table
from ulcbm_lib.data.text import read_text, yaml_errors
from ulcbm_lib.errors import InputError

Find = Callable[[str], str | None]  # the class that a spelling names
COLUMNS = ["class", "concept"]
Entries = Iterator[tuple[str, str]]  # (class, concept); an empty concept only names its class
FORM = 'Give each class a list of phrases, with no deeper nesting: {"cat": ["whiskers", "paws"]}.'
DECISION = re.compile(r"([^=]*\bfeature \d+) ?(?:= ?(.*))?")  # a found concept, and a name for it
STRIKE = ("strike", "struck")
STRUCK = re.compile(rf"([^=]+?) ?= ?(?:{'|'.join(STRIKE)})")  # a phrase, or a found concept
ON_FOUND = (
    "# Under each class are its found concepts, as in report.html. To name one, remove the #\n"
    "# and write the name after the =. To strike one, write the word strike there.\n"
)
RUN_ID = re.compile(r"^# These found concepts are those of run (\w+)", re.MULTILINE)


def decisions_in(entries: Iterable[str]) -> dict[str, str]:
    """The name that each found concept is given."""
    names: dict[str, str] = {}
    for line in filter(None, (DECISION.fullmatch(concept_text(entry)) for entry in entries)):
        name = concept_text(line[2] or "")
        if name and names.setdefault(line[1], name) != name:
            raise InputError(f"{line[1]!r} is both {names[line[1]]!r} and {name!r}. Keep one line.")
    return names


def struck_in(entries: Iterable[str]) -> set[str]:
    return {line[1] for line in map(STRUCK.fullmatch, entries) if line}


def run_id_in(path: Path) -> str | None:
    """Of the run that wrote this file, if it is a copy of one's concepts.yaml."""
    found = RUN_ID.search(read_text(path)) if path.suffix.lower() in (".yaml", ".yml") else None
    return found[1] if found else None


def phrases_in(pools: Mapping[str, Sequence[str]]) -> dict[str, list[str]]:
    """Without the lines on found concepts, and without the struck phrases."""
    phrases = {}
    for name, pool in pools.items():
        struck = struck_in(pool)
        lines = (c for c in pool if not (DECISION.fullmatch(c) or STRUCK.fullmatch(c)))
        phrases[name] = [phrase for phrase in lines if phrase not in struck]
    return phrases


def read_entries(path: Path, class_names: Sequence[str]) -> dict[str, list[str]]:
    """Each class's lines, for the classes that the file has. One that matches none is kept."""
    find = matcher(class_names)
    pools: dict[str, set[str]] = {}
    for name, concept in _entries(path, find):
        pools.setdefault(find(name) or name, set()).add(concept_text(concept))
    return {name: sorted(pool - {""}) for name, pool in pools.items()}


def _entries(path: Path, find: Find) -> Entries:
    ending = path.suffix.lower()
    if ending in (".csv", ".tsv", ".txt", *WORKBOOKS):
        return _table(path, find)
    if ending in (".json", ".yaml", ".yml"):
        return _json(path) if ending == ".json" else _yaml(path)
    raise InputError(f"{path} does not end in .json, .yaml, .csv or .xlsx. Save it as one of them.")


def read_pools(path: Path, class_names: Sequence[str], least: int = 0) -> dict[str, list[str]]:
    """Each class's distinct concepts, `least` or more, and lines on found ones, sorted."""
    pools = _pools(_entries(path, matcher(class_names)), class_names, path)
    for name, pool in phrases_in(pools).items():
        if len(pool) < least:
            raise InputError(
                f"{path} gives the class {name!r} {len(pool)} of the {least} concepts that it "
                "needs. Add some."
            )
    return pools


def pools_from(
    lists: Mapping[str, Iterable[str]], class_names: Sequence[str]
) -> dict[str, list[str]]:
    """The same, from a caller's lists."""
    entries = []
    for name, pool in lists.items():
        phrases = [*pool] if isinstance(pool, Iterable) and not isinstance(pool, str) else [None]
        if not all(isinstance(text, str) for text in (name, *phrases)):
            raise InputError(f"concepts: {name!r} has no list of phrases. {FORM}")
        entries += [(name, str(phrase)) for phrase in ("", *phrases)]
    return _pools(iter(entries), class_names, Path("concepts"))


def _pools(entries: Entries, class_names: Sequence[str], path: Path) -> dict[str, list[str]]:
    find = matcher(class_names)
    pools: dict[str, set[str]] = {name: set() for name in class_names}
    named = set()
    for name, concept in entries:
        if not (known := find(name)):
            raise InputError(
                f"{path} has the class {name!r}, which matches no single folder "
                f"(the nearest is {nearest(name, class_names)!r}). Mend the name, or remove it."
            )
        pools[known] |= {concept_text(concept)} - {""}
        named.add(known)
    for name in (name for name in class_names if name not in named):
        raise InputError(f"{path} lacks the class {name!r}. Add it, with its concepts or none.")
    _check_size(pools, path)
    return {name: sorted(pool) for name, pool in pools.items()}


def _check_size(pools: dict[str, set[str]], path: Path) -> None:
    largest = max(map(len, pools.values()))
    total = len(set().union(*pools.values()))
    if largest > limits.CONCEPTS_A_CLASS or total > limits.CONCEPTS:
        raise InputError(
            f"{path} has {total:,} concepts, and {largest:,} for one class. The limits are "
            f"{limits.CONCEPTS:,} and {limits.CONCEPTS_A_CLASS:,}. Remove some."
        )


def pools_as_yaml(
    pools: Mapping[str, list[str]],
    source: str,
    found: Mapping[str, str] | None = None,
    run_id: str = "",
) -> str:
    """`found` has each found concept's class. They are comments, so the lists stay as they were."""
    text = f"# Proposed by {' '.join(source.split())}. Edit this file, and run again.\n"
    if found:
        text += ON_FOUND
    if found and run_id:
        text += f"# These found concepts are those of run {run_id}.\n"
    for name, pool in pools.items():
        listed = yaml.safe_dump({name: pool}, allow_unicode=True, width=1000)
        text += listed if pool else listed.removesuffix(" []\n") + "\n"
        text += "".join(f"# - {key} =\n" for key, of in (found or {}).items() if of == name)
    return text


def _table(path: Path, find: Find) -> Entries:
    """A row with no class continues the class above, as merged cells are saved."""
    rows = read_table(path, partial(_pairs, path, find))
    if rows is None:
        raise InputError(
            f"{path} has no header. Put a line with class, concept above its rows, or head each "
            "column with the name of a class."
        )
    name = ""
    listed: dict[str, list[tuple[int, str]]] = defaultdict(list)
    for line, row in rows.items():
        for spelling, cell in zip(row[::2], row[1::2], strict=True):
            if not (name := spelling or name):
                raise InputError(f"{path}, line {line}: {cell!r} has no class. Add it.")
            listed[find(name) or name] += [(line, item) for item in lists.items(cell)]
    for name, items in listed.items():
        yield name, ""
        parted = [lists.by_commas(item) for _, item in items]
        for (line, item), phrases in zip(items, parted, strict=True):
            if len(phrases) > 1 and min(map(len, parted)) < 2:
                raise InputError(
                    f"{path}, line {line}: {item!r} may be one concept or {len(phrases)}. "
                    "Give each its own line, or remove the comma."
                )
            yield from ((name, phrase) for phrase in phrases)


def _pairs(path: Path, find: Find, rows: Rows) -> Rows | None:
    """Each line as a class, its cell, the next class, and so on; None if the shape is unknown."""
    for line, header in rows.items():
        if all(places_of(role, header) for role in COLUMNS):
            places = [only_place(path, role, header) for role in COLUMNS]
            return below_header(path, rows, line, places, lambda cells: find(cells[0]))
    starts = [line for line, row in rows.items() if find(row[0])]
    for place, header in rows.items():
        if len(set(map(find, header)) - {None}) > 1 and set(starts) <= {place}:
            return _by_column(path, header, {n: row for n, row in rows.items() if n > place})
    if starts and starts[0] == min(rows) and len(rows[starts[0]]) > 1:
        return below_header(path, {0: COLUMNS} | rows, 0, [0, 1], bool)
    return None


def _by_column(path: Path, header: list[str], rows: Rows) -> Rows:
    pairs: Rows = {}
    for line, row in rows.items():
        for name, cell in zip(header + [""] * len(row), row, strict=False):
            if cell and not name:
                raise InputError(f"{path}, line {line}: {cell!r} is under no class. Move it.")
            if cell and cell != name:
                pairs.setdefault(line, []).extend([name, cell])
    return pairs


def _json(path: Path) -> Entries:
    try:
        content = json.loads(read_text(path), object_pairs_hook=tuple)  # keeps a repeated class
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: {error.msg}. Mend the JSON.") from None
    except RecursionError:
        raise InputError(f"{path} is nested too deeply. {FORM}") from None
    if not isinstance(content, tuple):
        raise InputError(f"{path} names no classes. {FORM}")
    for name, pool in content:
        if not isinstance(pool, list) or not all(isinstance(item, str) for item in pool):
            raise InputError(f"{path}: {name!r} has no list of phrases. {FORM}")
        yield from ((name, concept) for concept in "\n".join(pool).split("\n"))


def _yaml(path: Path) -> Entries:
    """It reads nodes and not values, so `no`, `007` and `3.50` stay as they were typed."""
    try:
        with yaml_errors(path):
            content = yaml.compose(read_text(path), yaml.BaseLoader)
    except RecursionError:
        raise InputError(f"{path} is nested too deeply. {FORM}") from None
    if not isinstance(content, yaml.MappingNode):
        raise InputError(f"{path} names no classes. {FORM}")
    for name, pool in content.value:
        listed = isinstance(pool, yaml.SequenceNode) or not pool.value
        for node in [name, *pool.value] if listed else [pool]:
            if not (listed and isinstance(node, yaml.ScalarNode)):
                raise InputError(
                    f"{path}, line {node.start_mark.line + 1}: this is no list of phrases. Write "
                    "'- phrase' on a line each, and put a phrase with a colon in quotes."
                )
            if node.end_mark.line > node.start_mark.line:
                raise InputError(
                    f"{path}, line {node.start_mark.line + 1}: this phrase runs on into the next "
                    "line. Close its quote, add its comma, or indent the lines alike."
                )
            yield name.value, "" if node is name else node.value
