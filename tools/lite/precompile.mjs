// Run precompile.py in the Pyodide that is in the current folder, with all of its packages.
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

const { loadPyodide } = await import(pathToFileURL("pyodide.mjs"));
const { packages } = JSON.parse(readFileSync("pyodide-lock.json"));
const pyodide = await loadPyodide({ packages: Object.keys(packages) });
pyodide.mountNodeFS("/archives", ".");
await pyodide.runPythonAsync(readFileSync(new URL("precompile.py", import.meta.url), "utf8"));
await pyodide.globals.get("main")();
