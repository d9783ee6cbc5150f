"""An ONNX graph from a matrix of the model's inputs to its predictions, in double precision where ONNX allows."""

import itertools
import json
import logging
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from rayident.expression.translating import COMPARISONS, translate
from rayident.expression.tree import Signal, Variable
from rayident.models.model import Model

_OPSET, _IR_VERSION = 18, 9
_SPELLINGS = {"Mult": "Mul", "USub": "Neg"}
_SPELLINGS |= dict(
    zip(COMPARISONS, ("Less", "LessOrEqual", "Greater", "GreaterOrEqual", "Equal", "Equal"), strict=True)
)
_ONLY_SINGLE = ("asin", "acos", "atan")  # in ONNX Runtime

log = logging.getLogger(__name__)


class _Graph:
    def __init__(self, variables: list[Variable]) -> None:
        self.nodes: list[Any] = []
        self._names, self._variables = (f"v{number}" for number in itertools.count()), variables

    def add(self, kind: str, *inputs: str, output: str = "", **attributes: Any) -> str:
        self.nodes.append(helper.make_node(kind, inputs, [output := output or next(self._names)], **attributes))
        return output

    def constant(self, value: Any) -> str:
        return self.add("Constant", value=numpy_helper.from_array(np.array(value)))

    def leaf(self, value: Variable | float) -> str:
        if isinstance(value, float):
            return self.constant(float(value))
        return self.add("Gather", "inputs", self.constant([self._variables.index(value)]), axis=1)

    def apply(self, name: str, *parts: str) -> str:
        if name == "where":
            relation, left, right, *branches = parts
            return self.add(
                "Where", self.add(_SPELLINGS[relation], left, right), *branches[:: -1 if relation == "NotEq" else 1]
            )
        if name == "tan":
            return self.add("Div", self.add("Sin", *parts), self.add("Cos", *parts))
        if name in _ONLY_SINGLE:
            single = self.add(name.capitalize(), self.add("Cast", *parts, to=TensorProto.FLOAT))
            return self.add("Cast", single, to=TensorProto.DOUBLE)
        return self.add(_SPELLINGS.get(name, name.capitalize()), *parts)


def write(model: Model) -> bytes:
    if any(isinstance(variable, Signal) for variable in model.variables):
        log.warning(
            "ONNX has no memory, and this graph takes no text. The caller supplies each input as a number: %s.%s",
            ", ".join(model.inputs),
            " For a free run, feed its predictions back." * bool(model.feedback),
        )
    graph, count = _Graph(model.variables), len(model.variables)
    # 0 for each row, and NaN for one that lacks an input
    blank = graph.add("MatMul", "inputs", graph.constant(np.zeros((count, 1))))
    values = graph.add(
        "Concat", *(graph.add("Add", translate(tree, graph.leaf, graph.apply), blank) for tree in model.trees), axis=1
    )
    outputs = [
        helper.make_tensor_value_info("prediction", TensorProto.INT64 if model.labels else TensorProto.DOUBLE, ["rows"])
    ]
    faults = graph.add("ReduceSum", graph.add("Sub", values, values), graph.constant([1]))
    values = graph.add("Add", values, faults)
    if model.labels:
        graph.add("Softmax", values, output="probabilities", axis=1)
        is_undefined = graph.add("IsNaN", graph.add("Cast", faults, to=TensorProto.FLOAT))
        values = graph.add("Where", is_undefined, graph.constant(-1), graph.add("ArgMax", values, axis=1))
        outputs.append(helper.make_tensor_value_info("probabilities", TensorProto.DOUBLE, ["rows", len(model.labels)]))
    graph.add("Squeeze", values, graph.constant([1]), output="prediction")
    inputs = helper.make_tensor_value_info("inputs", TensorProto.DOUBLE, ["rows", count])
    result = helper.make_model(
        helper.make_graph(graph.nodes, "formula", [inputs], outputs),
        producer_name="rayident",
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
    )
    helper.set_model_props(result, {name: json.dumps(getattr(model, name)) for name in ("target", "inputs", "labels")})
    onnx.checker.check_model(result)
    return result.SerializeToString()
