"""`zoneinfo` and dateutil read the package tzdata through `importlib.resources`, and a hook can read no file."""

import importlib
import io
import sys
from pathlib import Path
from typing import Any


def keep_if_used() -> None:
    if "zoneinfo" not in sys.modules and "dateutil" not in sys.modules:
        return
    # These are large, and few plugins need them.
    from importlib import resources
    from zipfile import Path as ZipPath
    from zipfile import ZipFile

    folder, content = Path(importlib.import_module("tzdata").__path__[0]), io.BytesIO()
    with ZipFile(content, "w") as archive:
        for name in ["zones", *(f"zoneinfo/{key}" for key in (folder / "zones").read_text().split())]:
            archive.writestr(f"tzdata/{name}", (folder / name).read_bytes())
    root, on_disk = ZipPath(ZipFile(content)), resources.files

    def files(package: Any) -> Any:
        is_ours = isinstance(package, str) and package.partition(".")[0] == "tzdata"
        return root.joinpath(*package.split(".")) if is_ours else on_disk(package)

    # Its index of names is made on first use.
    files("tzdata.zoneinfo").exists()
    vars(resources)["files"] = files
