"""Importing the classes and functions that a spec names, which may be in files beside it."""

import importlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

# Where the package to install is not named as its module is.
PACKAGES = {"imblearn": "imbalanced-learn", "sklearn": "scikit-learn"}


@contextmanager
def modules_beside(folder: Path) -> Iterator[None]:
    """Within this, a folder's modules can be imported. Afterwards Python forgets them.

    So the next spec's module of the same name is its own, and what was imported is sent to worker
    processes whole, since cloudpickle does so with whatever it cannot find by name.
    """
    home, before = folder.resolve(), set(sys.modules)
    # Last, so that a file such as select.py cannot stand in for a library's module.
    sys.path.append(str(home))
    importlib.invalidate_caches()
    try:
        yield
    finally:
        new = set(sys.modules) - before
        local = {name for name in new if "." not in name and _is_in(sys.modules[name], home)}
        for name in new:
            if name.partition(".")[0] in local:
                del sys.modules[name]
        del sys.path[len(sys.path) - 1 - sys.path[::-1].index(str(home))]


def _is_in(module: ModuleType, folder: Path) -> bool:
    spec = getattr(module, "__spec__", None)
    places = spec and (spec.submodule_search_locations or [spec.origin])
    return any(place and Path(place).parent == folder for place in places or ())


def install_fix(error: ImportError) -> str:
    module = (error.name or "").partition(".")[0]
    if not module or sys.modules.get(module):
        return "check the name against the library's installed version"
    return f"run `pip install {PACKAGES.get(module, module)}` if it is a library, or put {module}.py beside the spec"
