"""Cuts a module into statements and blocks, and lists the names that each block uses.

This is the only place where a file is cut up. It takes one pass over Python's own `ast` tree, which
is ten times quicker to make than libcst's, and keeps none of that tree.
"""

from __future__ import annotations

import ast
from bisect import bisect_right
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cache, cached_property
from operator import attrgetter
from typing import TYPE_CHECKING, Any, NamedTuple

from flake8_keras_leaks.analysis.parsing.limits import MOST_NODES_IN_A_FILE, PastLimit
from flake8_keras_leaks.documents import syntax
from flake8_keras_leaks.documents.ast_nodes import DEFINITIONS, FUNCTIONS, last_name
from flake8_keras_leaks.knowledge.schema import Meaning

if TYPE_CHECKING:
    from flake8_keras_leaks.analysis.parsing.reading import ParsedModule

COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
CONSUMERS = {"all", "any", "dict", "extend", "join", "list", "max", "min", "set", "sorted", "sum"}
CONSUMERS |= {"tuple"}
LEAVES = {"Name", "Constant", "TypeAlias", "alias", "Global", "Nonlocal"}
UNREAD_FIELDS = {"type_params", "pattern", "ctx", "op", "ops", "attr", "arg", "type_comment"}
UNREAD_FIELDS |= {"annotation", "returns", "exc", "cause", "msg"}  # Types, and errors' messages.
SAME_CLASS = ("Optional", "Annotated")
COMPUTED = ""  # Stands for a callee, or for the start of a dotted name, that is not a name.


class BlockKind(Enum):
    STATEMENT = auto()  # One at the top level.
    FUNCTION = auto()  # A `def` or a lambda.
    CLASS = auto()
    LOOP = auto()  # The part of a loop, a comprehension or a `map` that repeats.
    WITH = auto()
    DECORATORS = auto()


INLINE = (BlockKind.LOOP, BlockKind.WITH)  # These have no variables of their own.


class Block:
    """Some code, and the dotted names that it uses outside the blocks within it."""

    name = ""  # Of a `def` or a class.
    line = 0
    decorators: Block | None = None
    parameters: tuple[str, ...] = ()
    annotations: tuple[str, ...] = ()  # The classes that its parameters are said to be of.
    bases: tuple[str, ...] = ()
    meanings = 0  # Those that its syntax shows, as a mask.

    def __init__(self, kind: BlockKind, parent: Block | None, outline: Outline) -> None:
        self.kind = kind
        self.parent = parent
        self.outline = outline
        self.children: list[Block] = []
        self.calls: Collection[str] = ()  # `Dense(1)(x)` has "Dense" and "Dense()".
        self.values: Collection[str] = ()  # What it reads and does not call.
        self.attributes_set: Collection[str] = ()
        self.keywords: Collection[str] = ()  # Those that it gives to methods.
        self.strings: Collection[str] = ()  # Those that could be an attribute's name.
        # The block whose variables this one's are, and the variables that it assigns.
        self.scope: Block = parent.scope if parent and kind in INLINE else self
        self.variables: set[str] = set() if self.scope is self else self.scope.variables
        if parent:
            parent.children.append(self)

    def with_descendants(self) -> list[Block]:
        blocks = [self]
        for block in blocks:
            blocks += block.children
        return blocks

    @cached_property
    def words(self) -> set[str]:
        """The names and attributes in it and in the blocks within it."""
        blocks = self.with_descendants()
        dotted = ".".join(name for block in blocks for name in (*block.calls, *block.values))
        return set(dotted.replace("()", "").split("."))


class Import(NamedTuple):
    name: str  # What it binds, or "*".
    module: str  # With its leading dots.
    member: str | None  # Empty in `import a.b`, which binds `a`.


class Extent(NamedTuple):
    """The lines of a statement, with its decorators and any others on its logical line."""

    lines: range
    function: Block | None = None  # For a `def` with no decorator, which can be read late.
    members: Sequence[Extent] = ()  # For a class with methods, which is read member by member.


@dataclass(slots=True)
class Statement:
    """A top-level statement, with any others on its logical line."""

    block: Block
    names: set[str] = field(default_factory=set)  # Those that it binds. A star import binds "*".
    extent: Extent = field(init=False)


class Outline:
    """A file's statements, blocks and imports. Making one raises SyntaxError or PastLimit."""

    def __init__(self, path: str, text: str) -> None:
        self.path = path
        self.text = text
        self.statements: list[Statement] = []
        self.imports: list[Import] = []  # Wherever they stand.
        self.imports_at_load: list[tuple[int, Import]] = []  # Outside functions, with their lines.
        # Each `f(name)` in a signature, such as FastAPI's `Depends(get_model)`.
        self.signature_calls: list[tuple[str, str]] = []
        # The attributes and shared variables that functions assign, constructors aside.
        self.reassigned: set[str] = set()
        # What they set to a constant, with that constant or with its name, as in `State.IDLE`.
        self.resets: set[tuple[str, object]] = set()
        self.parsed: ParsedModule | None = None  # It is kept here so that it goes when this does.
        _OutlineBuilder(self).read(syntax.parse(text))

    def blocks(self) -> Iterator[Block]:
        for statement in self.statements:
            yield from statement.block.with_descendants()

    def names_bound_at(self, line: int) -> set[str]:
        """Return the names that the top-level statement at a line binds."""
        index = bisect_right(self.statements, line, key=attrgetter("extent.lines.stop"))
        return self.statements[index].names if index < len(self.statements) else set()

    @cached_property
    def spellings(self) -> set[str]:
        """The dotted names that the file calls or reads."""
        return {name for block in self.blocks() for name in (*block.calls, *block.values)}

    @cached_property
    def packages(self) -> set[str]:
        return {each.module.partition(".")[0] for each in self.imports}


class _OutlineBuilder:
    def __init__(self, outline: Outline) -> None:
        self.outline = outline
        self.lines = outline.text.split("\n")
        self.pending: list[tuple[Block, list[Any]]] = []
        self.functions: dict[ast.AST, Block] = {}
        self.node_count = 0

    def read(self, tree: ast.Module) -> None:
        for nodes in self.logical_lines(tree.body):
            statement = Statement(Block(BlockKind.STATEMENT, None, self.outline))
            self.outline.statements.append(statement)
            self.pending.append((statement.block, list(nodes)))
            while self.pending:
                self.read_block(*self.pending.pop())
            statement.names |= statement.block.variables
            statement.extent = self.extent(nodes)

    def logical_lines(self, body: list[ast.stmt]) -> list[list[ast.stmt]]:
        groups: list[list[ast.stmt]] = []
        for node in body:
            if groups and _share_a_logical_line(groups[-1][-1], node, self.lines):
                groups[-1].append(node)
            else:
                groups.append([node])
        return groups

    def extent(self, nodes: list[ast.stmt]) -> Extent:
        node = nodes[0]
        lines = range(_first_line(node, self.lines), (nodes[-1].end_lineno or 0) + 1)
        if isinstance(node, FUNCTIONS) and not node.decorator_list:
            return Extent(lines, function=self.functions[node])
        if isinstance(node, ast.ClassDef) and any(isinstance(e, DEFINITIONS) for e in node.body):
            return Extent(lines, members=list(map(self.extent, self.logical_lines(node.body))))
        return Extent(lines)

    def child(self, kind: BlockKind, parent: Block, nodes: list[Any]) -> Block:
        block = Block(kind, parent, self.outline)
        self.pending.append((block, nodes))
        return block

    def read_block(self, block: Block, stack: list[Any]) -> None:
        """Collect the names that a block uses. The commonest nodes come first, as this is slow."""
        calls, values, strings = set[str](), set[str](), set[str]()
        attributes_set: set[str | None] = set()
        keywords: set[str | None] = set()
        count = 0
        while stack:
            node = stack.pop()
            kind: Any = type(node)
            count += 1
            if kind is ast.Name:
                (values if type(node.ctx) is ast.Load else block.variables).add(node.id)
            elif kind is ast.Constant:
                if type(node.value) is str and node.value.isidentifier():
                    strings.add(node.value)
            elif kind is ast.Call:
                calls.add(callee := _dotted(node.func, stack))
                stack += self.arguments(node, callee, block)
                if node.keywords and callee.rpartition(".")[2][:1].isupper():
                    attributes_set.update(each.arg for each in node.keywords)  # A dataclass's.
                elif node.keywords and "." in callee:
                    keywords.update(each.arg for each in node.keywords)
            elif kind is ast.Attribute and type(node.ctx) is ast.Load:
                values.add(_dotted(node, stack))
            elif kind is ast.Attribute:
                attributes_set.add(node.attr)
                if _may_run_later(block):
                    self.outline.reassigned.add(node.attr)
                stack.append(node.value)
            elif kind is ast.Subscript:
                calls.add(".__getitem__" if type(node.ctx) is ast.Load else ".__setitem__")
                stack += (node.value, node.slice)
            elif kind in _OWN_READERS:
                stack += _OWN_READERS[kind](self, node, block)
            else:
                if kind is ast.Assign:
                    self.note_reset(node, block)
                elif kind is ast.Global or kind is ast.Nonlocal:
                    self.outline.reassigned.update(node.names)
                elif kind is ast.withitem:
                    calls.update((".__enter__", ".__exit__"))
                elif kind is ast.Yield or kind is ast.YieldFrom:
                    block.meanings |= Meaning.GENERATOR.value
                elif kind is ast.Slice and not (_is_fixed(node.lower) and _is_fixed(node.upper)):
                    block.meanings |= Meaning.MOVING_SLICE.value
                for name in _fields_with_code(kind):
                    value = getattr(node, name)
                    if type(value) is list:
                        stack += value
                    elif value is not None:
                        stack.append(value)
        # Tuples of strings cost the garbage collector nothing.
        block.calls, block.values, block.strings = tuple(calls), tuple(values), tuple(strings)
        block.attributes_set = tuple(filter(None, attributes_set))
        block.keywords = tuple(filter(None, keywords))
        self.node_count += count
        if self.node_count > MOST_NODES_IN_A_FILE:
            raise PastLimit(f"it is past the limit of {MOST_NODES_IN_A_FILE:,} syntax nodes")

    def note_reset(self, node: ast.Assign, block: Block) -> None:
        match node.value:
            case ast.Constant(value) | ast.Attribute(_, value) if _may_run_later(block):
                names = (getattr(e, "attr", None) or getattr(e, "id", "") for e in node.targets)
                self.outline.resets.update((name, value) for name in names)

    # Each of these gives the nodes that still belong to `block`.

    def arguments(self, node: ast.Call, callee: str, block: Block) -> list[Any]:
        given = (
            [*node.args, *(each.value for each in node.keywords)] if node.keywords else node.args
        )
        if callee == "map" and given:
            self.child(BlockKind.LOOP, block, [ast.Call(given[0], [], [])])
        if given and type(given[0]) is ast.GeneratorExp and callee.rpartition(".")[2] in CONSUMERS:
            return [ast.ListComp(given[0].elt, given[0].generators), *given[1:]]
        # A class that is only tested for is not used.
        return given[:1] if callee in ("isinstance", "issubclass") else given

    def loop(self, node: ast.For | ast.While, block: Block) -> list[Any]:
        if isinstance(node, ast.While):
            self.child(BlockKind.LOOP, block, [node.test, *node.body])
            return node.orelse
        self.child(BlockKind.LOOP, block, [node.target, *node.body])
        return [node.iter, *node.orelse]

    def with_(self, node: ast.With, block: Block) -> list[Any]:
        self.child(BlockKind.WITH, block, list(node.body))
        return node.items

    def comprehension(self, node: Any, block: Block) -> list[Any]:
        block.meanings |= Meaning.GENERATOR.value if isinstance(node, ast.GeneratorExp) else 0
        first, *others = node.generators
        results = [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]
        self.child(BlockKind.LOOP, block, [first.target, *first.ifs, *others, *results])
        return [first.iter]

    def function(self, node: ast.FunctionDef | ast.Lambda, block: Block) -> list[Any]:
        signature = node.args
        defaults = [*signature.defaults, *signature.kw_defaults]
        body = node.body if isinstance(node.body, list) else [node.body]
        code = defaults + body
        function = self.functions[node] = self.child(BlockKind.FUNCTION, block, code)
        function.line = node.lineno
        positional = signature.posonlyargs + signature.args
        others = filter(None, [*signature.kwonlyargs, signature.vararg, signature.kwarg])
        function.parameters = tuple(each.arg for each in positional)
        for parameter in (*positional, *others):
            function.variables.add(parameter.arg)
            match parameter.annotation:
                case ast.Subscript(_, ast.Tuple(metadata)):
                    defaults += metadata
                    code += [e for e in metadata if isinstance(e, ast.Call) and not e.args]
            if parameter.annotation and (name := annotated_class(parameter.annotation)):
                function.annotations += (name,)
        for each in defaults:
            match each:
                case ast.Call(f, [ast.Name(name)]) | ast.Call(
                    f, [], [ast.keyword(_, ast.Name(name))]
                ):
                    self.outline.signature_calls.append((_dotted(f, []), name))
        if not isinstance(node, ast.Lambda):
            self.define(function, node, block)
        return []

    def class_(self, node: ast.ClassDef, block: Block) -> list[Any]:
        cls = self.child(BlockKind.CLASS, block, list(node.body))
        self.define(cls, node, block)
        computed: list[Any] = []
        cls.bases = tuple(_dotted(base, computed) for base in node.bases)
        return computed

    def define(self, defined: Block, node: ast.FunctionDef | ast.ClassDef, block: Block) -> None:
        defined.name, defined.line = node.name, node.lineno
        self.bind(node.name, block)
        if node.decorator_list:
            applied = [ast.Call(decorator, [], []) for decorator in node.decorator_list]
            defined.decorators = self.child(BlockKind.DECORATORS, block, applied)

    def import_(self, node: ast.Import | ast.ImportFrom, block: Block) -> list[Any]:
        for alias in node.names:
            if isinstance(node, ast.ImportFrom):
                module = "." * node.level + (node.module or "")
                imported = Import(alias.asname or alias.name, module, alias.name)
            else:
                name = alias.asname or alias.name.partition(".")[0]
                imported = Import(name, alias.name, None if alias.asname else "")
            self.outline.imports.append(imported)
            if block.scope.kind is BlockKind.STATEMENT:
                self.outline.imports_at_load.append((node.lineno, imported))
            self.bind(imported.name, block)
        return []

    def bind(self, name: str, block: Block) -> None:
        if block.scope.kind is BlockKind.STATEMENT:
            self.outline.statements[-1].names.add(name)


_OWN_READERS: dict[type, Any] = {
    **dict.fromkeys((ast.For, ast.AsyncFor, ast.While), _OutlineBuilder.loop),
    **dict.fromkeys(COMPREHENSIONS, _OutlineBuilder.comprehension),
    **dict.fromkeys((*FUNCTIONS, ast.Lambda), _OutlineBuilder.function),
    **dict.fromkeys((ast.Import, ast.ImportFrom), _OutlineBuilder.import_),
    **dict.fromkeys((ast.With, ast.AsyncWith), _OutlineBuilder.with_),
    ast.ClassDef: _OutlineBuilder.class_,
}


def _dotted(node: Any, stack: list[Any]) -> str:
    """Return how an expression is spelled. Any part of it that is not a name goes on the stack."""
    rest = ""
    while type(node) is ast.Attribute:
        node, rest = node.value, f".{node.attr}{rest}"
    if type(node) is ast.Name:
        return f"{node.id}{rest}"
    stack.append(node)
    if type(node) is ast.Call and type(node.func) is ast.Name and node.func.id == "super":
        return f"self{rest}"
    if type(node) is ast.Call and not rest and type(node.func) is not ast.Call:
        return f"{_dotted(node.func, [])}()"
    return COMPUTED + rest


def annotated_class(annotation: ast.expr) -> str:
    """Return the dotted name in `A`, `"A"`, `A | None`, `Optional[A]` or `Annotated[A, ...]`."""
    match annotation:
        case ast.Constant(str(text)) if text.replace(".", "").isidentifier():
            return text
        case ast.BinOp(inner, ast.BitOr(), ast.Constant(None)):
            return annotated_class(inner)
        case ast.Subscript(generic, ast.Tuple([inner, *_]) | inner):
            return annotated_class(inner) if last_name(generic) in SAME_CLASS else ""
    return _dotted(annotation, []) if isinstance(annotation, ast.Name | ast.Attribute) else ""


def _may_run_later(block: Block) -> bool:
    return block.scope.kind is BlockKind.FUNCTION and block.scope.name != "__init__"


def _is_fixed(bound: ast.expr | None) -> bool:
    number = bound.operand if isinstance(bound, ast.UnaryOp) else bound
    return number is None or isinstance(number, ast.Constant)


def _share_a_logical_line(first: ast.stmt, second: ast.stmt, lines: list[str]) -> bool:
    last = first.end_lineno or first.lineno
    after = lines[last - 1].encode(errors="replace")[first.end_col_offset :]
    return last == second.lineno or b"".join(after.split()) in (b";\\", b"\\")


def _first_line(node: ast.stmt, lines: list[str]) -> int:
    """Return the line on which a statement begins, with its decorators."""
    decorators = getattr(node, "decorator_list", None)
    line: int = (decorators[0] if decorators else node).lineno
    while decorators and not lines[line - 1].lstrip().startswith("@"):
        line -= 1
    return line


@cache
def _fields_with_code(kind: type) -> tuple[str, ...]:
    """Return the fields of a kind of node that the walk reads, backwards for a stack."""
    fields = () if kind.__name__ in LEAVES else getattr(kind, "_fields", ())
    return tuple(name for name in reversed(fields) if name not in UNREAD_FIELDS)
