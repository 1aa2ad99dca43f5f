"""A hook can read no file, so this keeps in memory what libraries import only on first use."""

import importlib
import importlib.abc
import importlib.util
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType

# The rest of the standard library is too large to keep.
_STANDARD = """_strptime ast difflib encodings.ascii encodings.idna encodings.latin_1 encodings.unicode_escape
    encodings.utf_16 encodings.utf_16_be encodings.utf_16_le encodings.utf_8_sig heapq tokenize unicodedata"""


class _Sources(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def __init__(self) -> None:
        self.files: dict[str, tuple[str, bytes]] = {}

    def add(self, package: str, folder: Path) -> None:
        for file in folder.rglob("*.py"):
            parts = file.relative_to(folder).with_suffix("").parts
            name = ".".join([package, *parts]).removesuffix(".__init__")
            if name not in sys.modules and "tests" not in parts:
                self.files[name] = (str(file), file.read_bytes())

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name not in self.files:
            return None
        file = Path(self.files[name][0])
        below = [str(file.parent)] if file.stem == "__init__" else None
        return importlib.util.spec_from_file_location(name, file, loader=self, submodule_search_locations=below)

    def exec_module(self, module: ModuleType) -> None:
        file, source = self.files[module.__name__]
        exec(compile(source, file, "exec", dont_inherit=True), module.__dict__)


def keep_late_imports() -> None:
    """Runs after the plugin has loaded. A hook can then import any module of a library that is in use."""
    for name in _STANDARD.split():
        importlib.import_module(name)
    sources = _Sources()
    for name, module in list(sys.modules.items()):
        if "." not in name and name not in {*sys.stdlib_module_names, "rehook", "tzdata", "wit_world"}:
            for folder in getattr(module, "__path__", []):
                sources.add(name, Path(folder))
    sys.meta_path.insert(0, sources)
