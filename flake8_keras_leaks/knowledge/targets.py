"""What a file runs on: which Keras, its back end, and the version of TensorFlow."""

from __future__ import annotations

import re
from enum import Enum, Flag, auto
from pathlib import Path
from typing import NamedTuple

Version = tuple[int, int]

NEWEST_MEASURED: Version = (2, 22)
FIRST_WITH_KERAS_3: Version = (2, 16)


class Backend(Enum):
    TENSORFLOW = "tensorflow"
    JAX = "jax"
    TORCH = "torch"


class Origin(NamedTuple):
    """Where a version or a back end was learnt. With no path, it was on the command line."""

    path: Path | None = None
    is_installed: bool = False  # Whether `path` is an environment, and not a file.
    ruled_out_by: Path | None = None  # A declaration that contradicts the setting.


class Keras(Flag):
    """The packages that a program takes Keras from. Before TensorFlow 2.16, both are Keras 2."""

    DEFAULT = auto()
    TF_KERAS = auto()


class Target(NamedTuple):
    version: Version | None = None  # None if it is unknown.
    backend: Backend = Backend.TENSORFLOW
    origin: Origin = Origin()  # That of the version, or of a back end other than TensorFlow.
    keras: Keras = Keras.DEFAULT
    oldest: Version = (1, 0)  # For an unknown version, the first that the project allows.
    is_backend_open: bool = False  # Whether the project leaves the back end to the machine.

    @property
    def has_keras_2(self) -> bool:
        """Whether it may, as an unknown version does."""
        is_old = (self.version or self.oldest) < FIRST_WITH_KERAS_3
        return self.backend is Backend.TENSORFLOW and (is_old or Keras.TF_KERAS in self.keras)

    @property
    def has_keras_3(self) -> bool:
        """Whether it may, as an unknown version does."""
        is_new = self.version is None or self.version >= FIRST_WITH_KERAS_3
        return self.backend is not Backend.TENSORFLOW or (is_new and Keras.DEFAULT in self.keras)


def parse_version(text: str) -> Version:
    match = re.fullmatch(r"(\d+)\.(\d+)(\.\w+)?", text.strip())
    if not match:
        raise ValueError(f'expected a TensorFlow version such as "2.15", not {text!r}')
    return int(match[1]), int(match[2])


def parse_backend(text: object) -> Backend:
    try:
        return Backend(text)
    except ValueError:
        raise ValueError(f'expected "tensorflow", "jax" or "torch", not {text!r}') from None
