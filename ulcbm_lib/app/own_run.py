"""A run on a user's images: read, fit, write. Each step hands its result to the next."""

import time
from pathlib import Path

from ulcbm_lib.app import messages
from ulcbm_lib.app.fitting import fit_model
from ulcbm_lib.app.reading import read_inputs
from ulcbm_lib.app.writing import write_for_review, write_results
from ulcbm_lib.data.own.layout import Layout
from ulcbm_lib.folder.manifest import write_settings
from ulcbm_lib.folder.staging import finish, unfinished
from ulcbm_lib.plots.catalogue import FIGURES
from ulcbm_lib.settings.schema import Settings
from ulcbm_lib.store.paths import MANIFEST


def run_own(settings: Settings, layout: Layout, out: Path) -> None:
    started = time.monotonic()
    inputs = read_inputs(settings, layout, out)
    messages.announce(inputs)
    with unfinished(out) as work:
        write_settings(settings, work)
        if not (out / MANIFEST).exists():  # so that a person can start on them during the run
            write_for_review(inputs, {}, out)
        results = fit_model(inputs)
        write_results(inputs, results, time.monotonic() - started, work)
        inputs.archive.write(out)  # before anything shows the new ids
        finish(out, FIGURES, watched=".csv")
        write_for_review(inputs, results.predictor.model.about["found"], out)
    messages.summarise(inputs, results, out)
