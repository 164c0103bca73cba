"""Exported from notebooks/located/model.ipynb. Edit the cells there."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Config:
    whitening: float = 0.45  # the power of the variances by which the features are divided
    top_cells: int = 4  # that decide whether a map's concept is present
    first_cells: int = 100  # and as many when training starts
    steps: int = 200  # at least
    learning_rate: float = 0.01
    weight_decay: float = 3
    balance: float = 0.7  # at 1, the yes and the no of a class's map weigh the same in all
    box_heat: float = 0.4  # a box holds the cells with this share of the peak's heat
    kinds: int = 3  # found concepts a class, before merging
    alike: float = 0.9  # the cosine between two found concepts' heat at which they merge
    sharpness: float = 2  # of the probabilities that the class layer reads
    named_penalty: float = 0.15
    found_penalty: float = 0.4
    focus: float = 3  # the power of a map's heat by which its pixels count
    colour_weight: float = 0.6  # of a colour's share of those pixels, in a concept's logit
    chroma: float = 1.9  # how much more vivid a colour's name is than its pixels
    colour_margin: float = 2  # in units of CIELAB
    colour_share: float = 0.04  # of a part's pixels, to verify a colour
    colour_label: float = 0.2  # the weight of that share in a concept's label
    unsaid: float = 0.5  # the share from which a class is not taught to lack an unlisted colour
    least_clarity: float = 2.8  # of images in which the detector is believed
    slack: float = 1.2  # how far a part may score below that clarity
    vouchers: int = 3  # classes that list a part, for it to need no score
    cutout: tuple[float, ...] = (0.2, 0.6)  # the least and the largest side of a cover or a crop
    reader_penalty: float = 0.5
    enough: int = 3  # answers that overrule a class's list
