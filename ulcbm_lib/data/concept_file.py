"""A user's file of each class's concepts: JSON, YAML or CSV."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

import yaml

from ulcbm_lib import limits
from ulcbm_lib.data.names import concept_text, matcher, nearest
from ulcbm_lib.data.sheets import read_columns, read_text, yaml_errors
from ulcbm_lib.errors import InputError

Entries = Iterator[tuple[str, str]]  # (class, concept); an empty concept only names its class
FORM = 'Give each class a list of phrases, with no deeper nesting: {"cat": ["whiskers", "paws"]}.'


def read_pools(path: Path, class_names: Sequence[str]) -> dict[str, list[str]]:
    """Each class's distinct concepts, sorted."""
    find = matcher(class_names)
    if path.suffix.lower() in (".csv", ".tsv", ".txt"):
        entries = _csv(path, class_names)
    elif path.suffix.lower() in (".json", ".yaml", ".yml"):
        entries = _json(path) if path.suffix.lower() == ".json" else _yaml(path)
    else:
        raise InputError(f"{path} does not end in .json, .yaml or .csv. Save it as one of them.")

    pools: dict[str, set[str]] = {name: set() for name in class_names}
    for name, concept in entries:
        if not (known := find(name)):
            raise InputError(
                f"{path} has the class {name!r}, which matches no single folder "
                f"(the nearest is {nearest(name, class_names)!r}). Mend the name, or remove it."
            )
        pools[known] |= {concept_text(concept)} - {""}
    for name, pool in pools.items():
        if len(pool) < 2:
            raise InputError(
                f"{path} gives the class {name!r} {len(pool)} of the 2 concepts that it needs. "
                "Add some."
            )
    _check_size(pools, path)
    return {name: sorted(pool) for name, pool in pools.items()}


def _check_size(pools: dict[str, set[str]], path: Path) -> None:
    largest, total = max(map(len, pools.values())), len(set().union(*pools.values()))
    if largest > limits.CONCEPTS_A_CLASS or total > limits.CONCEPTS:
        raise InputError(
            f"{path} has {total:,} concepts, and {largest:,} for one class. The limits are "
            f"{limits.CONCEPTS:,} and {limits.CONCEPTS_A_CLASS:,}. Remove some."
        )


def pools_as_yaml(pools: dict[str, list[str]], source: str) -> str:
    heading = f"# Proposed by {source}. Edit this file, and give it back with --concepts.\n"
    return heading + yaml.safe_dump(pools, allow_unicode=True, sort_keys=False, width=1000)


def _csv(path: Path, class_names: Sequence[str]) -> Entries:
    """A row with no class continues the class above, as merged cells are saved."""
    name = ""
    for line, row in read_columns(path, ["class", "concept"], matcher(class_names)).items():
        if not (name := row[0] or name):
            raise InputError(f"{path}, line {line}: {row[1]!r} has no class. Add it.")
        yield name, row[1]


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
        yield from ((name, concept) for concept in ["", *pool])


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
            yield name.value, "" if node is name else node.value
