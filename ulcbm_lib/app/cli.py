"""The `ulcbm` command. Heavy imports wait until the arguments and settings have passed."""

import io
import sys
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from ulcbm_lib.app.arguments import find_model, parse_change, parser
from ulcbm_lib.data.concept_file import read_pools
from ulcbm_lib.data.layout import read_layout
from ulcbm_lib.errors import InputError
from ulcbm_lib.places import REPORT
from ulcbm_lib.run.export import export
from ulcbm_lib.run.out import refuse_foreign
from ulcbm_lib.run.profile import load_settings
from ulcbm_lib.run.settings import Settings
from ulcbm_lib.run.staging import default_out


def _settings(arguments: Namespace) -> Settings:
    changes = {"control": "false_presence"} if arguments.checked else {}
    changes |= dict(map(parse_change, arguments.set))
    paths = {
        "images": arguments.images,
        "concepts.file": arguments.concepts,
        "checked": arguments.checked,
    }
    changes |= {key: str(path.absolute()) for key, path in paths.items() if path}
    return load_settings(arguments.profile or ("own" if "images" in changes else "demo"), changes)


def _check_own(images: Path, settings: Settings, out: Path, publish: Path | None) -> None:
    if publish:
        raise InputError("--publish is for the papers' data sets. Use ulcbm run without it.")
    if out.resolve().is_relative_to(images.resolve()):
        raise InputError(
            f"{out} is inside {images}, and would become a class. Choose another --out."
        )
    class_names = list(read_layout(images).train)
    if settings.concepts.file:
        read_pools(Path(settings.concepts.file).expanduser(), class_names)


def _run(arguments: Namespace) -> int:
    settings, data = _settings(arguments), arguments.data
    if data and not data.is_dir():
        raise InputError(
            f"--data {data} is not a folder. Mend the path, or leave out --data to download."
        )
    images = Path(settings.images).expanduser() if settings.images else None
    name = images.resolve().name if images else Path(arguments.profile or "demo").stem
    out = arguments.out or default_out(name, images)
    if images:
        _check_own(images, settings, out, arguments.publish)
    refuse_foreign(out)

    export()  # before anything imports the method

    from ulcbm_lib.app.whole_run import run

    run(settings, data, out, arguments.publish)
    print(f"Done. Open {out / REPORT}; the figures are in {out / 'figures'}.", file=sys.stderr)
    return 0


def _predict(arguments: Namespace) -> int:
    find_model(arguments.run)
    if not any(path.is_file() for path in arguments.images):
        raise InputError(f"{arguments.images[0]} is not a file. Give images, as in FOLDER/*.jpg.")

    from ulcbm_lib.app.predict import print_predictions

    if isinstance(sys.stdout, io.TextIOWrapper):  # a name may be outside the terminal's alphabet
        sys.stdout.reconfigure(errors="backslashreplace")
    return min(1, print_predictions(arguments.run, arguments.images, arguments.json))


def _figures(arguments: Namespace) -> int:
    from ulcbm_lib.app.redraw import redraw

    print(f"Drew {len(redraw(arguments.folder))} figures in {arguments.folder}.", file=sys.stderr)
    return 0


def main(argv: Sequence[str] | None = None) -> int:
    try:
        arguments = parser().parse_args(argv)
        return {"run": _run, "predict": _predict, "figures": _figures}[arguments.command](arguments)
    except InputError as error:
        print(f"ulcbm: {error}", file=sys.stderr)
        return 1
    except OSError as error:
        print(f"ulcbm: {error}. Mend that and run again; finished work is kept.", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("ulcbm: stopped. The same command resumes the run.", file=sys.stderr)
        return 130
