"""Line ends and encodings."""

from __future__ import annotations

import io


def split_lines(text: str) -> list[str]:
    """Return the lines as Python counts them, with their ends.

    `str.splitlines` splits at form feeds.
    """
    return io.StringIO(text, newline="").readlines()


def with_plain_line_ends(text: str) -> str:
    return io.StringIO(text, newline=None).read()


def line_end(text: str) -> str:
    """Return what the first line of `text` ends with."""
    first = io.StringIO(text, newline="").readline()
    return first[len(first.rstrip("\r\n")) :] or "\n"


def plain_text(text: str) -> str:
    """Return the text as the analysis takes it: with "\\n" line ends, and no BOM."""
    return with_plain_line_ends(text.removeprefix("\ufeff"))


def ascii_text(data: bytes) -> str:
    # Names and versions are ASCII. Dropping the other bytes reads any encoding that pip
    # accepts, such as the UTF-16 that `pip freeze >` writes in PowerShell.
    text = data.decode("ascii", errors="ignore").replace("\0", "")
    return text.replace("\r\n", "\n")
