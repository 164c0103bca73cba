"""`ulcbm run`, once its settings have passed: check, execute, report, and publish."""

import sys
from functools import partial
from pathlib import Path

from ulcbm_lib.app import estimate, own
from ulcbm_lib.app.report import write_report
from ulcbm_lib.run import pipeline, preflight
from ulcbm_lib.run.figures import FIGURES
from ulcbm_lib.run.publish import obstacle, publish
from ulcbm_lib.run.settings import Settings
from ulcbm_lib.run.staging import finish, unfinished


def run(settings: Settings, data: Path | None, out: Path, published: Path | None) -> None:
    datasets = preflight.load_datasets(settings, data, out)
    planned = {dataset.name: preflight.stages_for(dataset.name, settings) for dataset in datasets}
    if published and (problem := obstacle(published, settings.model_dump(), planned)):
        print(problem, file=sys.stderr)
    preflight.check(settings, datasets, out)
    mine = datasets[0] if settings.images else None
    if mine:
        own.announce(mine, settings, out)
    else:
        left = estimate.in_words(estimate.whole_run(settings, datasets, out))
        print(f"Expect about {left}. If you stop it, the same command resumes.", file=sys.stderr)
    with unfinished(out) as work:
        after_concepts = partial(own.check_pools, mine, settings, out, work) if mine else None
        pipeline.run_all(settings, datasets, data, out, after_concepts)
        sheet = own.sheet_for(mine, settings, out, work) if mine else None
        write_report(settings, datasets, work, sheet)
        finish(out, FIGURES)
        if mine:
            own.hand_out(mine, settings, out, out)
            own.summarise(mine, settings, out, sheet)
    if published and (problem := publish(out, published)):
        print(problem, file=sys.stderr)
