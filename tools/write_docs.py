"""Writes the rules' pages, the measurements and the pictures. This needs no TensorFlow."""

from __future__ import annotations

from pathlib import Path

from .docs import plot, screenshot, text

DOCS = Path(__file__).parents[1] / "docs"
PLOT = DOCS / "maintainers" / "measurements.svg"
SCREENSHOT = DOCS / "images" / "terminal.svg"


def plot_is_current() -> bool:
    return PLOT.exists() and plot.digest() in PLOT.read_text(encoding="utf-8")


def main() -> None:
    pages = {DOCS / name: page for name, page in text.pages().items()}
    (DOCS / "rules").mkdir(exist_ok=True)
    for stale in set(DOCS.glob("rules/*.md")) - set(pages):
        stale.unlink()
    for path, page in pages.items():
        path.write_text(page, encoding="utf-8", newline="\n")
    if not plot_is_current():
        plot.draw(PLOT)
    if not screenshot.is_current(SCREENSHOT):
        screenshot.draw(SCREENSHOT)


if __name__ == "__main__":
    main()
