"""The tables of the page on cost."""

from collections.abc import Callable
from typing import Any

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


def scaling() -> str:
    return grid(
        ["Stage", "Images", "Seconds", "Ratio", "Most memory held, GB"],
        (
            [
                str(stage).replace("_", " ").capitalize(),
                " and ".join(f"{count:,}" for count in rows["images"]),
                " and ".join(f"{seconds:.3g}" for seconds in rows["seconds"]),
                f"{rows['seconds'].iloc[1] / rows['seconds'].iloc[0]:.1f}" if len(rows) > 1 else "",
                " and ".join(f"{held:.2f}" for held in rows["gigabytes"]),
            ]
            for stage, rows in table("scaling").groupby("stage", sort=False)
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


def limits() -> str:
    return grid(
        ["Classes", "Concepts", "Training images", "Taught by", "Most memory held, GB"],
        (
            [
                *(f"{row[count]:,}" for count in ("classes", "concepts", "images")),
                "The detector" if row["detector"] else "Labels",
                f"{row['gigabytes']:.1f}",
            ]
            for row in table("own/limits").to_dict("records")
        ),
    )


def scale() -> str:
    def cell(row: dict[Any, Any]) -> str:
        decimals = 3 if row["seconds"] < 1 else 1
        held = f", {row['gigabytes']:.1f} GB" if row["gigabytes"] > 0 else ""
        return f"{row['seconds']:,.{decimals}f} s{held}"

    return grid(
        ["", "1,000 photos in 10 classes", "10,000 in 100"],
        (
            [str(task), *map(cell, rows.to_dict("records"))]
            for task, rows in table("own/scale").groupby("task", sort=False)
        ),
    )


TABLES: dict[str, Callable[[], str]] = {
    "speed": speed,
    "limits": limits,
    "own_scale": scale,
    "scaling": scaling,
    "imagenet": imagenet,
}
