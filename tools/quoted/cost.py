"""The tables of the page on cost."""

from collections.abc import Callable

from tools.quoted.lookup import grid, table

IMAGENET_TRAIN, IMAGENET_TEST = 1_281_167, 50_000


def _ratio(value: float) -> str:
    return f"{value:,.{0 if value >= 100 else 2}f}"


def speed() -> str:
    return grid(
        ["Task", "Baseline", "Work", "Seconds: ours, theirs", "Times as fast", "Difference"],
        (
            [
                f"`{row['task']}`",
                f"`{row['baseline']}`",
                row["work"],
                f"{row['seconds']:.3g}, {row['baseline_seconds']:.3g}",
                f"**{_ratio(row['speedup'])}** "
                f"({_ratio(row['lowest'])} to {_ratio(row['highest'])})",
                f"{row['difference']:.1g}, of {row['tolerance']:g} allowed",
            ]
            for row in table("speed").to_dict("records")
        ),
    )


def imagenet() -> str:
    largest = table("scaling").groupby("stage").last()
    each = largest["seconds"] / largest["images"]
    work = {
        "Grounding at 768 px": ("grounding", IMAGENET_TRAIN),
        "Encoding": ("encoding", IMAGENET_TRAIN + IMAGENET_TEST),
    }
    return grid(
        ["Estimate", "Images", "Images a second", "Days on these two cores"],
        (
            [title, f"{count:,}", f"{1 / each[stage]:.1f}", f"{count * each[stage] / 86400:.0f}"]
            for title, (stage, count) in work.items()
        ),
    )


TABLES: dict[str, Callable[[], str]] = {
    "speed": speed,
    "imagenet": imagenet,
}
