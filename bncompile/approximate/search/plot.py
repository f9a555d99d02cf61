"""Bounds against time, as a picture. This needs matplotlib, the extra `plot`."""

import io
from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from bncompile.approximate.search.results import Bounds
from bncompile.display.tables import printable

MOST_BANDS = 6


def picture(history: Sequence[Bounds], title: str, file_format: str) -> bytes:
    """A band for each of the likeliest outcomes and, below, the distance between the bounds."""
    seconds = [bounds.seconds for bounds in history]
    lower = np.array([bounds.lower.ravel() for bounds in history])
    upper = np.array([bounds.upper.ravel() for bounds in history])
    labels = [", ".join(label) if isinstance(label, tuple) else label for label in history[-1]]
    figure = Figure(figsize=(7, 5.5), layout="constrained")
    above, below = figure.subplots(2, sharex=True, height_ratios=[2, 1])
    shown, bands = sorted(np.argsort(-lower[-1], kind="stable")[:MOST_BANDS]), []
    for colour, outcome in enumerate(shown):
        sides = lower[:, outcome], upper[:, outcome]
        bands.append(above.fill_between(seconds, *sides, step="post", alpha=0.2, color=f"C{colour}"))
        for side in sides:
            above.step(
                seconds, side, where="post", color=f"C{colour}", marker="o", markevery=[-1], markersize=4
            )
    for text in above.legend(bands, [printable(labels[outcome]) for outcome in shown]).get_texts():
        text.set_parse_math(False)
    above.set_title(printable(title), parse_math=False)
    above.set(ylabel="probability", ylim=(-0.03, 1.03))
    widths = np.maximum((upper - lower).max(axis=1), 1e-16)
    below.step(seconds, widths, where="post", color="black", marker="o", markevery=[-1], markersize=4)
    below.set(xlabel="seconds", ylabel="upper − lower", yscale="log")
    image = io.BytesIO()
    figure.savefig(image, format=file_format)
    return image.getvalue()
