"""An ONNX graph from a matrix of the model's inputs to its predictions, in double precision."""

import itertools
import json
import logging
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from rayident.model.exports.program import COMPARISONS, Input, Program, fold

_OPSET, _IR_VERSION = 18, 9
_SPELLINGS = dict(zip(COMPARISONS, ("Less", "LessOrEqual", "Greater", "GreaterOrEqual", "Equal", "Equal"), strict=True))
_STEEPEST = 1e30  # an arctangent beyond it is the same in double precision, and it fits single precision

log = logging.getLogger(__name__)


class _Graph:
    """ONNX Runtime has no circular function in double precision but the sine, so the others are built from that."""

    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self._names = (f"v{number}" for number in itertools.count())

    def add(self, kind: str, *inputs: str | float, output: str = "", **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self.constant(float(each)) for each in inputs]
        output = output or next(self._names)
        self.nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def constant(self, value: Any) -> str:
        return self.add("Constant", value=numpy_helper.from_array(np.array(value)))

    def reading(self, each: Input) -> str:
        """NaN for a code that marks a missing reading."""
        values = self.add("Gather", "inputs", self.constant([each.place]), axis=1)
        for code in each.source.codes if each.signal.span == 1 else ():
            values = self.add("Where", self.add("Equal", values, code), np.nan, values)
        return values

    def apply(self, name: str, *parts: str) -> str:
        match name:
            case "ne":
                return self.add("Not", self.add("Equal", *parts))
            case "cos":
                half = self.add("Sin", self.add("Mul", *parts, 0.5))
                return self.add("Sub", 1, self.add("Mul", 2, self.add("Mul", half, half)))
            case "tan":
                return self.add("Div", self.add("Sin", *parts), self.apply("cos", *parts))
            case "asin":
                cosine = self.add("Sqrt", self.add("Mul", self.add("Sub", 1, *parts), self.add("Add", 1, *parts)))
                return self.add("Mul", 2, self._arctangent(self.add("Div", *parts, self.add("Add", 1, cosine))))
            case "acos":
                ratio = self.add("Div", self.add("Sub", 1, *parts), self.add("Add", 1, *parts))
                return self.add("Mul", 2, self._arctangent(self.add("Sqrt", ratio)))
            case "atan":
                return self._arctangent(*parts)
            case "min" | "max":  # some versions of ONNX Runtime let the other argument win over NaN
                first, second = parts
                is_first = self.add("Less" if name == "min" else "Greater", first, second)
                return self.add("Where", self.add("Or", is_first, self.apply("ne", first, first)), first, second)
        return self.add(_SPELLINGS.get(name, name.capitalize()), *parts)

    def _arctangent(self, slope: str) -> str:
        """In single precision, plus the tangent of what that misses."""
        slope = self.apply("max", self.apply("min", slope, self.constant(_STEEPEST)), self.constant(-_STEEPEST))
        rough = self.add("Cast", self.add("Atan", self.add("Cast", slope, to=TensorProto.FLOAT)), to=TensorProto.DOUBLE)
        sine, cosine = self.add("Sin", rough), self.apply("cos", rough)
        above = self.add("Sub", self.add("Mul", slope, cosine), sine)
        return self.add("Add", rough, self.add("Div", above, self.add("Add", cosine, self.add("Mul", slope, sine))))


def write(program: Program) -> bytes:
    names = [str(each.signal) for each in program.inputs]
    if program.history or any(source.levels for source in program.sources):
        log.warning(
            "ONNX has no memory and takes no text. The caller supplies %s.%s", ", ".join(names), _duties(program)
        )
    graph, count = _Graph(), len(names)
    readings = [*map(graph.reading, program.inputs)]
    # 0 for each row, and NaN for one that lacks an input
    blank = graph.add(
        "MatMul", graph.add("Concat", *readings, axis=1) if count else "inputs", graph.constant(np.zeros((count, 1)))
    )

    def leaf(value: Input | float) -> str:
        return graph.constant(value) if isinstance(value, float) else readings[value.place]

    formulas = [graph.add("Add", fold(formula, leaf, graph.apply), blank) for formula in program.formulas]
    values = graph.add("Concat", *formulas, axis=1)
    outputs = [
        helper.make_tensor_value_info(
            "prediction", TensorProto.INT64 if program.labels else TensorProto.DOUBLE, ["rows"]
        )
    ]
    faults = graph.add("ReduceSum", graph.add("Sub", values, values), graph.constant([1]))
    values = graph.add("Add", values, faults)
    if program.labels:
        graph.add("Softmax", values, output="probabilities", axis=1)
        is_undefined = graph.add("IsNaN", graph.add("Cast", faults, to=TensorProto.FLOAT))
        scores = graph.add("Add", values, graph.constant(program.shifts or 0.0))
        values = graph.add("Where", is_undefined, graph.constant(-1), graph.add("ArgMax", scores, axis=1))
        outputs.append(
            helper.make_tensor_value_info("probabilities", TensorProto.DOUBLE, ["rows", len(program.labels)])
        )
    graph.add("Squeeze", values, graph.constant([1]), output="prediction")
    inputs = helper.make_tensor_value_info("inputs", TensorProto.DOUBLE, ["rows", count])
    result = helper.make_model(
        helper.make_graph(graph.nodes, "formula", [inputs], outputs),
        producer_name="rayident",
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
    )
    facts = {"target": program.target, "inputs": names, "labels": program.labels or None, "horizon": program.horizon}
    facts["max_gap"] = max((source.max_gap for source in program.sources), default=0)
    helper.set_model_props(result, {name: json.dumps(value) for name, value in facts.items()})
    onnx.checker.check_model(result)
    return result.SerializeToString()


def _duties(program: Program) -> str:
    gap = max((source.max_gap for source in program.sources), default=0)
    duties = f" It bridges up to {gap} missing readings by the last one." if gap else ""
    if program.horizon:
        return f"{duties} From the measured target on, it feeds the predictions back for {program.horizon} steps."
    return f"{duties} For a free run, it feeds the predictions back." if program.measured else duties
