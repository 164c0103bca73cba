"""The arguments of the `ulcbm` command, and their help."""

import argparse
from os import PathLike
from pathlib import Path
from typing import Any, NoReturn

from ulcbm_lib.errors import InputError
from ulcbm_lib.places import MODEL
from ulcbm_lib.run.profile import parse_yaml

RUN = """
  ulcbm run                                 real birds and generated pictures, in minutes
  ulcbm run cpu --data DIR                  CIFAR-10, CIFAR-100, CUB and MNIST
  ulcbm run --set alpha.div=0.5 --set trials=5 --out runs/looser
  ulcbm run --images birds --out runs/birds
                                            your own images, one subfolder a class
  ulcbm run --images cells --labels attributes.csv
                                            with concept labels that you have
  ulcbm run --images birds --out runs/birds --checked runs/birds/to_check.csv
                                            again, with your answers on its sheet"""
PREDICT = """
  ulcbm predict runs/birds photo.jpg        the class, and the concepts behind it
  ulcbm predict runs/birds new --csv new.csv --pictures explained"""
EVALUATE = """
  ulcbm evaluate runs/birds sorted          score it on a folder of classes"""
EXPORT = """
  ulcbm export runs/birds birds.onnx        one file that runs without torch"""
FIGURES = """
  ulcbm figures runs/demo/figures           redraw from the tables"""


class _Parser(argparse.ArgumentParser):
    def __init__(self, examples: str, **options: Any) -> None:
        plain = argparse.RawDescriptionHelpFormatter
        super().__init__(
            epilog=f"examples:{examples}", formatter_class=plain, allow_abbrev=False, **options
        )

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See {self.prog} --help.")


def _path(text: str) -> Path:
    return Path(text).expanduser()


def as_path(value: object, name: str) -> Path:
    """For an argument of a Python call."""
    if not isinstance(value, str | PathLike):
        raise InputError(
            f"{name} takes a path, not a {type(value).__name__}. Save it, and give that."
        )
    return Path(value).expanduser()


def parse_change(text: str) -> tuple[str, Any]:
    """Read the argument of `--set`."""
    key, equals, value = text.partition("=")
    if not equals:
        raise InputError(
            f"--set {text} has no value. Write it as KEY=VALUE, such as alpha.div=0.3."
        )
    return key.strip(), parse_yaml(value, f"--set {key}")


def find_model(run: Path) -> Path:
    found = [*run.glob(MODEL)] or sorted(run.glob(f"*/{MODEL}"))
    if not found:
        raise InputError(f"{run} holds no model. Give the --out folder of a finished run.")
    if len(found) > 1:
        folders = ", ".join(str(path.parent) for path in found)
        raise InputError(f"{run} holds {len(found)} models. Give one of {folders}.")
    return found[0]


def parser() -> argparse.ArgumentParser:
    about = "Concept bottleneck models that know their uncertainty."
    main = _Parser(RUN + PREDICT + EVALUATE + EXPORT + FIGURES, prog="ulcbm", description=about)
    commands = main.add_subparsers(required=True, metavar="COMMAND", dest="command")
    files: dict[str, Any] = {"type": _path, "action": "append", "metavar": "FILE"}

    run = commands.add_parser(
        "run", help="run the notebooks, or learn from your images", examples=RUN
    )
    run.add_argument("profile", nargs="?", help="demo (the default), cpu, siglip, paper or a file")
    for flag, kind, meaning in (
        ("--data", "DIR", "where the papers' data sets are (default: download them)"),
        ("--images", "PATH", "your own images: one subfolder a class, or a table of them"),
        ("--concepts", "FILE", "each class's concepts, as JSON, YAML or a table (default: an LLM)"),
        ("--checked", "FILE", "answers on random images, which also bound the false concepts"),
        ("--out", "DIR", "a new folder, or a run's (default: runs/PROFILE, or runs/NAME)"),
        ("--publish", "DIR", "copy the finished tables and figures there"),
    ):
        run.add_argument(flag, type=_path, metavar=kind, help=meaning)
    run.add_argument("--labels", **files, help="people's concept labels or boxes; repeats")
    run.add_argument(
        "--set", action="append", default=[], metavar="KEY=VALUE", help="change a setting; repeats"
    )

    predict = commands.add_parser("predict", help="classify and explain images", examples=PREDICT)
    predict.add_argument("run", type=_path, metavar="RUN_DIR", help="a finished run's folder")
    predict.add_argument("paths", type=_path, nargs="+", metavar="PATH", help="images, or folders")
    predict.add_argument("--json", action="store_true", help="one object a line, with all concepts")
    predict.add_argument("--csv", type=_path, metavar="FILE", help="write a row for each image")
    predict.add_argument("--pictures", type=_path, metavar="DIR", help="draw each explanation")

    evaluate = commands.add_parser("evaluate", help="score a run on new images", examples=EVALUATE)
    evaluate.add_argument("run", type=_path, metavar="RUN_DIR", help="a finished run's folder")
    evaluate.add_argument(
        "folder", type=_path, metavar="PATH", help="a folder of classes, or a table"
    )
    evaluate.add_argument("--labels", **files, help="to score the concepts too; repeats")
    evaluate.add_argument("--json", action="store_true", help="one object with the main scores")

    export = commands.add_parser("export", help="write a model as ONNX", examples=EXPORT)
    export.add_argument("run", type=_path, metavar="RUN_DIR", help="a finished run's folder")
    export.add_argument("file", type=_path, metavar="FILE", help="a new file, such as model.onnx")

    figures = commands.add_parser("figures", help="redraw figures from tables", examples=FIGURES)
    figures.add_argument(
        "folder", type=_path, nargs="?", default="figures", help="default: figures"
    )
    return main
