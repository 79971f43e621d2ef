"""Rewrite Pyodide's archives so that its kernel starts sooner. This runs inside Pyodide.

A browser keeps no bytecode between visits, so Python would compile every module that it imports
each time. The archives get bytecode for the modules that a problem set loads, beside the sources
that tracebacks show, and lose thousands of files that would only be unpacked.
"""

import py_compile
import site
import sys
from importlib.util import cache_from_source
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

SITE_PACKAGES = site.getsitepackages()[0]
STANDARD_LIBRARY = Path(py_compile.__file__).parent
# NumPy's own tests, and the type stubs of libraries that are not installed.
UNUSED = ("/tests/", "/typeshed/stubs/", "/django-stubs/")
# It ends in an error, because showing one loads modules too.
TYPICAL_CELL = """
import statistics
import numpy as np
np.quantile(np.random.default_rng().normal(size=3), 0.5)
raise NotImplementedError
"""


async def loaded_sources() -> set[str]:
    """Start the kernel as JupyterLite does, run a cell, and return the files that were imported."""
    import piplite  # noqa: F401
    import pyodide_kernel

    sys.stdout, sys.stderr = sys.__stdout__, sys.__stderr__
    await pyodide_kernel.kernel_instance.run(TYPICAL_CELL)
    return {getattr(module, "__file__", None) for module in list(sys.modules.values())}


def bytecode(source: bytes, path: str) -> bytes:
    """Unchecked against the source's date, which unpacking changes."""
    Path("/tmp/module.py").write_bytes(source)
    unchecked = py_compile.PycInvalidationMode.UNCHECKED_HASH
    compiled = py_compile.compile(
        "/tmp/module.py", dfile=path, doraise=True, invalidation_mode=unchecked
    )
    return Path(compiled).read_bytes()


def rewrite(archive: Path, loaded: set[str]) -> None:
    # A wheel is unpacked. The standard library stays zipped, and zipimport ignores __pycache__.
    is_wheel = archive.suffix == ".whl"
    folder = SITE_PACKAGES if is_wheel else STANDARD_LIBRARY
    with ZipFile(archive) as old:
        names = [name for name in old.namelist() if not any(part in name for part in UNUSED)]
        files = {name: old.read(name) for name in names}
    with ZipFile(archive, "w", ZIP_DEFLATED) as new:
        for name, content in files.items():
            new.writestr(name, content)
            if name.endswith(".py") and (path := f"{folder}/{name}") in loaded:
                compiled = cache_from_source(name) if is_wheel else f"{name}c"
                new.writestr(compiled, bytecode(content, path))


async def main() -> None:
    loaded = await loaded_sources()
    for archive in Path("/archives").iterdir():
        if archive.suffix in (".whl", ".zip"):
            rewrite(archive, loaded)
