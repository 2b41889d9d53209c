"""import-linter holds the order of the packages. This holds the modules within them."""

import graphlib
import re
from pathlib import Path
from typing import get_args

import grimp
import pytest

import grouser
from grouser.rovers.kind_tables import KindName

#: The modules that list the public names, the commands and the kinds of rover.
REGISTRIES = {
    "__init__.pyi",
    "cli/app.py",
    "rovers/kind_tables.py",
    "rovers/kinds.py",
    "simulation/assembly.py",
    "studies/sweep/report.py",
}


def test_no_modules_import_each_other_in_a_circle():
    """Imports inside functions and under TYPE_CHECKING count too."""
    graph = grimp.build_graph("grouser", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    order = list(graphlib.TopologicalSorter(imports).static_order())  # a circle raises CycleError, which lists it
    assert len(order) == len(graph.modules) > 100


@pytest.mark.parametrize("kind", get_args(KindName))
def test_only_the_registries_name_a_kind_of_rover_outside_its_own_packages(kind):
    """Any module may run the bundled scenario of the same name, as a user would, and docstrings may name the kind."""
    root, naming = Path(grouser.__file__).parent, set()
    for file in (*root.rglob("*.py"), *root.rglob("*.pyi"), *root.rglob("*.js")):
        module = file.relative_to(root)
        text = file.read_text(encoding="utf-8").lower().replace(f'scenario = "{kind}"', "")
        text = re.sub(r'(?ms)^ *""".*?"""', "", text)
        if kind in text and kind not in module.with_suffix("").parts:
            naming.add(module.as_posix())
            branches = [line for line in text.splitlines() if kind in line and {"if", "elif"} & set(line.split())]
            assert not branches, module
    assert naming == REGISTRIES
