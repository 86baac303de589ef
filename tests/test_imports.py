"""import-linter does not see a cycle between a package's `__init__` and its own modules."""

from graphlib import TopologicalSorter

import grimp
import pytest


@pytest.mark.parametrize("package", ["loom", "loom_supervisors", "loom_tools"])
def test_no_module_imports_itself_by_any_chain(package):
    graph = grimp.build_graph(package, cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) == len(graph.modules) > 1
