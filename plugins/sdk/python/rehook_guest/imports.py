"""A hook can read no file, so this keeps in memory what libraries import only on first use."""

import importlib
import importlib.abc
import importlib.util
import sys
import zlib
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType

# Hooks need these so often that they are loaded at build time.
_PRELOADED = """_strptime ast difflib encodings.ascii encodings.idna encodings.latin_1 encodings.unicode_escape
    encodings.utf_16 encodings.utf_16_be encodings.utf_16_le encodings.utf_8_sig heapq tokenize unicodedata"""
# Standard modules that are large, and need a terminal, a process or a file.
_USELESS = """_pydatetime _pydecimal _pyio _pyrepl asyncio ctypes curses dbm doctest ensurepip idlelib multiprocessing
    pdb pydoc pydoc_data sqlite3 test tkinter turtle turtledemo unittest venv"""


class _Sources(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def __init__(self) -> None:
        self.files: dict[str, tuple[str, bytes]] = {}

    def add(self, root: Path, package: str) -> None:
        """Keeps what is not loaded yet of a package or a lone module in the folder `root`."""
        for file in [*root.glob(f"{package}.py"), *(root / package).rglob("*.py")]:
            parts = file.relative_to(root).with_suffix("").parts
            name = ".".join(parts).removesuffix(".__init__")
            if name not in sys.modules and "tests" not in parts:
                self.files[name] = (str(file), zlib.compress(file.read_bytes(), 1))

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name not in self.files:
            return None
        file = Path(self.files[name][0])
        below = [str(file.parent)] if file.stem == "__init__" else None
        return importlib.util.spec_from_file_location(name, file, loader=self, submodule_search_locations=below)

    def exec_module(self, module: ModuleType) -> None:
        file, source = self.files[module.__name__]
        exec(compile(zlib.decompress(source), file, "exec", dont_inherit=True), module.__dict__)


def keep_late_imports() -> None:
    """Runs after the plugin has loaded. A hook can then import the standard library, and all of a library in use."""
    for name in _PRELOADED.split():
        importlib.import_module(name)
    sources = _Sources()
    for name in sorted(sys.stdlib_module_names - set(_USELESS.split())):
        sources.add(Path(importlib.__path__[0]).parent, name)
    for name, module in list(sys.modules.items()):
        if "." not in name and name not in {*sys.stdlib_module_names, "rehook", "tzdata", "wit_world"}:
            for folder in getattr(module, "__path__", []):
                sources.add(Path(folder).parent, Path(folder).name)
    sys.meta_path.insert(0, sources)
