"""Every setting, its range and its default. Profiles change the defaults."""

from typing import Annotated, Any, Literal, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveFloat,
    PositiveInt,
)


def _share(value: float) -> float:
    if not 0 < value < 1:
        raise ValueError("it should lie between 0 and 1, both excluded")
    return value


def _listed(value: Any) -> Any:
    """`cub` and `cub,scenes` are lists too."""
    if isinstance(value, str):
        return [item.strip() for item in value.split(",")]
    return value if isinstance(value, list | tuple) else [value]


def _distinct(items: list[Any]) -> list[Any]:
    return list(dict.fromkeys(items))


T = TypeVar("T")
Several = Annotated[
    list[T], Field(min_length=1), BeforeValidator(_listed), AfterValidator(_distinct)
]
Share = Annotated[float, AfterValidator(_share)]
Fraction = Annotated[float, Field(ge=0, le=1)]
DatasetName = Literal["cifar10", "cifar100", "cub", "scenes", "digits", "awa2", "own"]
Question = Literal["features", "superclasses", "surroundings"]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Subset(Section):
    """`None` means all: of the classes, or of a class's images."""

    classes: Annotated[int, Field(ge=2)] | None = None
    train_per_class: PositiveInt | None = None
    test_per_class: PositiveInt | None = None


class DatasetSettings(Subset):
    detector_size: Annotated[int, Field(ge=224, le=1536, multiple_of=32)] = 768
    questions: Several[Question] = ["features", "superclasses", "surroundings"]


class SubsetSettings(Section):
    cifar10: DatasetSettings = DatasetSettings()
    cifar100: DatasetSettings = DatasetSettings()
    cub: DatasetSettings = DatasetSettings()
    scenes: DatasetSettings = DatasetSettings()
    own: DatasetSettings = DatasetSettings()
    digits: Subset = Subset()
    awa2: Subset = Subset()


class ConceptSettings(Section):
    file: str | None = None
    source: Literal["published", "local", "openai"] = "published"
    model: str | None = None
    base_url: Annotated[str, Field(pattern="^https?://[^@?]+$")] | None = None
    repeats: PositiveInt = 2
    temperature: Annotated[float, Field(gt=0, le=2)] = 0.7


class FilterSettings(Section):
    max_characters: PositiveInt = 30
    class_similarity: Fraction = 0.92
    concept_similarity: Fraction = 0.95


class EncoderSettings(Section):
    backend: Literal["siglip", "open_clip"] = "siglip"
    model: str = "google/siglip-base-patch16-224"
    architecture: str = "RN50-quickgelu"


class DetectorSettings(Section):
    backend: Literal["owlvit", "grounding_dino"] = "owlvit"
    model: str = "google/owlvit-base-patch32"
    architecture: Literal["swin-b", "swin-t"] = "swin-b"


class Levels(Section):
    dis: Share = 0.7
    cov: Share = 0.2
    div: Share = 0.2
    false_presence: Share = 0.05


class AugmentationSettings(Section):
    rare_quantile: Fraction = 0.1
    target_quantile: Fraction = 0.5
    windows: Several[Share] = [0.25, 0.15]
    max_images: Annotated[int, Field(ge=0)] | None = None


class BaselineSettings(Section):
    compare: Literal["all", "none"] = "all"
    vlg_threshold: Share | None = None
    labo_candidates: PositiveInt | None = None
    labo_per_class: PositiveInt = 50


class TrainingSettings(Section):
    steps: PositiveInt = 400
    min_steps: PositiveInt | None = None
    batch_size: Annotated[int, Field(ge=2)] = 256
    learning_rate: PositiveFloat = 0.002
    folds: Annotated[int, Field(ge=1, le=5)] = 5
    gamma_1: Annotated[float, Field(gt=0, le=1)] = 0.1
    beta: Annotated[float, Field(gt=0, le=1)] = 0.99
    nec: Several[PositiveInt] = [5, 10, 15, 20, 25]


class Recipe(Section):
    """How ProbCBM and its baselines train on one data set. The defaults are the paper's."""

    epochs: PositiveInt = 50
    class_epochs: PositiveInt = 20
    views: PositiveInt | None = None
    batch_size: PositiveInt = 32
    learning_rate: PositiveFloat = 0.01
    samples: PositiveInt = 50
    concept_dim: Annotated[int, Field(ge=2)] = 16
    class_dim: Annotated[int, Field(ge=2)] = 128
    p_replace: Fraction = 0.5


class DigitRecipe(Recipe):
    handwriting: Literal["mnist", "scikit-learn"] = "mnist"
    epochs: PositiveInt = 30
    class_dim: Annotated[int, Field(ge=2)] = 32


class PhotoRecipe(Recipe):
    weights: str = "timm/resnet18.tv_in1k@bbd144b3e5565108aad885f145491d11bc6ce807"
    image_size: Literal[224, 299] = 224
    trained: Literal["all", "last_stage", "last_block"] = "all"
    frozen_epochs: Annotated[int, Field(ge=0)] = 5


class ProbcbmSettings(Section):
    trials: PositiveInt = 3
    digits: DigitRecipe = DigitRecipe()
    cub: PhotoRecipe = PhotoRecipe()
    awa2: PhotoRecipe = PhotoRecipe()


class RaySettings(Section):
    address: Annotated[str, Field(pattern=r"^(auto|[^/ ]+:\d+)$")] | None = None
    workers: PositiveInt | None = None


class Settings(Section):
    papers: Several[Literal["ulcbm", "probcbm"]] = ["ulcbm", "probcbm"]
    appendix: Literal["none", "audit", "all"] = "none"
    datasets: Several[DatasetName] = ["scenes"]
    images: str | None = None
    subset: SubsetSettings = SubsetSettings()
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    trials: PositiveInt = 10
    calibration_share: Share = 0.2
    concepts: ConceptSettings = ConceptSettings()
    filters: FilterSettings = FilterSettings()
    encoder: EncoderSettings = EncoderSettings()
    detector: DetectorSettings = DetectorSettings()
    scorer: Literal["auto", "detector", "verified"] = "auto"
    control: Literal["paper", "false_presence"] = "paper"
    checked: str | None = None
    discriminability: Literal["dis", "dis_printed"] = "dis"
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

    @property
    def verifies(self) -> bool:
        return self.scorer == "verified" or (self.scorer, self.control) == (
            "auto",
            "false_presence",
        )

    @property
    def method(self) -> str:
        """Labels that depart from the paper's do not go by its name."""
        return "ulcbm-verified" if self.verifies or self.control != "paper" else "ulcbm"

    def of(self, dataset: str) -> DatasetSettings:
        chosen: DatasetSettings = getattr(self.subset, dataset)
        return chosen

    def recipe(self, dataset: str) -> Recipe:
        chosen: Recipe = getattr(self.probcbm, dataset)
        return chosen
