"""A run of the notebooks, once its settings have passed: check, execute, report, and publish."""

import sys
from pathlib import Path

from ulcbm_lib.folder.staging import finish, unfinished
from ulcbm_lib.plots.catalogue import FIGURES
from ulcbm_lib.run import pipeline, preflight
from ulcbm_lib.run.publish import obstacle, publish
from ulcbm_lib.run.report import write_report
from ulcbm_lib.settings.schema import Settings


def run(settings: Settings, data: Path | None, out: Path, published: Path | None) -> None:
    datasets = preflight.load_datasets(settings, data, out)
    planned = {dataset.name: preflight.stages_for(dataset.name, settings) for dataset in datasets}
    if published and (problem := obstacle(published, settings.model_dump(), planned)):
        print(problem, file=sys.stderr)
    preflight.check(settings, datasets, out)
    with unfinished(out) as work:
        pipeline.run_all(settings, datasets, data, out)
        write_report(settings, datasets, work)
        finish(out, FIGURES)
    if published and (problem := publish(out, published)):
        print(problem, file=sys.stderr)
