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
    """Lets a folder's modules be imported within this context. Afterwards Python forgets them.

    So the next spec's module of the same name is its own, and what was imported is sent to worker
    processes whole, since cloudpickle does so with whatever it cannot find by name.
    """
    home = folder.resolve()
    already_imported = set(sys.modules)
    # Last, so that a file such as select.py cannot stand in for a library's module.
    sys.path.append(str(home))
    importlib.invalidate_caches()
    try:
        yield
    finally:
        _forget_modules_in(home, set(sys.modules) - already_imported)
        # The last entry is ours: the folder may have been on the path before.
        places = [index for index, entry in enumerate(sys.path) if entry == str(home)]
        del sys.path[places[-1]]


def _forget_modules_in(folder: Path, names: set[str]) -> None:
    top_level = {name for name in names if "." not in name and _is_in(sys.modules[name], folder)}
    for name in names:
        if name.partition(".")[0] in top_level:
            del sys.modules[name]


def _is_in(module: ModuleType, folder: Path) -> bool:
    module_spec = getattr(module, "__spec__", None)
    if module_spec is None:
        return False
    places = module_spec.submodule_search_locations or [module_spec.origin]
    return any(Path(place).parent == folder for place in places if place)


def install_fix(error: ImportError) -> str:
    module = (error.name or "").partition(".")[0]
    if not module or sys.modules.get(module):
        return "check the name against the library's installed version"
    return f"run `pip install {PACKAGES.get(module, module)}` if it is a library, or put {module}.py beside the spec"
