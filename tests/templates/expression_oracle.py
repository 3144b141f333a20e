"""Prints what Python makes of each line of input, with the differences that docs/manifest.md lists."""

import ast
import functools
import math
import operator
import sys
import warnings
from collections.abc import Callable
from typing import Any

MAX_LIST_ITEMS = 100_000


def require(condition: bool) -> None:
    if not condition:
        raise ValueError


def checked(value: Any) -> Any:
    if isinstance(value, int):
        require(-(2**63) <= value < 2**63)
        return int(value)
    if isinstance(value, float):
        require(math.isfinite(value))
        return value
    if isinstance(value, str):
        return value
    require(len(value) <= MAX_LIST_ITEMS)
    return list(value)


def no_string(value: Any) -> Any:
    require(not isinstance(value, str))
    return value


def binary(name: str, left: Any, right: Any) -> Any:
    no_string(left)
    no_string(right)
    if isinstance(left, int) and isinstance(right, int):
        require(name != "Div" or (float(left) == left and float(right) == right))
        # These would overflow anyway, but only after Python had filled the memory.
        require(name != "Pow" or abs(left) < 2 or right < 64)
        require(name != "LShift" or left == 0 or right < 64)
    for items, count in ((left, right), (right, left)):
        if name == "Mult" and isinstance(items, list):
            require(len(items) * count <= MAX_LIST_ITEMS)
    renamed = {"Mult": "mul", "Div": "truediv", "BitAnd": "and_", "BitOr": "or_", "BitXor": "xor"}
    return getattr(operator, renamed.get(name, name.lower()))(left, right)


def ceil_div(value: Any, divisor: Any) -> int:
    require(isinstance(value, int) and isinstance(divisor, int))
    return checked(-(-value // divisor))


def of_no_string(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *arguments: function(*arguments) if len(arguments) > 1 else function(no_string(arguments[0]))


def call(name: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(ast.Name(name, ast.Load()), list(arguments), [])


class CheckEveryValue(ast.NodeTransformer):
    def visit(self, node: ast.AST) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node, ast.comprehension):
            node.iter = call("no_string", node.iter)
        elif isinstance(node, ast.Subscript):
            node.value = call("no_string", node.value)
        elif isinstance(node, ast.GeneratorExp):
            node = ast.ListComp(node.elt, node.generators)
        elif isinstance(node, ast.BinOp):
            node = call("binary", ast.Constant(type(node.op).__name__), node.left, node.right)
        if isinstance(node, ast.expr) and not isinstance(node, (ast.Name, ast.Attribute)):
            return call("checked", node)
        return node


NAMES = {
    "i": 6,
    "j": -4,
    "x": 1.5,
    "sizes": [8, 3],
    "binary": binary,
    "checked": checked,
    "no_string": no_string,
    "math": math,
    "ceil": math.ceil,
    "sqrt": math.sqrt,
    "ceil_div": ceil_div,
    "round_up": lambda value, multiple: ceil_div(value, multiple) * multiple,
    "sum": lambda items: functools.reduce(lambda total, item: checked(total + item), no_string(items), 0),
    **{function.__name__: of_no_string(function) for function in (min, max, len, list, int, float)},
}


def outcome(text: str) -> str:
    try:
        tree = ast.fix_missing_locations(CheckEveryValue().visit(ast.parse(text, mode="eval")))
        return f"= {eval(compile(tree, 'text', 'eval'), NAMES)}"
    except (ArithmeticError, IndexError, SyntaxError, TypeError, ValueError):
        return "refused"


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for line in sys.stdin:
        print(outcome(line))
