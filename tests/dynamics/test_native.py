"""The kernels declare MuJoCo's C struct and functions by hand. A mismatch would not fail, but read the wrong memory."""

import numpy as np
import pytest
from mujoco.introspect import ast_nodes, functions, structs
from numba import types

from grouser.dynamics import native

BOUND = [value for value in vars(native).values() if isinstance(value, types.ExternalFunction)]


def test_a_contact_has_the_fields_of_mujocos_header():
    kinds = {"mjtNum": "f8", "int": "i4"}

    def layout(kind):
        return (
            (kinds[kind.inner_type.name], kind.extents) if isinstance(kind, ast_nodes.ArrayType) else kinds[kind.name]
        )

    fields = [(field.name, layout(field.type)) for field in structs.STRUCTS["mjContact"].fields]
    assert np.dtype(fields, align=True) == native.MJ_CONTACT


@pytest.mark.parametrize("bound", BOUND, ids=lambda bound: bound.symbol)
def test_a_function_has_the_signature_of_mujocos_header(bound):
    kinds = {"mjtNum": types.float64, "int": types.int32, "void": types.void}

    def passed(kind):
        return kinds[kind.name] if isinstance(kind, ast_nodes.ValueType) else types.intp

    declared = functions.FUNCTIONS[bound.symbol]
    assert bound.sig == passed(declared.return_type)(*(passed(one.type) for one in declared.parameters))
