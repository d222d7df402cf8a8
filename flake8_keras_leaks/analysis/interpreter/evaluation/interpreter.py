"""A walk that can evaluate code. The layers below evaluation reach it through these methods."""

from __future__ import annotations

from flake8_keras_leaks.analysis.interpreter.evaluation import calls, statements
from flake8_keras_leaks.analysis.interpreter.state import Walk
from flake8_keras_leaks.analysis.interpreter.values import (
    Arguments,
    Container,
    Generator,
    Module,
    Value,
)
from flake8_keras_leaks.analysis.parsing import nodes as n


class Interpreter(Walk):
    def call(self, callee: Value, arguments: Arguments) -> Value:
        return calls.call(self, callee, arguments)

    def run_generator(self, generator: Generator) -> Container:
        return calls.run_generator(self, generator)

    def run_on_import(self, module: Module, statement: n.Stmt) -> None:
        statements.run_block(Interpreter(self.program, module, is_import=True), [statement])
