"""People's labels of a user's images, as the full table that ProbCBM learns from."""

import numpy as np
import pandas as pd

from ulcbm_lib.data.images import Dataset, Split
from ulcbm_lib.data.own.finder import ImageFinder
from ulcbm_lib.data.own.labels import joined, read_labels
from ulcbm_lib.data.spec import Attributes, Source
from ulcbm_lib.errors import InputError

NAMED = 10  # concepts in one note


def read_attributes(dataset: Dataset, source: Source) -> Attributes:
    """An image with no answer gets that of most of its class's training images.

    The paper's own labels are all of that kind. The values of one attribute form a group.
    """
    if not source.labels:
        raise InputError(
            "ProbCBM learns from people's labels. Name their file in the setting labels."
        )
    find = ImageFinder.of(dataset)
    files = [read_labels(path, find) for path in source.labels]
    notes = [f"{file.path.name}:{file.remarks}" for file in files if file.remarks]
    pictures = [*dataset.train.pictures, *dataset.test.pictures]
    answers = pd.Series(joined(files)[0], dtype=float).unstack().reindex(range(len(pictures)))

    trained = answers.iloc[: len(dataset.train)]
    varies = trained.nunique() == 2
    if not varies.any():
        raise InputError(
            f"{source.labels[0]} says both yes and no of no concept in the training images. "
            "ProbCBM needs both answers. Add some."
        )
    if not varies.all():
        constant = ", ".join(answers.columns[~varies][:NAMED])
        notes.append(f"No concept, since the training images lack a yes or a no: {constant}.")
    answers = answers.loc[:, varies]

    shares = trained.loc[:, varies].groupby(np.array(dataset.train.classes)).mean()
    for row, column in np.argwhere(shares.isna().to_numpy()):
        raise InputError(
            f"No training image of {dataset.class_names[shares.index[row]]!r} has an answer on "
            f"{shares.columns[column]!r}. ProbCBM needs one for each class. Add a yes or a no."
        )
    usual = (shares >= 0.5).loc[[*dataset.train.classes, *dataset.test.classes]].to_numpy()
    blank = answers.isna().to_numpy()
    table = np.where(blank, usual, answers == 1)
    notes.append(f"The labels give {table.shape[1]:,} concepts.")
    if blank.any():
        notes.append(
            f"{blank[: len(trained)].mean():.0%} of the training images' answers and "
            f"{blank[len(trained) :].mean():.0%} of the test images' are missing. Each is taken "
            "from most of its class's training images."
        )
    rows = {picture.digest: row for row, picture in enumerate(pictures)}

    def labels(split: Split) -> np.ndarray:
        return table[[rows[picture.digest] for picture in split.pictures]]

    names = list(answers.columns)
    return Attributes(names, [name.partition(":")[0] for name in names], labels, notes=notes)
