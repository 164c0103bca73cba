"""Every setting, its range and its default. Profiles change the defaults."""

from collections.abc import Collection, Mapping
from functools import cache
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, PositiveFloat, PositiveInt, create_model

from ulcbm_lib.data import DATASETS, spec_of
from ulcbm_lib.data.options import AtLeastTwo, Fraction, Recipe, Section, Several, Subset
from ulcbm_lib.pretrained import DETECTORS, ENCODERS


def dotted(nested: Mapping[Any, Any], prefix: str = "") -> dict[str, Any]:
    """`{"alpha": {"div": 0.2}}` -> `{"alpha.div": 0.2}`."""
    flat: dict[str, Any] = {}
    for key, value in nested.items():
        name = f"{prefix}{key}"
        flat |= dotted(value, f"{name}.") if isinstance(value, Mapping) else {name: value}
    return flat


def _share(value: float) -> float:
    if not 0 < value < 1:
        raise ValueError("it should lie between 0 and 1, both excluded")
    return value


def _one_of(registry: Collection[str]) -> AfterValidator:
    def check(name: str) -> str:
        if name not in registry:
            raise ValueError(f"it should be one of {', '.join(registry)}")
        return name

    return AfterValidator(check)


Share = Annotated[float, AfterValidator(_share)]


class ConceptSettings(Section):
    file: str | None = None
    source: Literal["published", "local", "openai", "none"] = "published"
    model: str | None = None
    base_url: Annotated[str, Field(pattern="^https?://[^@?]+$")] | None = None
    repeats: PositiveInt = 2
    temperature: Annotated[float, Field(gt=0, le=2)] = 0.7


class FilterSettings(Section):
    max_characters: PositiveInt = 30
    class_similarity: Fraction = 0.92
    concept_similarity: Fraction = 0.95


class EncoderSettings(Section):
    backend: Annotated[str, _one_of(ENCODERS)] = "siglip"
    model: str = "google/siglip-base-patch16-224"
    architecture: str = "RN50-quickgelu"


class DetectorSettings(Section):
    backend: Annotated[str, _one_of(DETECTORS)] = "owlvit"
    model: str = "google/owlvit-base-patch32"
    architecture: Literal["swin-b", "swin-t"] = "swin-b"


class LocatedSettings(Section):
    model: str = "facebook/dinov2-small"
    trials: PositiveInt = 3


class Levels(Section):
    dis: Share = 0.7
    cov: Share = 0.2
    div: Share = 0.2
    false_presence: Share = 0.05


class AugmentationSettings(Section):
    rare_quantile: Fraction = 0.1
    target_quantile: Fraction = 0.5
    max_images: Annotated[int, Field(ge=0)] | None = None


class BaselineSettings(Section):
    compare: Literal["all", "none"] = "all"
    vlg_threshold: Share | None = None
    labo_candidates: PositiveInt | None = None


class TrainingSettings(Section):
    trials: PositiveInt | None = None
    steps: PositiveInt = 400
    min_steps: PositiveInt | None = None
    batch_size: AtLeastTwo = 256
    learning_rate: PositiveFloat = 0.002
    gamma_1: Annotated[float, Field(gt=0, le=1)] = 0.1
    nec: Several[PositiveInt] = [5, 10, 15, 20, 25]


class ProbcbmSettings(Section):
    trials: PositiveInt = 3


class RaySettings(Section):
    address: Annotated[str, Field(pattern=r"^(auto|[^/ ]+:\d+)$")] | None = None
    workers: PositiveInt | None = None


# Which column of a table of images has each role. No class can have a field called `class`.
HEADING: Any = (str | None, "auto")
ColumnSettings: Any = create_model(
    "ColumnSettings",
    __base__=Section,
    **dict.fromkeys(["image", "class", "group", "split"], HEADING),
)


class Settings(Section):
    papers: Several[Literal["ulcbm", "probcbm", "located", "meaning"]] = ["ulcbm", "probcbm"]
    appendix: Literal["none", "checks", "all"] = "none"
    datasets: Several[Annotated[str, _one_of(DATASETS)]] = ["scenes"]
    images: str | None = None
    columns: ColumnSettings = ColumnSettings()
    subset: Section = Section()
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    trials: PositiveInt = 10
    calibration_share: Share = 0.2
    concepts: ConceptSettings = ConceptSettings()
    filters: FilterSettings = FilterSettings()
    encoder: EncoderSettings = EncoderSettings()
    detector: DetectorSettings = DetectorSettings()
    located: LocatedSettings = LocatedSettings()
    control: Literal["paper", "false_presence"] = "paper"
    checked: str | None = None
    labels: str | list[str] | None = None
    discriminability: Literal["dis_per_box", "dis", "dis_printed"] = "dis_per_box"
    alpha: Levels = Levels()
    augmentation: AugmentationSettings = AugmentationSettings()
    baselines: BaselineSettings = BaselineSettings()
    training: TrainingSettings = TrainingSettings()
    probcbm: ProbcbmSettings = ProbcbmSettings()
    set_coverage: Share = 0.9
    device: Annotated[str, Field(pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$")] = "auto"
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    engine: Literal["local", "ray"] = "local"
    ray: RaySettings = RaySettings()

    def trained_trials(self, dataset: str) -> int:
        caps = self.training.trials, self.of(dataset).trained_trials
        return min([self.trials, *filter(None, caps)])

    @property
    def label_files(self) -> list[str]:
        return [self.labels] if isinstance(self.labels, str) else self.labels or []

    def of(self, dataset: str) -> Subset:
        chosen: Subset = getattr(self.subset, dataset)
        return chosen

    def recipe(self, dataset: str) -> Recipe:
        chosen: Recipe = getattr(self.probcbm, dataset)
        return chosen

    def differences(self, stored: Mapping[str, Any]) -> list[tuple[str, Any, Any]]:
        """Each setting that has another value in `stored`, with that value and today's."""
        ours = dotted(self.model_dump())
        return [(k, stored[k], v) for k, v in ours.items() if stored.get(k, v) != v]


@cache
def with_sections(*datasets: str) -> type[Settings]:
    """`Settings`, with `subset.NAME` for these data sets and `probcbm.NAME` where there is one."""

    def extended(base: type[Section], sections: Mapping[str, type[Section] | None]) -> Any:
        fields: Any = {name: (kind, kind()) for name, kind in sections.items() if kind}
        return create_model(base.__name__, __base__=base, **fields)

    subset = extended(Section, dict.fromkeys(datasets, Subset))
    probcbm = extended(ProbcbmSettings, {name: spec_of(name).recipe for name in datasets})
    kind: type[Settings] = extended(Settings, {"subset": subset, "probcbm": probcbm})
    return kind
