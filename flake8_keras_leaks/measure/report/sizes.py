"""Numbers of bytes, as people read and write them."""

import math
import re

PROJECTED_PASSES = 1000
UNITS = ("B", "KiB", "MiB", "GiB", "TiB")


def size(number: float) -> str:
    power = next((n for n in range(len(UNITS)) if abs(number) < 1000 * 1024**n), len(UNITS) - 1)
    value = number / 1024**power
    return f"{value:.{1 if power and abs(value) < 10 else 0}f} {UNITS[power]}"


def bound(number: float) -> str:
    """Return a round size that the number is under."""
    number = max(number, 99)  # A smaller bound would claim more than any gauge can show.
    unit = 1 << 10 * int(math.log(number, 1024))
    return size((number // unit + 1) * unit).replace(".0 ", " ")


def parse_size(text: str, plain_unit: str = "B") -> int:
    """Return the bytes in a text such as "4G" or "2 KiB". A plain number is in `plain_unit`."""
    match = re.fullmatch(r"(\d+\.?\d*|\.\d+) ?(?:(B)|([KMGT])(?:I?B)?)?", text.strip().upper())
    if not match or not float(match[1]):
        raise ValueError(f"expected a size such as 800M or 4K, not {text!r}")
    power = "BKMGT".index(match[2] or match[3] or plain_unit)
    return math.ceil(float(match[1]) * (1 << 10 * power))
