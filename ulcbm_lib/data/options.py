"""The settings that each data set has for itself: its subset, and ProbCBM's recipe."""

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


def _listed(value: Any) -> Any:
    """`cub` and `cub,scenes` are lists too."""
    if isinstance(value, str):
        return [item.strip() for item in value.split(",")]
    return value if isinstance(value, list | tuple) else [value]


T = TypeVar("T")
_distinct = AfterValidator(lambda items: list(dict.fromkeys(items)))
Several = Annotated[list[T], Field(min_length=1), BeforeValidator(_listed), _distinct]
Fraction = Annotated[float, Field(ge=0, le=1)]
AtLeastTwo = Annotated[int, Field(ge=2)]
Question = Literal["features", "superclasses", "surroundings"]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Subset(Section):
    """`None` means all: of the classes, or of a class's images."""

    classes: AtLeastTwo | None = None
    train_per_class: PositiveInt | None = None
    extra_per_class: Annotated[int, Field(ge=0)] | None = 0
    test_per_class: PositiveInt | None = None
    trained_trials: PositiveInt | None = None
    detector_size: Annotated[int, Field(ge=224, le=1536, multiple_of=32)] = 768
    questions: Several[Question] = ["features", "superclasses", "surroundings"]


class Recipe(Section):
    """How ProbCBM and its baselines train. The defaults are the paper's."""

    epochs: PositiveInt = 50
    class_epochs: PositiveInt = 20
    views: PositiveInt | None = None
    batch_size: PositiveInt = 128
    learning_rate: PositiveFloat = 0.01
    samples: PositiveInt = 50
    training_samples: PositiveInt | None = None
    studied_per_class: PositiveInt | None = None
    concept_dim: AtLeastTwo = 16
    class_dim: AtLeastTwo = 128
    p_replace: Fraction = 0.5


class PhotoRecipe(Recipe):
    """The same, from a pretrained ResNet-18."""

    weights: str = "timm/resnet18.tv_in1k@bbd144b3e5565108aad885f145491d11bc6ce807"
    image_size: Literal[224, 299] = 224
    trained: Literal["all", "last_stage", "last_block"] = "all"
    frozen_epochs: Annotated[int, Field(ge=0)] = 5
