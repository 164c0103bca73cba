import torch

from ulcbm_lib.app import estimate
from ulcbm_lib.pretrained.clip import Clip
from ulcbm_lib.run import inputs
from ulcbm_lib.run.preflight import load_datasets
from ulcbm_lib.run.profile import load_settings


def test_what_the_cache_holds_is_not_counted_again(tmp_path, monkeypatch):
    counted = []
    monkeypatch.setattr(estimate, "_seconds", lambda operations, _: counted.append(operations) or 0)
    monkeypatch.setattr(Clip, "images", lambda _, images: torch.ones(len(images), 2))
    few = {"train_per_class": 2, "test_per_class": 1}
    settings = load_settings(
        "demo", {"datasets": "scenes", "papers": "ulcbm", "subset.scenes": few}
    )
    (dataset,) = datasets = load_datasets(settings, None, tmp_path)
    estimate.whole_run(settings, datasets, tmp_path)
    inputs.encoder(settings).images(dataset.train.pictures)
    estimate.whole_run(settings, datasets, tmp_path)
    grounding = 12 * estimate.OTHER_GROUNDING / 4  # at 384 px
    assert counted == [grounding + images * estimate.ENCODING["open_clip"] for images in (18, 6)]
