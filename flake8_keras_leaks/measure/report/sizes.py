"""Numbers of bytes, as people read them."""

PROJECTED_PASSES = 1000
UNITS = ("B", "KiB", "MiB", "GiB", "TiB")


def size(number: float) -> str:
    power = next((n for n in range(len(UNITS)) if abs(number) < 1000 * 1024**n), len(UNITS) - 1)
    value = number / 1024**power
    return f"{value:.{1 if power and abs(value) < 10 else 0}f} {UNITS[power]}"
