"""import-linter holds the order of the packages. This holds the modules within them."""

import graphlib

import grimp


def test_no_modules_import_each_other_in_a_circle():
    """Imports inside functions and under TYPE_CHECKING count too."""
    graph = grimp.build_graph("grouser", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    order = list(graphlib.TopologicalSorter(imports).static_order())  # a circle raises CycleError, which lists it
    assert len(order) == len(graph.modules) > 100
