"""`Trainer`: one data set's pixels, labels and trunk, for ProbCBM and its baselines."""

import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import compress
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save
from torch import Tensor, nn
from tqdm import tqdm

from ulcbm_lib.data.images import Dataset, Picture
from ulcbm_lib.data.options import PhotoRecipe, Recipe
from ulcbm_lib.data.spec import Attributes, DatasetSpec
from ulcbm_lib.epochs import TrainingSet
from ulcbm_lib.method.fitting import Schedule
from ulcbm_lib.method.probcbm.base import Sizes, Trunk
from ulcbm_lib.older import probcbm as older
from ulcbm_lib.pretrained import hub, trunks
from ulcbm_lib.pretrained.passes import decoded
from ulcbm_lib.store.checkpoints import stored_epochs
from ulcbm_lib.store.files import FORMAT, Damaged, content_hash, digest, read_tensors, write_tensors
from ulcbm_lib.store.fingerprint import code_key
from ulcbm_lib.store.memory_map import on_disk, rows_of
from ulcbm_lib.store.paths import cache_root
from ulcbm_lib.tensors import seeded

FIRST_TRAINED = {"all": 0, "last_stage": 7, "last_block": 8}  # of `trunks.resnet_blocks`
RESIZED = {224: 256, 299: 341}  # the side from which a photograph is cropped
BATCH = 32  # pictures that are in memory at once

Augment = Callable[[Tensor, int | None], Tensor]  # pixels, and the side to crop photographs to


@dataclass
class Trainer:
    dataset: Dataset
    attributes: Attributes
    recipe: Recipe
    spec: DatasetSpec
    seed: int
    device: torch.device
    bfloat16: bool
    folder: Path  # of the finished models
    stored_format: int = FORMAT  # if earlier, take the models that notebook 06 stored in that

    def __post_init__(self) -> None:
        if per_class := self.recipe.studied_per_class:
            studied = self.dataset.test.subset(len(self.dataset.class_names), per_class)
            self.dataset = replace(self.dataset, test=studied)
        self.photo = self.recipe if isinstance(self.recipe, PhotoRecipe) else None
        self.weights = self.photo and hub.find_weights(self.photo.weights, (trunks.RESNET_FILE,))
        revision = self.weights and self.weights.revision
        self.identity = {"revision": revision, "bfloat16": self.bfloat16}
        self.first_trained = FIRST_TRAINED[self.photo.trained] if self.photo else 0
        self.names = self.attributes.names
        groups = list(dict.fromkeys(self.attributes.groups))
        self.groups = torch.tensor([groups.index(group) for group in self.attributes.groups])
        self.test_labels = torch.tensor(self.attributes.labels(self.dataset.test))
        self.test_classes = torch.tensor(self.dataset.test.classes)
        self._training_set = cache(self._new_training_set)
        cropped = self.photo and self.spec.centre_crop and self.photo.image_size
        self.crop = cropped / RESIZED[cropped] if cropped else 1  # of a test image's side
        # What an occlusion aims at: a generated picture's first concept, or else all of them.
        self.targets = torch.empty(len(self.test_classes), 0)
        self.watched = torch.ones_like(self.test_labels)
        if contents := self.spec.contents:
            firsts = [next(iter(contents(p.name).items())) for p in self.dataset.test.pictures]
            self.targets = torch.tensor([box for _, box in firsts])
            self.watched = torch.tensor([[n == name for n in self.names] for name, _ in firsts])

    @cached_property
    def test_pixels(self) -> Tensor:
        """uint8 [images, 3, side, side]"""
        return self._unaugmented(self.dataset.test.pictures)

    @cached_property
    def test_inputs(self) -> Tensor:
        return self.inputs(self.test_pixels)

    def _unaugmented(self, pictures: Sequence[Picture]) -> Tensor:
        if not (self.photo and self.spec.centre_crop):
            return pixels_of(pictures, self.photo.image_size if self.photo else None)
        side = self.photo.image_size
        return trunks.centre_crops(pixels_of(pictures, RESIZED[side]), side)

    def inputs(
        self, pixels: Tensor, change: Callable[..., Tensor] = torch.clone, *beside: Tensor
    ) -> Tensor:
        """What a model reads: `change(pixels, *beside)`, after the blocks that never train."""
        batches = map(change, *(tensor.split(BATCH) for tensor in (pixels, *beside)))
        return on_disk(map(self._after_frozen, _shown(batches, "Preparing", len(pixels))))

    def train(
        self, kind: Any, trial: int, train: Callable[..., Any], augment: Augment, **changes: float
    ) -> Any:
        """A `kind` of model after `train`: loaded if it is stored, or continued, or else new.

        `changes` override the recipe, and models that differ only in their second stage share the
        first. A change to the data, the recipe or the code that these name trains a new one.
        """
        recipe = type(self.recipe).model_validate(self.recipe.model_dump() | changes)
        seed = int(digest(self.seed, trial)[:8], 16)
        data = self._training_set(augment)
        counts = len(self.names), len(self.dataset.class_names)
        sizes = Sizes(
            *counts, recipe.concept_dim, recipe.class_dim, recipe.samples, recipe.training_samples
        )
        code = code_key(kind, train, augment, trunks.small_blocks, trunks.resnet_blocks)
        files = self._files(f"{kind.name}-{trial}", code, seed, recipe)
        with seeded(seed):
            model = kind(trunk := self._trunk(), sizes)
        if earlier := self._earlier_files(kind.name, trial, seed, recipe):
            older.rebuild(model, trunk.blocks, self.stored_format)
        model.to(self.device, memory_format=torch.channels_last)

        def resume(stage: str, *state: Any) -> Iterable[int]:
            return stored_epochs((files | earlier)[stage], *state)

        steps = math.ceil(len(data.classes) / recipe.batch_size)
        first = Schedule(steps * recipe.epochs, recipe.batch_size, recipe.learning_rate, seed)
        second = replace(first, steps=steps * recipe.class_epochs)
        waits = self.photo.frozen_epochs if self.photo else 0
        return train(model, replace(data, resume=resume), first, second, recipe.p_replace, waits)

    def test_codes(self, model: Any, encode: Callable[[Any, Tensor], Tensor]) -> Tensor:
        """`encode(model, test_inputs)`, which the cache keeps for these weights and this code."""
        weights = content_hash(
            save({k: t.cpu().contiguous() for k, t in model.state_dict().items()})
        )
        code = code_key(type(model), encode, trunks.small_blocks, trunks.resnet_blocks)
        images = [picture.digest for picture in self.dataset.test.pictures]
        made_by = (
            weights,
            code,
            self.identity,
            self.recipe.model_dump(),
            self.device.type,
        )
        path = cache_root() / "codes" / f"{digest(made_by, images)}.safetensors"
        with suppress(FileNotFoundError, Damaged):
            return read_tensors(path)["codes"]
        write_tensors(path, {"codes": (codes := encode(model, self.test_inputs))})
        return codes

    def _files(self, name: str, code: str, seed: int, recipe: Recipe) -> dict[str, Path]:
        images = [picture.digest for picture in self.dataset.train.pictures]
        labels = content_hash(self.attributes.labels(self.dataset.train).tobytes())
        key = digest(code, images, self.dataset.train.classes, labels, self.identity, seed)
        unread = {"studied_per_class"}
        if recipe.training_samples is None:
            unread.add("training_samples")
        first = recipe.model_dump(exclude=unread | {"class_dim", "class_epochs", "p_replace"})
        second = recipe.model_dump(exclude=unread)
        return {
            stage: self.folder / f"{name}-{stage}-{digest(key, read)}.safetensors"
            for stage, read in {"concepts": first, "classes": second}.items()
        }

    def _earlier_files(self, name: str, trial: int, seed: int, recipe: Recipe) -> dict[str, Path]:
        files = {}
        if self.stored_format < 3:
            files = older.of_formats_1_and_2(self.folder, name, trial)
        elif code := older.CODE_KEYS.get(self.stored_format, {}).get(name):
            files = self._files(f"{name}-{trial}", code, seed, recipe)
        return {stage: path for stage, path in files.items() if path.exists()}

    def _trunk(self) -> Trunk:
        if not self.weights:
            return Trunk(trunks.small_blocks(), trunks.SMALL_WIDTH, False, self.bfloat16, (1, 2))
        blocks = trunks.resnet_blocks(self.weights)[self.first_trained :]
        ends = {max(end - self.first_trained, 0) for end in trunks.RESNET_STAGE_ENDS}
        return Trunk(blocks, trunks.RESNET_WIDTH, True, self.bfloat16, sorted(ends))

    @cached_property
    def _frozen(self) -> Any:
        assert self.weights
        with torch.random.fork_rng(devices=[]):  # its first weights must not use up a view's draws
            blocks: Any = nn.Sequential(*trunks.resnet_blocks(self.weights)[: self.first_trained])
        return blocks.to(self.device, memory_format=torch.channels_last).eval()

    @torch.no_grad()
    def _after_frozen(self, pixels: Tensor) -> Tensor:
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.bfloat16):
            features: Tensor = (
                self._frozen(pixels.to(self.device)) if self.first_trained else pixels
            )
        return features

    def _new_training_set(self, augment: Augment) -> TrainingSet:
        """Pixels and views are made when first asked for, so a stored model needs neither."""
        side = self.photo.image_size if self.photo else None
        train = self.dataset.train
        apart = torch.arange(len(train)) % 5 == 4  # a class's images stand together, by digest
        learnt, held = (list(compress(train.pictures, part)) for part in (~apart, apart))
        pixels = cache(lambda: pixels_of(learnt, side and RESIZED[side]))
        plain = cache(lambda: self.inputs(self._unaugmented(held)))

        @cache
        def kept(view: int) -> Tensor:
            with seeded(self.seed, "view", view):
                return self.inputs(pixels(), lambda batch: augment(batch, side))

        def batch(view: int, images: Tensor) -> Tensor:
            if self.recipe.views:
                return rows_of(kept(view), images).to(self.device)
            return self._after_frozen(augment(rows_of(pixels(), images).to(self.device), side))

        def set_of(inputs: Any, part: Tensor, validation: TrainingSet | None = None) -> TrainingSet:
            truth = self.attributes.labels(train), train.classes
            labels, classes = (torch.tensor(values)[part].to(self.device) for values in truth)
            return TrainingSet(inputs, self.recipe.views, labels, classes, validation)

        validation = set_of(lambda _, images: rows_of(plain(), images).to(self.device), apart)
        return set_of(batch, ~apart, validation if held else None)


def _shown(batches: Iterable[Any], title: str, images: int) -> Iterable[Any]:
    return tqdm(batches, title, math.ceil(images / BATCH), leave=False, position=0, delay=2)


def pixels_of(pictures: Sequence[Picture], side: int | None) -> Tensor:
    """uint8 [images, 3, side, side]. Without a `side`, the pictures keep their size."""
    opened = decoded([(picture, None) for picture in pictures], BATCH)
    shown = _shown(opened, "Reading", len(pictures))
    return on_disk(trunks.as_pixels(images, side) for images, _ in shown)
