"""Has Hatch put the bundle of the knowledge files into a wheel."""

from __future__ import annotations

import runpy
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

KNOWLEDGE = "flake8_keras_leaks/knowledge"


class BundleHook(BuildHookInterface):  # type: ignore[misc]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            return
        bundle = runpy.run_path(str(Path(self.root, KNOWLEDGE, "bundle.py")))
        self._folder = TemporaryDirectory()  # It has to last until the wheel is written.
        file = Path(self._folder.name, bundle["FILE"].name)
        file.write_text(bundle["text_for"](Path(self.root, KNOWLEDGE, "packages")), "ascii")
        build_data["force_include"][str(file)] = f"{KNOWLEDGE}/{file.name}"
