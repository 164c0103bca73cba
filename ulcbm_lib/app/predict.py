"""What `ulcbm predict` prints."""

import json
import sys
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from ulcbm_lib.app.classifier import Classifier, Prediction
from ulcbm_lib.data.layout import printable
from ulcbm_lib.data.photos import read_photo
from ulcbm_lib.errors import InputError

SHOWN = 5  # concepts


def print_predictions(run: Path, images: Sequence[Path], as_json: bool) -> int:
    """A file that cannot be read is named, and the rest go on. Returns the number of those."""
    classifier, failures = Classifier(run), 0
    for path in images:
        try:
            photo = read_photo(path)
        except InputError as error:
            print(f"ulcbm: {error}", file=sys.stderr)
            failures += 1
            continue
        form = _json if as_json else _text
        print(form(printable(str(path)), classifier.predict(photo)), flush=True)
    return failures


def _json(image: str, prediction: Prediction) -> str:
    fields = asdict(prediction)
    del fields["probabilities"]
    return json.dumps({"image": image, "class": fields.pop("class_name"), **fields})


def _text(image: str, prediction: Prediction) -> str:
    rows = [
        f"  {c.contribution:+12.2g}  {c.probability:11.2f}  {c.uncertainty:11.2g}  {c.name}"
        for c in prediction.concepts[:SHOWN]
    ]
    return "\n".join(
        [
            f"{image}: {prediction.class_name}",
            f"  probability {prediction.probability:.2f}, uncertainty "
            f"{prediction.uncertainty:.2g}, class set: {', '.join(prediction.class_set)}",
            "  contribution  probability  uncertainty  concept",
            *rows,
        ]
    )
