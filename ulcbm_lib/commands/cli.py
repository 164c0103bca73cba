"""The `ulcbm` command. Heavy imports wait until the arguments and settings have passed."""

import io
import re
import sys
from argparse import Namespace
from collections.abc import Sequence

from ulcbm_lib.commands.arguments import parser
from ulcbm_lib.data.own.paths import find_model
from ulcbm_lib.errors import InputError
from ulcbm_lib.store.paths import REPORT

OUT_OF_MEMORY = "allocate memory|out of memory|bad_alloc"


def _run(arguments: Namespace) -> int:
    from ulcbm_lib.commands.start import start
    from ulcbm_lib.settings.profile import parse_change

    files = {key: getattr(arguments, key) for key in ("images", "checked", "labels")}
    settings, out = start(
        arguments.profile,
        dict(map(parse_change, arguments.set)),
        files | {"concepts.file": arguments.concepts},
        arguments.data,
        arguments.out,
        arguments.publish,
    )
    figures = "" if settings.images else f"; the figures are in {out / 'figures'}"
    print(f"Done. Open {out / REPORT}{figures}.", file=sys.stderr)
    return 0


def _predict(arguments: Namespace) -> int:
    find_model(arguments.run)
    if not any(path.exists() for path in arguments.paths):
        raise InputError(f"There is no {arguments.paths[0]}. Give images, or folders of them.")

    from ulcbm_lib.app.predict import predict

    return min(
        1,
        predict(arguments.run, arguments.paths, arguments.json, arguments.csv, arguments.pictures),
    )


def _evaluate(arguments: Namespace) -> int:
    find_model(arguments.run)

    from ulcbm_lib.app.evaluate import evaluate

    evaluate(arguments.run, arguments.folder, arguments.labels or [], arguments.json)
    return 0


def _export(arguments: Namespace) -> int:
    find_model(arguments.run)

    from ulcbm_lib.app.export import export

    export(arguments.run, arguments.file)
    print(f"Wrote {arguments.file}.", file=sys.stderr)
    return 0


def _figures(arguments: Namespace) -> int:
    from ulcbm_lib.run.redraw import redraw

    print(f"Drew {len(redraw(arguments.folder))} figures in {arguments.folder}.", file=sys.stderr)
    return 0


def main(argv: Sequence[str] | None = None) -> int:
    try:
        arguments = parser().parse_args(argv)
        if isinstance(sys.stdout, io.TextIOWrapper):  # a name may be outside its alphabet
            sys.stdout.reconfigure(errors="backslashreplace")
        commands = {"run": _run, "predict": _predict, "evaluate": _evaluate}
        return (commands | {"export": _export, "figures": _figures})[arguments.command](arguments)
    except InputError as error:
        print(f"ulcbm: {error}", file=sys.stderr)
        return 1
    except OSError as error:
        print(f"ulcbm: {error}. Mend that and run again; finished work is kept.", file=sys.stderr)
        return 1
    except (MemoryError, RuntimeError) as error:  # PyTorch has no error of its own for the CPU
        if isinstance(error, RuntimeError) and not re.search(OUT_OF_MEMORY, str(error)):
            raise
        print(
            "ulcbm: out of memory. Use fewer images or concepts, or more memory.", file=sys.stderr
        )
        return 1
    except KeyboardInterrupt:
        print("ulcbm: stopped. The same command resumes the run.", file=sys.stderr)
        return 130
