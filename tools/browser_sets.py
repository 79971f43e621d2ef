"""Build the JupyterLite in which the problem sets run, with all that it needs on the site."""

import hashlib
import json
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
from importlib.metadata import version
from pathlib import Path

from stamps import fingerprint, refresh

SETTINGS = Path(__file__).resolve().with_name("lite")
RUNTIME = ["pyodide.mjs", "pyodide.asm.mjs", "pyodide.asm.wasm", "python_stdlib.zip"]
# A notebook that names any other kernel opens with a dialog.
KERNEL = {"name": "python", "display_name": "Python (Pyodide)", "language": "python"}
EXTENSION = Path(
    sysconfig.get_path("data"), "share/jupyter/labextensions/@jupyterlite/pyodide-kernel-extension"
)
# Loaded with the rest, these spare the kernel from installing them one by one.
KERNEL_WHEELS = ["piplite", "ipykernel", "pyodide_kernel"]


def call(*command: str | Path, folder: Path) -> None:
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if result.returncode:
        words = " ".join(map(str, command))
        sys.exit(f"{result.stdout}{result.stderr}\nJupyterLite was not built. This failed: {words}")


def fetch_python(folder: Path) -> None:
    """Pyodide's runtime comes from npm, and its packages from PyPI."""
    from jupyterlite_pyodide_kernel.constants import PYODIDE_PYTHON_VERSION, PYODIDE_VERSION

    call(shutil.which("npm"), "pack", f"pyodide@{PYODIDE_VERSION}", folder=folder)
    (packed,) = folder.glob("*.tgz")
    with tarfile.open(packed) as archive:
        for name in RUNTIME:
            (folder / name).write_bytes(archive.extractfile(f"package/{name}").read())
        about = json.load(archive.extractfile("package/pyodide-lock.json"))["info"]
    packed.unlink()

    options = ["--no-deps", "--only-binary=:all:", f"--python-version={PYODIDE_PYTHON_VERSION}"]
    options += [f"--platform=pyemscripten_{about['abi_version']}_wasm32"]
    wheels = SETTINGS / "wheels.txt"
    call(sys.executable, "-m", "pip", "download", *options, "-r", wheels, folder=folder)
    for name in KERNEL_WHEELS:
        (wheel,) = EXTENSION.glob(f"static/pypi/{name}-*.whl")
        shutil.copy(wheel, folder)

    write_lock(folder, about)
    call(shutil.which("node"), SETTINGS / "precompile.mjs", folder=folder)
    write_lock(folder, about)  # The wheels' digests have changed.


def write_lock(folder: Path, about: dict) -> None:
    packages = {}
    for wheel in sorted(folder.glob("*.whl")):
        name, release, *_ = wheel.name.split("-")
        name = name.lower().replace("_", "-")
        packages[name] = {
            "name": name,
            "version": release,
            "file_name": wheel.name,
            "sha256": hashlib.sha256(wheel.read_bytes()).hexdigest(),
            "install_dir": "site",
            "package_type": "package",
            # The kernel loads them all as it starts.
            "depends": [],
            "imports": [],
        }
    write_json(folder / "pyodide-lock.json", {"info": about, "packages": packages})


def write_json(path: Path, content: dict) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(content, indent=1), encoding="utf-8")


def assemble(sets: list[Path], python: Path, folder: Path) -> None:
    lock = json.loads((python / "pyodide-lock.json").read_bytes())
    kernel = {
        "pyodideUrl": "./static/pyodide/pyodide.mjs",
        "disablePyPIFallback": True,
        "loadPyodideOptions": {"packages": list(lock["packages"])},
    }
    page = {
        "appName": "Finite Forests",
        "appUrl": "./tree",
        "faviconUrl": "./tree/favicon.ico",
        # Workspaces remember a layout of windows. One notebook has none, and they cost a second.
        "disabledExtensions": ["@jupyterlite/application-extension:resolver"],
        "exposeAppInBrowser": True,  # For wait-for-kernel.js
        "litePluginSettings": {"@jupyterlite/pyodide-kernel-extension:kernel": kernel},
    }
    build = {
        "apps": ["notebooks", "tree"],
        "no_sourcemaps": True,
        "no_unused_shared_packages": True,
        # The kernel, and none of the other extensions that happen to be installed.
        "ignore_sys_prefix": ["federated_extensions"],
        "federated_extensions": [str(EXTENSION)],
    }
    with tempfile.TemporaryDirectory() as name:
        source = Path(name)
        shutil.copy(SETTINGS / "overrides.json", source)
        write_json(
            source / "jupyter-lite.json",
            {"jupyter-lite-schema-version": 0, "jupyter-config-data": page},
        )
        write_json(source / "jupyter_lite_config.json", {"LiteBuildConfig": build})
        for path in sets:
            notebook = json.loads(path.read_bytes())
            notebook["metadata"]["kernelspec"] = KERNEL
            write_json(source / "files" / path.name, notebook)
        command = ["-m", "jupyterlite_core", "build", f"--output-dir={folder}"]
        call(sys.executable, *command, folder=source)
    shutil.copytree(python, folder / "static" / "pyodide")
    notebooks = folder / "notebooks"
    shutil.copy(SETTINGS / "wait-for-kernel.js", notebooks)
    html = (notebooks / "index.html").read_text(encoding="utf-8")
    script = '<head><script type="module" src="wait-for-kernel.js"></script>'
    (notebooks / "index.html").write_text(html.replace("<head>", script), encoding="utf-8")


def build(sets: list[Path], work: Path) -> Path:
    """Return a folder in ``work`` that holds JupyterLite and the sets. This needs npm."""
    releases = version("jupyterlite-core"), version("jupyterlite-pyodide-kernel")
    recipe = fingerprint([Path(__file__), *SETTINGS.iterdir()], releases)
    python = refresh(work / "pyodide", recipe, fetch_python)
    inputs = fingerprint(sets, recipe)
    return refresh(work / "lite", inputs, lambda folder: assemble(sets, python, folder))
