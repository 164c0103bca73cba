"""The `ulcbm` command. Heavy imports wait until the arguments and settings have passed."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from ulcbm_lib.errors import InputError
from ulcbm_lib.run.profile import load_settings, parse_change

EXAMPLES = """examples:
  ulcbm run                                  generated pictures, in a few minutes
  ulcbm run cpu --data DIR                   CIFAR-10, CIFAR-100, CUB and MNIST
  ulcbm run --set alpha.div=0.5 --set trials=5 --out runs/looser
  ulcbm figures runs/demo/figures            redraw from the tables
"""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See {self.prog} --help.")


def _parser() -> argparse.ArgumentParser:
    plain = argparse.RawDescriptionHelpFormatter
    parser = _Parser(
        prog="ulcbm",
        description="Concept bottleneck models that know their uncertainty.",
        epilog=EXAMPLES,
        formatter_class=plain,
        allow_abbrev=False,
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    run = commands.add_parser(
        "run",
        help="execute the notebooks",
        epilog=EXAMPLES,
        formatter_class=plain,
        allow_abbrev=False,
    )
    run.add_argument(
        "profile", nargs="?", default="demo", help="demo (the default), cpu, paper or a YAML file"
    )
    run.add_argument(
        "--data", type=Path, metavar="DIR", help="where the data sets are (default: download them)"
    )
    run.add_argument(
        "--out", type=Path, metavar="DIR", help="the run's folder (default: runs/PROFILE)"
    )
    run.add_argument(
        "--set", action="append", default=[], metavar="KEY=VALUE", help="change a setting; repeats"
    )
    run.add_argument(
        "--publish", type=Path, metavar="DIR", help="copy the finished tables and figures there"
    )
    run.set_defaults(command=_run)
    figures = commands.add_parser("figures", help="redraw figures from their tables")
    figures.add_argument(
        "folder", type=Path, nargs="?", default=Path("figures"), help="default: figures"
    )
    figures.set_defaults(command=_figures)
    return parser


def _run(arguments: argparse.Namespace) -> None:
    settings = load_settings(arguments.profile, dict(map(parse_change, arguments.set)))
    data = arguments.data and arguments.data.expanduser()
    if data and not data.is_dir():
        raise InputError(
            f"--data {data} is not a folder. Mend the path, or leave out --data to download."
        )

    from ulcbm_lib.data import cub_colours
    from ulcbm_lib.run import inputs
    from ulcbm_lib.run.stages import stages_for

    stages = {str(name): stages_for(name, settings) for name in settings.datasets}
    if not any(stages.values()):
        raise InputError(
            f"{settings.papers[0]} does not run on {', '.join(stages)}. Change papers or datasets."
        )
    datasets = [inputs.load_dataset(name, settings, data) for name in stages if stages[name]]
    for dataset in datasets:
        if "01_concepts" in stages[dataset.name]:
            inputs.labo_sentences(dataset, data)
            if settings.concepts.source == "published":
                inputs.published_answers(dataset, data)
        if dataset.name == "cub" and "appendix/audit" in stages["cub"]:
            cub_colours.phrases(inputs.load_attributes(dataset, data).names)
        if "06_uncertainty" in stages[dataset.name]:
            inputs.load_attributes(dataset, data)

    from ulcbm_lib.run import pipeline, publish

    out = (arguments.out or Path("runs", Path(arguments.profile).stem)).expanduser()
    pipeline.run_all(settings, datasets, data, out)
    if arguments.publish:
        publish.publish(out, arguments.publish.expanduser())
    print(f"Done. The figures are in {out / 'figures'}.", file=sys.stderr)


def _figures(arguments: argparse.Namespace) -> None:
    from ulcbm_lib.run.figures import redraw

    print(f"Drew {len(redraw(arguments.folder))} figures in {arguments.folder}.", file=sys.stderr)


def main(argv: Sequence[str] | None = None) -> int:
    try:
        arguments = _parser().parse_args(argv)
        arguments.command(arguments)
    except InputError as error:
        print(f"ulcbm: {error}", file=sys.stderr)
        return 1
    except OSError as error:
        print(f"ulcbm: {error}. Mend that and run again; finished work is kept.", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("ulcbm: stopped. The same command resumes the run.", file=sys.stderr)
        return 130
    return 0
