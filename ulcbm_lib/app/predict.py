"""`ulcbm predict`: what it prints, and the table and pictures that it writes."""

import io
import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from itertools import chain, count
from pathlib import Path

from PIL import Image

from ulcbm_lib.app.classifier import Classifier
from ulcbm_lib.app.prediction import UNFAMILIAR, Concept, Prediction
from ulcbm_lib.data.own.layout import DRAWN, images_under, printable
from ulcbm_lib.data.own.photos import SIGNATURE
from ulcbm_lib.data.own.sources import Embedded
from ulcbm_lib.errors import InputError
from ulcbm_lib.store.files import content_hash, csv_bytes, is_edited, private, write_bytes
from ulcbm_lib.store.paths import cache_root

NO_REASON = "No concept of that class is seen."


def predict(
    run: Path, paths: Sequence[Path], as_json: bool, table: Path | None, pictures: Path | None
) -> int:
    """A file that cannot be read is named, and the rest go on. Returns the number of those."""
    files = _files(paths, table)
    targets = _targets(files, pictures) if pictures else {}
    if table:
        if table.suffix.lower() in (".xls", ".xlsm", ".ods", ".numbers"):
            raise InputError(f"Cannot write {table} in that format. End it in .csv or .xlsx.")
        _refuse_foreign([table], "--csv")
    classifier = Classifier(run)
    rows = []
    failures = 0
    if doubtful := len(classifier.unverified):
        print(
            f"{doubtful} of this model's {len(classifier.concepts)} concepts could not be "
            "verified. They carry the class, and are never given as seen.",
            file=sys.stderr,
        )
    for path, embedded in zip(files, classifier.embed_all(list(files)), strict=True):
        if isinstance(embedded, InputError):
            print(f"ulcbm: {embedded}", file=sys.stderr)
            failures += 1
            continue
        name = printable(str(path))
        prediction = classifier.explain(embedded)
        if as_json or not table:
            print((_json if as_json else _text)(name, prediction), flush=True)
        rows += [_row(name, prediction, classifier.concepts)] if table else []
        if pictures:
            content = io.BytesIO()
            picture = explained(embedded, prediction, classifier.crops)
            picture.save(content, "JPEG", quality=90, comment=SIGNATURE)
            _write(targets[path], content.getvalue())
    if table and rows:
        _write(table, _table_bytes(rows, table.suffix))
        flagged = sum(bool(row["unfamiliar"]) for row in rows)
        print(f"Wrote {len(rows):,} rows to {table}. Unfamiliar: {flagged:,}.", file=sys.stderr)
    return failures


def explained(
    embedded: Embedded, prediction: Prediction, crops: Mapping[str, Image.Image]
) -> Image.Image:
    from ulcbm_lib.plots.explained import with_boxes, with_words

    drawn = prediction.drawn()
    lines = [f"{prediction.class_name}, {prediction.probability:.2f}"]
    beside = {}
    if not prediction.reasons:
        lines.append(NO_REASON)
    for number, (concept, _) in enumerate(drawn):
        if number == len(prediction.reasons):
            lines.append("Also seen:")
        if concept.name in crops:
            beside[len(lines)] = crops[concept.name]
        lines.append(f"{number + 1}  {concept.shown_as}, {concept.probability:.2f}")
    return with_words(
        with_boxes(embedded.photo, [embedded.shares(boxes) for _, boxes in drawn], 560),
        [*lines, _not_rival(prediction), _sorts(prediction)],
        UNFAMILIAR if prediction.unfamiliar else "",
        beside,
    )


def _not_rival(prediction: Prediction) -> str:
    missing = ", ".join(concept.statement for concept in prediction.missing)
    return f"not {prediction.rival}: {missing}" if missing else ""


def _sorts(prediction: Prediction) -> str:
    share = round(100 * prediction.named_share)
    sorts = f"evidence: {share}% from named concepts, {100 - share}% from found ones"
    return sorts if prediction.rival else ""


def _files(paths: Sequence[Path], table: Path | None) -> dict[Path, Path]:
    """Each file, and its name below the folder that was given, but for notes and our outputs."""
    files: dict[Path, Path] = {}
    for path in paths:
        for file in images_under(path) if path.is_dir() else [path]:
            if file == path or not (table and file.resolve() == table.resolve()):
                files.setdefault(file, file.relative_to(path.parent if file == path else path))
    if not files:
        raise InputError(f"{paths[0]} holds no image. Give images, or folders of them.")
    return files


def _targets(files: dict[Path, Path], folder: Path) -> dict[Path, Path]:
    if folder.is_file():
        raise InputError(f"{folder} is a file. Give a folder as --pictures.")
    targets = {}
    taken = set()
    for file, below in files.items():
        stems = chain([below.stem], (f"{below.stem}_{number}" for number in count(2)))
        names = (folder / below.parent / (stem + DRAWN) for stem in stems)
        targets[file] = target = next(name for name in names if str(name).casefold() not in taken)
        taken.add(str(target).casefold())
    _refuse_foreign(targets.values(), "--pictures")
    return targets


def _receipts() -> Path:
    """In the cache, an empty file is named by the hash of each that this command wrote."""
    return private(cache_root() / "written")


def _refuse_foreign(paths: Iterable[Path], flag: str) -> None:
    existing = [path for path in paths if path.exists()]
    written = {receipt.name for receipt in _receipts().glob("*")} if existing else set()
    for path in existing:
        if not path.is_file() or is_edited(path, written):
            raise InputError(
                f"{path} exists, and ulcbm predict did not write it as it is now. Move it, or "
                f"choose another {flag}."
            )


def _write(path: Path, content: bytes) -> None:
    with suppress(OSError):  # without it, the next call only refuses the file
        (_receipts() / content_hash(content)).touch()
    write_bytes(path, content)


def _table_bytes(rows: list[dict[str, object]], ending: str) -> bytes:
    import pandas as pd

    table = pd.DataFrame(rows)
    if ending.lower() != ".xlsx":
        return csv_bytes(table, "utf-8-sig")
    with pd.ExcelWriter(content := io.BytesIO(), engine="openpyxl") as writer:
        table.replace("[\x00-\x1f]", "?", regex=True).to_excel(writer, index=False)
        for cell in chain.from_iterable(writer.sheets["Sheet1"].iter_rows()):
            cell.data_type = "s" if isinstance(cell.value, str) else cell.data_type  # no formula
    return content.getvalue()


def _row(image: str, found: Prediction, concepts: Sequence[str]) -> dict[str, object]:
    row = {
        "image": image,
        "unfamiliar": found.unfamiliar,
        "class": found.class_name,
        "probability": found.probability,
        "class_set": "; ".join(found.class_set),
        "uncertainty": found.uncertainty,
        "reasons": "; ".join(concept.statement for concept in found.reasons),
        "also_seen": "; ".join(concept.shown_as for concept in found.also_seen),
        "rival": found.rival,
        "named_share": found.named_share,
        "missing": "; ".join(concept.name for concept in found.missing),
    }
    probability = {concept.name: concept.probability for concept in found.concepts}
    return row | {f"{c} (concept)" if c in row else c: probability[c] for c in concepts}


def _json(image: str, prediction: Prediction) -> str:
    fields = asdict(prediction)
    del fields["probabilities"]
    first = {
        "image": image,
        "unfamiliar": fields.pop("unfamiliar"),
        "class": fields.pop("class_name"),
    }
    last = {
        "reasons": [concept.name for concept in prediction.reasons],
        "missing": [concept.name for concept in prediction.missing],
        "named_share": prediction.named_share,
        "correct_first": prediction.correct_first,
    }
    return json.dumps(first | fields | last)


def _text(image: str, prediction: Prediction) -> str:
    def names(concepts: list[Concept]) -> str:
        return ", ".join(dict.fromkeys(concept.shown_as for concept in concepts))

    warning = f"{UNFAMILIAR}. The nearest is " if prediction.unfamiliar else ""
    why = f", because of: {names(prediction.reasons)}" if prediction.reasons else f". {NO_REASON}"
    lines = [f"{image}: {warning}{prediction.class_name}{why}", _not_rival(prediction)]
    if prediction.also_seen:
        lines.append(f"also seen: {names(prediction.also_seen)}")
    lines.append(
        f"probability {prediction.probability:.2f}, uncertainty {prediction.uncertainty:.2g}, "
        f"class set: {', '.join(prediction.class_set)}"
    )
    for concept in prediction.concepts:
        if concept.name == prediction.correct_first:
            numbers = (
                f"probability {concept.probability:.2f}, uncertainty {concept.uncertainty:.2g}"
            )
            lines.append(f"least sure of: {concept.shown_as} ({numbers})")
    return "\n  ".join(filter(None, [*lines, _sorts(prediction)]))
