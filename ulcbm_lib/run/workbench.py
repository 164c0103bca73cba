"""`Workbench`: one data set's pixels and labels, and the ProbCBM models stored for it."""

import hashlib
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import TypeVar

import torch
from PIL import Image
from torch import Tensor, nn
from torchvision.transforms.v2.functional import center_crop, pil_to_tensor
from tqdm import tqdm

from ulcbm_lib.data import cub_parts, digits
from ulcbm_lib.data.images import Split
from ulcbm_lib.method import probcbm
from ulcbm_lib.method.probcbm import transforms
from ulcbm_lib.method.probcbm.base import ConceptModel, Sizes, Trunk
from ulcbm_lib.method.probcbm.baselines import CBM, CEM, DropoutCBM
from ulcbm_lib.method.probcbm.model import DeterministicProbCBM, ProbCBM
from ulcbm_lib.method.probcbm.training import Feed, Plan, State, class_stage, concept_stage, seeded
from ulcbm_lib.pretrained import hub, trunks
from ulcbm_lib.run import inputs
from ulcbm_lib.run.files import Damaged, digest, read_tensors, write_bytes, write_tensors
from ulcbm_lib.run.notebook import Run
from ulcbm_lib.run.passes import decoded
from ulcbm_lib.run.places import cache_root
from ulcbm_lib.run.settings import PhotoRecipe, Recipe
from ulcbm_lib.run.spill import on_disk

M = TypeVar("M", bound=nn.Module)
MODELS: dict[str, Callable[[Trunk, Sizes], ConceptModel]] = {
    "probcbm": ProbCBM,
    "probcbm-deterministic": DeterministicProbCBM,
    "cbm": CBM,
    "cbm-mc-dropout": DropoutCBM,
    "cem": CEM,
}
TRAINING_CODE = ("base", "baselines", "embedding", "model", "training", "transforms")
FIRST_TRAINED = {"all": 0, "last_stage": 7, "last_block": 8}  # of `trunks.resnet_blocks`
BATCH = 32  # pictures that are in memory at once
RESIZED = {224: 256, 299: 341}  # the side from which a photograph is cropped


def _changed(recipe: Recipe, changes: Mapping[str, object]) -> Recipe:
    return type(recipe).model_validate({**recipe.model_dump(), **changes})


def _batches(pixels: Tensor, title: str) -> Iterable[Tensor]:
    return tqdm(pixels.split(BATCH), title, leave=False, position=0, delay=2)


def _pixels(split: Split, side: int) -> Tensor:
    def batch(images: list[Image.Image]) -> Tensor:
        resized = (image.resize((side, side), Image.Resampling.BILINEAR) for image in images)
        return torch.stack([pil_to_tensor(image) for image in resized])

    opened = decoded([(picture, None) for picture in split.pictures], BATCH)
    shown = tqdm(opened, "Reading", math.ceil(len(split) / BATCH), leave=False, delay=2)
    return on_disk(batch(images) for images, _ in shown)


class Workbench:
    """`changes` override the data set's recipe."""

    def __init__(self, run: Run, **changes: object) -> None:
        self.run, self.dataset = run, run.dataset
        self.recipe = _changed(run.settings.recipe(self.dataset.name), changes)
        self.photo = self.recipe if isinstance(self.recipe, PhotoRecipe) else None
        self.device = run.device
        self.bfloat16 = hub.pick_dtype(run.settings.precision, self.device) == torch.bfloat16
        self.weights = self.photo and hub.find_weights(self.photo.weights, (trunks.RESNET_FILE,))
        self.identity = {
            "revision": self.weights and self.weights.revision,
            "bfloat16": self.bfloat16,
        }
        self.paper_occlusion = 64 / 299 if self.photo else 0.5
        self.first_trained = FIRST_TRAINED[self.photo.trained] if self.photo else 0

        attributes = inputs.load_attributes(self.dataset, run.data)
        self.names, self.group_names = attributes.names, list(dict.fromkeys(attributes.groups))
        self.groups = torch.tensor([self.group_names.index(group) for group in attributes.groups])
        self.train_labels = torch.tensor(attributes.labels(self.dataset.train))
        self.test_labels = torch.tensor(attributes.labels(self.dataset.test))
        self.test_classes = torch.tensor(self.dataset.test.classes)

    @cached_property
    def test_pixels(self) -> Tensor:
        if not self.photo:
            return _pixels(self.dataset.test, 2 * digits.SIDE)
        side = self.photo.image_size
        whole = self.dataset.name == "awa2"
        cropped: Tensor = center_crop(
            _pixels(self.dataset.test, side if whole else RESIZED[side]), side
        )
        return cropped

    def inputs(self, pixels: Tensor) -> Tensor:
        """What a model reads: the pixels, after the part of the trunk that never trains."""
        if not self.first_trained:
            return pixels
        return on_disk(map(self._after_frozen, _batches(pixels, "Frozen stages")))

    def occlude(self, share: float) -> Tensor:
        """The test pixels with a grey centre patch; on `digits`, with part of a digit hidden."""
        batches = self.test_pixels.split(BATCH)
        if self.photo:
            return on_disk(transforms.centre_patch(batch, share) for batch in batches)
        places = self._hidden[0].split(BATCH)
        return on_disk(map(partial(transforms.hide_digit, share=share), batches, places))

    @property
    def watched(self) -> Tensor:
        """The concepts [N, C] that `occlude` bears on: the hidden digit, or else all."""
        if self.photo:
            return torch.ones_like(self.test_labels)
        return self._hidden[1][:, None] == torch.arange(len(self.names))

    def parts_under_patch(self) -> dict[str, Tensor]:
        """The concepts [N, C] with a part under the paper's patch, and those with one in view.

        It is empty unless the data set marks its parts, as CUB does.
        """
        root = self.run.data or cache_root() / "data"
        places = cub_parts.locate(root, self.dataset.test) if self.dataset.name == "cub" else None
        if places is None or not self.photo:
            return {}
        crop = self.photo.image_size / RESIZED[self.photo.image_size]
        reach = 2 * abs(places - 0.5).max(axis=-1) / crop  # 1 at the edge of the test crop
        parts = cub_parts.of_concepts(self.names).T
        covered, seen = (torch.tensor((reach < edge) @ parts) for edge in (self.paper_occlusion, 1))
        return {"covered": covered, "in view": seen & ~covered}

    @cached_property
    def _hidden(self) -> tuple[Tensor, Tensor]:
        """Each test picture's first filled quadrant, and the digit there. Places are random."""
        layouts = [digits.quadrants(picture) for picture in self.dataset.test.pictures]
        places = [int(layout[0] == "-") for layout in layouts]
        found = [int(layout[place]) for layout, place in zip(layouts, places, strict=True)]
        return torch.tensor(places), torch.tensor(found)

    def model(self, method: str, trial: int, **changes: float) -> ConceptModel:
        """The trained model: loaded if it is stored, continued if it was stopped, or else new.

        `changes` override the recipe. Models that differ only in their second stage share the
        first. A change to the data, the recipe or the training code trains a new one.
        """
        recipe = _changed(self.recipe, changes)
        seed = int(digest(self.run.settings.seed, trial)[:8], 16)
        counts = len(self.names), len(self.dataset.class_names)
        sizes = Sizes(*counts, recipe.concept_dim, recipe.class_dim, recipe.samples)
        with seeded(seed):
            model = self._placed(MODELS[method](self._trunk(), sizes))

        first = recipe.model_dump(exclude={"class_dim", "class_epochs", "p_replace"})
        plan = Plan(recipe.epochs, recipe.batch_size, recipe.learning_rate, seed)
        frozen_epochs = self.photo.frozen_epochs if self.photo else 0
        stage = partial(concept_stage, model, self._feed, plan, frozen_epochs)
        self._resume(f"{method}-{trial}-concepts", (first, seed), plan.epochs, stage)

        plan = replace(plan, epochs=recipe.class_epochs)
        stage = partial(class_stage, model, self._feed, plan, recipe.p_replace)
        self._resume(f"{method}-{trial}-classes", (recipe.model_dump(), seed), plan.epochs, stage)
        return model.eval().requires_grad_(False)

    def _resume(
        self, name: str, key: object, epochs: int, stage: Callable[[State], Iterator[State]]
    ) -> None:
        """The stage trains in the cache, and the run's folder gets a copy when it is finished."""
        file = f"{name}-{digest(key, self._provenance)[:12]}.safetensors"
        path, copy = cache_root() / "trained" / file, self.run.kept / "models" / file
        start = read_tensors(copy) if copy.exists() else {}
        with suppress(FileNotFoundError, Damaged):
            start = start or read_tensors(path)
        done = int(start.get("epochs", 0))
        for state in tqdm(stage(start), name, epochs, False, initial=done, position=0, delay=1):
            write_tensors(path, state)
        if path.exists() and not copy.exists():
            write_bytes(copy, path.read_bytes())

    @cached_property
    def _provenance(self) -> str:
        files = [Path(probcbm.__file__).with_stem(name) for name in TRAINING_CODE]
        code = [path.read_text(encoding="utf-8") for path in [*files, Path(trunks.__file__)]]
        images = [picture.digest for picture in self.dataset.train.pictures]
        labels = hashlib.sha256(self.train_labels.numpy().tobytes()).hexdigest()
        return digest(code, images, self.dataset.train.classes, labels, self.identity)

    def _trunk(self) -> Trunk:
        if not self.weights:
            return Trunk(trunks.small_blocks(), trunks.SMALL_WIDTH, False, self.bfloat16)
        blocks = trunks.resnet_blocks(self.weights)[self.first_trained :]
        if len(blocks) == 1:  # so that MC dropout acts before the block, as well as after it
            blocks.insert(0, nn.Identity())
        return Trunk(blocks, trunks.RESNET_WIDTH, True, self.bfloat16)

    @cached_property
    def _frozen(self) -> nn.Module:
        assert self.weights
        with torch.random.fork_rng(devices=[]):  # its first weights must not use up a view's draws
            blocks = trunks.resnet_blocks(self.weights)[: self.first_trained]
        return self._placed(nn.Sequential(*blocks)).eval()

    @torch.no_grad()
    def _after_frozen(self, pixels: Tensor) -> Tensor:
        pixels = pixels.to(self.device)
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.bfloat16):
            features: Tensor = self._frozen(pixels) if self.first_trained else pixels
        return features

    def _placed(self, module: M) -> M:
        """On the device, in the memory layout that convolutions run fastest in."""
        module.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        return module

    @cached_property
    def _feed(self) -> Feed:
        """Pixels and views are made when first asked for, so a stored model needs neither."""
        side = RESIZED[self.photo.image_size] if self.photo else 2 * digits.SIDE
        pixels = cache(partial(_pixels, self.dataset.train, side))

        def augmented(batch: Tensor) -> Tensor:
            if self.photo:
                batch = transforms.augment_photographs(batch, self.photo.image_size)
                return self._after_frozen(batch)
            return transforms.augment_digits(batch)

        @cache
        def kept(view: int) -> Tensor:
            with seeded(self.run.settings.seed, "view", view):
                return on_disk(map(augmented, _batches(pixels(), "Augmenting")))

        def batch(view: int, images: Tensor) -> Tensor:
            found = kept(view)[images] if self.recipe.views else augmented(pixels()[images])
            return found.to(self.device)

        classes = torch.tensor(self.dataset.train.classes).to(self.device)
        return Feed(batch, self.recipe.views, self.train_labels.to(self.device), classes)
