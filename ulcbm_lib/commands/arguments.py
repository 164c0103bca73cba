"""The arguments of the `ulcbm` command, and their help."""

import argparse
from pathlib import Path
from typing import Any, NoReturn

from ulcbm_lib.errors import InputError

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
