"""Which of a folder's pictures are for testing, where its owner has not said."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from ulcbm_lib.app.inputs.layout import MIN_IMAGES
from ulcbm_lib.data.images import Dataset, Picture, Split

TEST_SHARE = 0.2
FEWEST_TRAINING = 20  # that the default levels need

Classes = dict[str, list[Picture]]  # each class's, by rising digest


def as_split(classes: Classes) -> Split:
    return Split(
        [picture for pictures in classes.values() for picture in pictures],
        [index for index, pictures in enumerate(classes.values()) for _ in pictures],
    )


def in_split(classes: Classes, splits: Mapping[str, str], split: str) -> Classes:
    return {
        name: [p for p in pictures if splits[p.digest] == split]
        for name, pictures in classes.items()
    }


def draw(classes: Classes, known: Mapping[str, str]) -> dict[str, str]:
    """`known`, and a split for each picture that it lacks.

    A picture tests if its digest lies in the lowest fifth of all digests, whatever other pictures
    there are. Chance must not starve a small class or folder, so a class tests on at least one
    picture and at most half, or on at most a fifth if too few would be left for training. It keeps
    `MIN_IMAGES` for training if it has more than that.
    """
    for most in 0.5, TEST_SHARE:
        splits = dict(known)
        for pictures in classes.values():
            new = [picture.digest for picture in pictures if picture.digest not in known]
            tested = sum(known.get(picture.digest) == "test" for picture in pictures)
            drawn = sum(int(digest[:8], 16) < TEST_SHARE * 16**8 for digest in new)
            spare = min(round(most * len(pictures)), len(pictures) - MIN_IMAGES)
            count = max(1, min(tested + drawn, spare)) - tested
            splits |= {d: "test" if rank < count else "train" for rank, d in enumerate(new)}
        if sum(map(len, in_split(classes, splits, "train").values())) >= FEWEST_TRAINING:
            break
    return splits


@dataclass(frozen=True)
class EarlierSplit:
    """What an earlier run knows of the split. Format 1 stored no `splits`, only the other two."""

    splits: Mapping[str, str] = field(default_factory=dict)
    fingerprint: str | None = None
    tested: Collection[str] = ()  # names

    def known(self, classes: Classes) -> Mapping[str, str]:
        """Format 1 tested on each class's smallest digests, exactly a fifth of them."""
        if self.splits:
            return self.splits
        splits = {
            picture.digest: "test" if rank < round(TEST_SHARE * len(pictures)) else "train"
            for pictures in classes.values()
            for rank, picture in enumerate(pictures)
        }
        both = (as_split(in_split(classes, splits, split)) for split in ("train", "test"))
        if Dataset("own", list(classes), *both).fingerprint() == self.fingerprint:
            return splits
        splits = {}
        for pictures in classes.values():
            if named := [picture.digest for picture in pictures if picture.name in self.tested]:
                splits |= {p.digest: "train" for p in pictures if p.digest > named[-1]}
                splits |= dict.fromkeys(named, "test")
        return splits
