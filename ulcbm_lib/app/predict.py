"""`ulcbm predict`: what it prints, and the table and pictures that it writes."""

import io
import json
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from itertools import count
from pathlib import Path

import pandas as pd
from PIL import Image

from ulcbm_lib.app.classifier import UNFAMILIAR, Classifier, Look, Prediction
from ulcbm_lib.data.layout import files_under, printable
from ulcbm_lib.errors import InputError
from ulcbm_lib.files import write_bytes, write_table

COLUMNS = ["image", "unfamiliar", "class", "probability", "class_set", "uncertainty", "reasons"]
DRAWN, SIGNATURE = ".explained.jpg", b"ulcbm predict"


def predict(
    run: Path, paths: Sequence[Path], as_json: bool, table: Path | None, pictures: Path | None
) -> int:
    """A file that cannot be read is named, and the rest go on. Returns the number of those."""
    files = _files(paths, table)
    targets = _targets(files, pictures) if pictures else {}
    if table:
        _refuse_foreign(table, _is_our_table(table), "--csv")
    classifier, rows, failures = Classifier(run), [], 0
    if doubtful := len(classifier.unverified):
        print(
            f"{doubtful} of this model's {len(classifier.concepts)} concepts could not be "
            "verified. They carry the class, and are never given as seen.",
            file=sys.stderr,
        )
    for path, look in zip(files, classifier.embed_all(list(files)), strict=True):
        if isinstance(look, InputError):
            print(f"ulcbm: {look}", file=sys.stderr)
            failures += 1
            continue
        name, prediction = printable(str(path)), classifier.explain(look)
        if as_json or not table:
            print((_json if as_json else _text)(name, prediction), flush=True)
        rows += [_row(name, prediction)] if table else []
        if pictures:
            content = io.BytesIO()
            explained(look, prediction).save(content, "JPEG", quality=90, comment=SIGNATURE)
            write_bytes(targets[path], content.getvalue())
    if table and rows:
        write_table(pd.DataFrame(rows, columns=COLUMNS), table, "utf-8-sig")
        flagged = sum(bool(row[1]) for row in rows)
        print(f"Wrote {len(rows):,} rows to {table}. Unfamiliar: {flagged:,}.", file=sys.stderr)
    return failures


def explained(look: Look, prediction: Prediction) -> Image.Image:
    from ulcbm_lib.plots.explained import with_boxes, with_words

    reasons = prediction.reasons
    lines = [
        f"{number}  {c.name}, {c.probability:.2f}" for number, c in enumerate(reasons, start=1)
    ]
    return with_words(
        with_boxes(look.photo, [look.shares(concept.box) for concept in reasons], 560),
        [
            f"{prediction.class_name}, {prediction.probability:.2f}",
            *(lines or ["No concept of it is seen."]),
        ],
        UNFAMILIAR if prediction.unfamiliar else "",
    )


def _files(paths: Sequence[Path], table: Path | None) -> dict[Path, Path]:
    """Each file, and its name below the folder that was given. Our own outputs are left out."""
    files: dict[Path, Path] = {}
    for path in paths:
        for file in files_under(path) if path.is_dir() else [path]:
            ours = file.name.endswith(DRAWN) or (table and file.resolve() == table.resolve())
            if file == path or not ours:
                files.setdefault(file, file.relative_to(path.parent if file == path else path))
    if not files:
        raise InputError(f"{paths[0]} holds no file. Give images, or folders of them.")
    return files


def _targets(files: dict[Path, Path], folder: Path) -> dict[Path, Path]:
    if folder.is_file():
        raise InputError(f"{folder} is a file. Give a folder as --pictures.")
    targets, taken = {}, set()
    for file, below in files.items():
        stems = (below.stem + f"_{number}" * (number > 1) for number in count(1))
        names = (folder / below.parent / (stem + DRAWN) for stem in stems)
        targets[file] = target = next(name for name in names if str(name).casefold() not in taken)
        taken.add(str(target).casefold())
        _refuse_foreign(target, _is_our_picture(target), "--pictures")
    return targets


def _refuse_foreign(path: Path, ours: bool, flag: str) -> None:
    if path.exists() and not ours:
        raise InputError(
            f"{path} exists, and ulcbm predict did not write it. Choose another {flag}."
        )


def _is_our_table(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.readline(1000) in ("", ",".join(COLUMNS) + "\n")


def _is_our_picture(path: Path) -> bool:
    with suppress(OSError), Image.open(path, formats=["JPEG"]) as image:
        return image.info.get("comment") == SIGNATURE
    return False


def _row(image: str, found: Prediction) -> list[object]:
    sets, reasons = "; ".join(found.class_set), "; ".join(c.name for c in found.reasons)
    return [
        image,
        found.unfamiliar,
        found.class_name,
        found.probability,
        sets,
        found.uncertainty,
        reasons,
    ]


def _json(image: str, prediction: Prediction) -> str:
    fields = asdict(prediction)
    del fields["probabilities"]
    first = {
        "image": image,
        "unfamiliar": fields.pop("unfamiliar"),
        "class": fields.pop("class_name"),
    }
    return json.dumps(first | fields)


def _text(image: str, prediction: Prediction) -> str:
    rows = [
        f"  {c.contribution:+12.2g}  {c.probability:11.2f}  {c.uncertainty:11.2g}  {c.name}"
        for c in prediction.reasons
    ]
    heading = "  contribution  probability  uncertainty  concept seen"
    warning = f"{UNFAMILIAR}. The nearest is " if prediction.unfamiliar else ""
    return "\n".join(
        [
            f"{image}: {warning}{prediction.class_name}",
            f"  probability {prediction.probability:.2f}, uncertainty "
            f"{prediction.uncertainty:.2g}, class set: {', '.join(prediction.class_set)}",
            *([heading, *rows] if rows else ["  No concept of that class is seen."]),
        ]
    )
