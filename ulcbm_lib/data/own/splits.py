"""Which of a folder's pictures are for testing, where its owner has not said."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from ulcbm_lib.data.images import Dataset, Picture, Split
from ulcbm_lib.data.own.layout import MIN_IMAGES
from ulcbm_lib.store.files import digest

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


def draw(classes: Classes, known: Mapping[str, str], groups: Mapping[str, str]) -> dict[str, str]:
    """`known`, and a split for each picture that it lacks. All three are by a picture's digest.

    The pictures of a group stay together, and a picture with no group is one by itself. A group
    tests if its hash lies in the lowest fifth of all hashes, whatever other groups there are.
    Chance must not starve a small class or folder, so a class tests on at least one picture and at
    most half, or on at most a fifth if too few would be left for training. It keeps `MIN_IMAGES`
    for training if it has more than that.
    """
    members: dict[str, dict[str, str]] = {}  # each group's pictures and their classes, by its hash
    for name, pictures in classes.items():
        for picture in pictures:
            key = digest(groups[picture.digest]) if picture.digest in groups else picture.digest
            members.setdefault(key, {})[picture.digest] = name
    for most in 0.5, TEST_SHARE:
        room = {
            name: max(1, min(round(most * len(pictures)), len(pictures) - MIN_IMAGES))
            for name, pictures in classes.items()
        }
        splits = dict(known) | _sides(members, known, room)
        if sum(map(len, in_split(classes, splits, "train").values())) >= FEWEST_TRAINING:
            break
    return splits


def _sides(
    members: Mapping[str, Mapping[str, str]], known: Mapping[str, str], room: Mapping[str, int]
) -> dict[str, str]:
    """A group keeps its `known` side, unless it was on both. No class tests beyond its `room`."""
    earlier = {key: {known[d] for d in group if d in known} for key, group in members.items()}
    tested: Counter[str] = Counter()
    splits: dict[str, str] = {}
    for key in sorted(members, key=lambda key: (len(earlier[key]) != 1, key)):
        taken = Counter(members[key].values())
        if len(earlier[key]) == 1:
            tests = earlier[key] == {"test"}
        else:
            wanted = int(key[:8], 16) < TEST_SHARE * 16**8 or not all(tested[k] for k in taken)
            tests = wanted and all(tested[k] + count <= room[k] for k, count in taken.items())
        if tests:
            tested += taken
        splits |= dict.fromkeys(members[key], "test" if tests else "train")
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
