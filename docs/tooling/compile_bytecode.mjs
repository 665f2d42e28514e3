// Run a Python script in Pyodide, whose bytecode the build's own Python may be unable to produce.
// Usage: node compile_bytecode.mjs PYODIDE_DIRECTORY SCRIPT, in the directory that SCRIPT works on.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import process from "node:process";
import { pathToFileURL } from "node:url";

const [pyodideDirectory, scriptPath] = process.argv.slice(2);
const { loadPyodide } = await import(pathToFileURL(join(pyodideDirectory, "pyodide.mjs")));
const pyodide = await loadPyodide();
pyodide.mountNodeFS("/archives", process.cwd());
pyodide.FS.chdir("/archives");
try {
  pyodide.runPython(readFileSync(scriptPath, "utf8"));
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
