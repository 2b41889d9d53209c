"""Numba's compiler, without the work that a function does not need if only kernels call it."""

import functools
import operator
from typing import Any

import llvmlite.binding
from numba import _dynfunc  # type: ignore[attr-defined]
from numba.core import codegen, compiler, typed_passes, types

_NEEDLESS_PASSES = (typed_passes.NopythonRewrites, typed_passes.AnnotateTypes)  # for array expressions, and listings
_OPERATORS = (
    "add sub mul truediv floordiv mod pow neg and_ or_ xor lshift rshift iadd isub imul ior iand lt le gt ge eq ne"
)


class _SubroutineLibrary(codegen.JITCodeLibrary):
    """LLVM code that is only ever linked into its callers."""

    def _optimize_functions(self, module: Any) -> None:
        """A few quick passes shrink the code severalfold, before it is copied into each caller and optimised there."""
        module.data_layout = self._codegen._data_layout
        passes = llvmlite.binding.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_simplify_cfg_pass()
        passes.add_instruction_combine_pass()
        passes.run(module, self._codegen._pass_builder())

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class SubroutineCompiler(compiler.Compiler):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.state.library = _SubroutineLibrary(self.state.targetctx.codegen(), "subroutine")
        self.state.targetctx = self.state.targetctx.subtarget(get_executable=_placeholder)
        _remember_operators(self.state.typingctx)

    def define_pipelines(self) -> list[Any]:
        (pipeline,) = super().define_pipelines()
        pipeline.passes[:] = [one for one in pipeline.passes if one[0] not in _NEEDLESS_PASSES]
        pipeline.finalize()
        return [pipeline]


def _placeholder(library: Any, description: Any, environment: Any) -> Any:
    """Numba files each compiled function under its Python entry point, so one is made that leads nowhere."""
    return _dynfunc.make_function(description.lookup_module(), description.qualname, "", 0, environment, (library,))


@functools.cache
def _remember_operators(typing: Any) -> None:
    """Numba tries dozens of templates for each `+` that it meets. For numbers and lanes the answer never changes."""
    for name in _OPERATORS.split():
        kind = typing.resolve_value_type(getattr(operator, name))
        kind.get_call_type = functools.partial(_call_type, kind.get_call_type, {})


def _call_type(resolve: Any, known: dict[Any, Any], typing: Any, arguments: Any, keywords: Any) -> Any:
    if keywords or not all(
        isinstance(one, types.Number | types.Boolean) or hasattr(one, "element") for one in arguments
    ):
        return resolve(typing, arguments, keywords)
    if (key := (typing, *arguments)) not in known:
        known[key] = resolve(typing, arguments, keywords)
    return known[key]
