"""What advice should maximise: arithmetic on column names. It is parsed, and never run as code."""

import ast
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from analysis.errors import AnalysisError

LONGEST_TEXT = 300
OPERATORS = {ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Div: np.divide, ast.Pow: np.power}
SPELLINGS = str.maketrans({"^": "**", "×": "*", "·": "*", "−": "-"})
# A name in quotes, a number, or a bare name such as `op1.feed`.
TOKEN = re.compile(r"""(["'`])(?P<quoted>.+?)\1|(?P<number>[\d.]+(?:[eE][+-]?\d+)?)|(?P<bare>[^\W\d][\w.]*)""")


@dataclass(frozen=True)
class Objective:
    text: str
    maximise: bool
    names: tuple[str, ...]
    tree: ast.expr  # the name `_2` stands for `names[2]`

    @classmethod
    def parse(cls, text: str, resolve: Callable[[str], str], *, maximise: bool = True) -> "Objective":
        """`resolve` gives the column that a name means, or raises. Raises AnalysisError."""
        typed: list[str] = []

        def placeholder(match: re.Match[str]) -> str:
            if match["number"]:
                return match[0]
            typed.append(match["quoted"] or match["bare"])
            return f" _{len(typed) - 1} "

        refusal = (
            f"cannot work out {text[:LONGEST_TEXT]!r}: write numbers and column names with + - * / ^ and brackets,"
            ' as in vc*f*ap, and put a name with spaces or signs in quotes, as in "feed rate"'
        )
        if len(text) > LONGEST_TEXT:
            raise AnalysisError(f"the objective is longer than {LONGEST_TEXT} characters")
        try:
            tree = ast.parse(TOKEN.sub(placeholder, text).translate(SPELLINGS).strip(), mode="eval").body
            if not typed or "#" in TOKEN.sub("", text):
                raise AnalysisError(refusal)
            with np.errstate(all="ignore"):
                _value(tree, [np.ones(1)] * len(typed))
        except (SyntaxError, ValueError, OverflowError, MemoryError) as error:
            raise AnalysisError(refusal) from error
        return cls(text, maximise, tuple(map(resolve, typed)), tree)

    def of(self, columns: Mapping[str, np.ndarray]) -> np.ndarray:
        """NaN where it has no value, as after a division by zero."""
        with np.errstate(all="ignore"):
            values = _value(self.tree, [np.asarray(columns[name], dtype=float) for name in self.names])
        return np.where(np.isfinite(values), values, np.nan)


def _value(node: ast.expr, columns: list[np.ndarray]) -> np.ndarray:
    match node:
        case ast.Constant(value=int() | float() as number):
            return np.array(float(number))
        case ast.Name(id=name):
            return columns[int(name[1:])]
        case ast.UnaryOp(op=ast.USub() | ast.UAdd() as sign, operand=operand):
            return _value(operand, columns) * (-1 if isinstance(sign, ast.USub) else 1)
        case ast.BinOp(left=left, op=operator, right=right) if type(operator) in OPERATORS:
            return OPERATORS[type(operator)](_value(left, columns), _value(right, columns))
    raise ValueError("not arithmetic")
