"""Exported from notebooks/appendix/located.ipynb. Edit the cells there."""

from dataclasses import dataclass
from torch import Tensor
from ulcbm_lib.method.located.colours import NAMES
from ulcbm_lib.method.located.maps import View
from ulcbm_lib.method.located.model import colour_shares
from ulcbm_lib.method.located.phrases import Phrase
from ulcbm_lib.method.located.phrases import colour_masks
from ulcbm_lib.method.located.phrases import share_needed
from ulcbm_lib.method.located.teacher import better_half
import torch
import torch.nn.functional as F


@dataclass(frozen=True)
class Task:
    phrases: list[Phrase]
    listed: Tensor  # [classes, concepts]
    found: Tensor  # [classes, concepts]: whether the class has the part
    part: Tensor  # [concepts]: its row of a view, which is the last if it has no map


OUTCOMES = "verified", "confirmed", "part not found", "colour not seen", "denied", "unverified"


@dataclass(frozen=True)
class Verdicts:
    part: Tensor
    needed: Tensor
    rates: Tensor  # [classes, concepts]
    answered: Tensor  # [classes, concepts]: how many answers there are
    outcomes: Tensor  # [classes, concepts]: places in OUTCOMES


def judge(task: Task, view: View, classes: Tensor, answers: Tensor) -> Verdicts:
    whole, said_yes = view.seen.shape[1] - 1, (answers == 1).float()
    missed = ((view.seen[:, task.part] - 0.5) * said_yes).sum(dim=0) < -0.5
    part = task.part.masked_fill(missed, whole)
    seen, members = view.seen[:, part], F.one_hot(classes, len(task.listed)).float().T
    masks = torch.stack(list(map(colour_masks, task.phrases)))
    shares, around = (colour_shares(view, own, masks) for own in (part, part * 0 + whole))
    needed = torch.tensor(list(map(share_needed, task.phrases))).float() * (part < whole)
    outdoors = masks[:, 0, NAMES.index("blue") :].amax(dim=1)  # or green, or olive
    coloured = (
        better_half((shares - outdoors * around / 2).clamp(min=0) * seen, classes, len(members))
        >= needed
    )
    yes, no = members @ said_yes, members @ ((answers == 0) * seen)
    denied = (yes == 0) & (no > 2.5)
    rates = (yes + (task.listed & task.found & coloured)) / (yes + no + 1) * ~denied
    outcomes = (
        torch.where(task.found, 3 * ~coloured, 2).masked_fill(denied, 4).masked_fill(yes > 0, 1)
    )
    overruled = (((shares < needed / 4).float() - 0.2) * said_yes).sum(dim=0) > 0.5
    return Verdicts(part, needed * ~overruled, rates, yes + no, outcomes)


UNVERIFIED = 0.49


def unverified(task: Task, verdicts: Verdicts) -> Tensor:
    """[classes, concepts]"""
    has = verdicts.rates > 0
    _, kind, alike = has.unique(dim=0, return_inverse=True, return_counts=True)
    parts = (has.float() @ F.one_hot(verdicts.part).float()).count_nonzero(dim=1)
    bare = (parts < 2) | (alike[kind] > 1)
    standing = task.listed & (verdicts.outcomes != OUTCOMES.index("denied"))
    return standing & bare[:, None] & ~has.any(dim=0)


def labels_for(
    task: Task, verdicts: Verdicts, shares: Tensor, classes: Tensor, answers: Tensor
) -> tuple[Tensor, Tensor]:
    """The labels [images, concepts], and their weights."""
    coloured, part = verdicts.needed > 0, verdicts.part
    bare = torch.tensor([not phrase.words for phrase in task.phrases])
    given = (verdicts.rates * coloured).T
    colours = torch.zeros(int(part.max()) + 1, len(task.listed)).index_add(0, part, given)[part].T
    unasked = ~task.listed & (verdicts.answered == 0)
    visible = (20 * shares / verdicts.needed).clamp(max=1).where(coloured, 1)
    labels = (verdicts.rates[classes] * visible).lerp(shares, 0.15 * coloured)
    labels = labels.where(
        ~(unasked & coloured & (colours == 0))[classes], (1.5 * shares).clamp(max=1)
    )
    no_list = ~task.listed.any(dim=0) & ~coloured & (answers >= 0).any(dim=0)
    weights = (~(unasked & (bare & task.found | no_list)))[classes].float()
    return labels.where(answers < 0, answers), weights.masked_fill(answers >= 0, 3)
