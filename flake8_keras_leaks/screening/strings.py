"""Finds a text's strings and comments, far more quickly than the tokenizer does."""

from __future__ import annotations

import io
import re
import sys
import tokenize
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import accumulate

STRING_OR_COMMENT = re.compile(
    r"""\#.*|\"\"\"(?:[^"\\]+|\\.|"(?!""))*(?:\"\"\"|\Z)|'''(?:[^'\\]+|\\.|'(?!''))*(?:'''|\Z)"""
    r"""|"(?:[^"\\\n]+|\\.)*"?|'(?:[^'\\\n]+|\\.)*'?""".replace("\\\\.", "\\\\[\\s\\S]?")
)
FORMAT_QUOTE = re.compile(r"""["'](?:(?<=\b[ft].)|(?<=\b(?:fr|rf|tr|rt).))""", re.I)
NESTING = {"FSTRING_START": 1, "TSTRING_START": 1, "FSTRING_END": -1, "TSTRING_END": -1}
NO_QUOTES = str.maketrans("\"'\\", "   ")


def replace_strings_and_comments(text: str, replacement: Callable[[re.Match[str]], str]) -> str:
    if sys.version_info >= (3, 12) and _has_an_open_field(text):
        with suppress(tokenize.TokenError, SyntaxError):
            text = "".join(_with_plain_fields(text))
    return STRING_OR_COMMENT.sub(replacement, text)


def _has_an_open_field(text: str) -> bool:
    """From Python 3.12, an f-string's field may hold a line break or the string's own quote."""
    strings = (STRING_OR_COMMENT.match(text, each.start()) for each in FORMAT_QUOTE.finditer(text))
    return any(each[0].count("{") > each[0].count("}") for each in strings if each)


def _with_plain_fields(text: str) -> Iterator[str]:
    """Each f-string is in triple quotes and has no others, and every line keeps its number."""
    offsets = [0, 0, *accumulate(len(line) + 1 for line in text.split("\n"))]
    depth = done = 0
    for token in tokenize.generate_tokens(io.StringIO(text).readline):
        change = NESTING.get(tokenize.tok_name[token.type], 0)
        depth += change
        if (change, depth) in ((1, 1), (-1, 0)):
            start = offsets[token.start[0]] + token.start[1]
            before, done = text[done:start], start + len(token.string)
            yield f'{before}f"""' if depth else f'{before.translate(NO_QUOTES)}"""'
    yield text[done:]
