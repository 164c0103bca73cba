"""From a profile and some changes to checked settings."""

import difflib
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from ulcbm_lib.data import DATASETS, spec_of
from ulcbm_lib.data.text import read_text, yaml_errors
from ulcbm_lib.errors import InputError
from ulcbm_lib.older.settings import upgraded
from ulcbm_lib.settings.schema import Settings, dotted, with_sections

PROFILES = ("demo", "cpu", "siglip", "paper", "own")
OWN_METHODS = ("located", "ulcbm", "probcbm")


class _Loader(yaml.SafeLoader):
    """PyYAML keeps the last of two equal keys, which would lose a setting silently."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        keys = [key.value for key, _ in node.value]
        for index, (key, _) in enumerate(node.value):
            if key.value in keys[:index]:
                raise yaml.MarkedYAMLError(
                    problem=f"'{key.value}' is given twice", problem_mark=key.start_mark
                )
        return super().construct_mapping(node, deep)


def load_settings(profile: str | Path, changes: Mapping[str, Any] | None = None) -> Settings:
    """The defaults, then the profile (a name or a YAML file), then `changes`.

    Once `images` is set, the profile `own` lies under the others, and no other data set runs.
    """
    stored = dotted(_read_profile(str(profile)))
    typed = dotted(changes or {})
    method = _method_for_own(stored | typed, typed) if (stored | typed).get("images") else None
    values = upgraded(stored, method == "located") | typed
    if method:
        values = dotted(_read_profile("own")) | values | {"datasets": "own", "papers": method}
    named = re.findall(r"\w+", f"{values.get('datasets', 'scenes')} {list(values)}")
    kind = with_sections(*(name for name in DATASETS if name in named))
    known = dotted(kind().model_dump())
    nested: dict[str, Any] = {}
    for key, value in values.items():
        if key not in known:
            if inside := [name for name in known if name.startswith(f"{key}.")]:
                if value is None:  # a heading whose lines are all commented out
                    continue
                raise InputError(
                    f"{key} is a group of settings, and cannot be {value!r}. "
                    f"Set one of them, as in '{inside[0]}: VALUE' with a plain space."
                )
            nearest = [name for name in known if name.endswith(f".{key}")]
            nearest += difflib.get_close_matches(key, known, n=1, cutoff=0)
            raise InputError(f"There is no setting '{key}'. Did you mean '{nearest[0]}'?")
        if isinstance(value, bool):
            raise InputError(
                f"{key} cannot be true or false. Give it a value such as {known[key]}."
            )
        *sections, leaf = key.split(".")
        section = nested
        for name in sections:
            section = section.setdefault(name, {})
        section[leaf] = value
    try:
        settings = kind.model_validate(nested)
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(part for part in first["loc"] if isinstance(part, str))
        rule = first["msg"].replace("Value error, ", "").replace("Input", "it")
        raise InputError(
            f"{key} cannot be {first['input']!r}: {rule}. "
            f"Change it in the profile, or with --set {key}=VALUE."
        ) from None
    if not settings.images and ("own" in settings.datasets or str(profile) == "own"):
        raise InputError("own needs a folder of images. Give it with --images DIR.")
    _check_labels(settings)
    if settings.engine != "ray" and (settings.ray.address or settings.ray.workers):
        raise InputError("ray.address and ray.workers need Ray. Add --set engine=ray.")
    concepts = settings.concepts
    specs = map(spec_of, settings.datasets)
    if concepts.file and sum("ulcbm" in spec.papers and not spec.stored for spec in specs) > 1:
        raise InputError("A concept file serves one data set. Choose it with --set datasets=NAME.")
    if concepts.source == "openai" and not (concepts.model or concepts.file):
        raise InputError(
            "concepts.source=openai needs a model. Name one with --set concepts.model=NAME."
        )
    return settings


def _method_for_own(values: Mapping[str, Any], typed: Mapping[str, Any]) -> str:
    """A profile's list of several papers is for the papers' data sets, and leaves the default."""
    papers = values.get("papers", "located")
    names = papers if isinstance(papers, list) else str(papers).split(",")
    if len(names) == 1 and names[0] in OWN_METHODS:
        return str(names[0])
    if len(names) == 1 or "papers" in typed:
        raise InputError(
            f"A run on your images trains one model. Set papers to one of {', '.join(OWN_METHODS)}."
        )
    return "located"


def _check_labels(settings: Settings) -> None:
    if settings.labels and not settings.images:
        raise InputError("--labels holds answers on your own images. Give --images too.")
    for_located = settings.images and settings.papers == ["located"]
    if (settings.checked or settings.control != "paper") and not for_located:
        raise InputError("--checked bounds the concepts of located. Give --images, and no papers.")
    if settings.labels and settings.papers == ["ulcbm"]:
        raise InputError(
            "ULCBM makes its own labels. To learn from yours, leave out papers, or set it to "
            "probcbm."
        )


def _read_profile(profile: str) -> Mapping[Any, Any]:
    source = Path(__file__).with_name("profiles") / f"{profile}.yaml"
    source = source if profile in PROFILES else Path(profile)
    if not source.is_file():
        raise InputError(
            f"There is no profile '{profile}'. Give demo, cpu, siglip, paper or a YAML file."
        )
    content = parse_yaml(read_text(source), profile) or {}
    if not isinstance(content, dict):
        raise InputError(f"{profile} holds no settings. Write one a line, such as 'trials: 3'.")
    return content


def parse_yaml(text: str, source: str) -> Any:
    with yaml_errors(source):
        return yaml.load(text, _Loader)


def parse_change(text: str) -> tuple[str, Any]:
    """Read the argument of `--set`."""
    key, equals, value = text.partition("=")
    if not equals:
        raise InputError(
            f"--set {text} has no value. Write it as KEY=VALUE, such as alpha.div=0.3."
        )
    return key.strip(), parse_yaml(value, f"--set {key}")
