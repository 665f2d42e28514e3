// Runs Python in a web worker, so that the page stays responsive and can terminate it.

import createPyodideModule from "./vendor/pyodide/pyodide.asm.js";
import { loadPyodide } from "./vendor/pyodide/pyodide.js";

const PYODIDE_URL = new URL("vendor/pyodide/", import.meta.url).href;
const PACKAGES_URL = new URL("vendor/python/", import.meta.url).href;
const NUMPY_PATH = "/lib/numpy.zip";
const nativeFetch = fetch;

function reportDownloadFailure(url, error) {
  const fileName = String(url).split("/").at(-1);
  postMessage({ failure: `(${fileName}: ${error.message})`, isDownloadFailure: true });
}

// Pyodide only logs a failed download, and may then never resolve, so every fetch is checked here.
self.fetch = async (url) => {
  try {
    const response = await nativeFetch(url, { cache: "no-cache" });
    if (!response.ok) throw new Error(`error ${response.status}`);
    // Not awaited, so that WebAssembly compiles as it arrives. It rejects if the connection drops.
    const body = response.clone().arrayBuffer();
    body.catch((error) => reportDownloadFailure(url, error));
    return response;
  } catch (error) {
    reportDownloadFailure(url, error);
    throw error;
  }
};

async function fetchPackage(name) {
  const response = await fetch(PACKAGES_URL + name);
  return response.arrayBuffer();
}

/** Download synchronously, because the caller is a Python import, which cannot await. */
function fetchPackageSync(name) {
  try {
    const request = new XMLHttpRequest();
    request.open("GET", PACKAGES_URL + name, false);
    request.setRequestHeader("Cache-Control", "no-cache");
    request.responseType = "arraybuffer";
    request.send();
    if (request.status !== 200) throw new Error(`error ${request.status}`);
    return new Uint8Array(request.response);
  } catch (error) {
    reportDownloadFailure(name, error);
    throw error;
  }
}

/** Implement the functions of docs/tooling/browser/host.py. */
function connectHost(pyodide) {
  Object.assign(pyodide.pyimport("browser.host"), {
    report_progress: (progress) => postMessage({ progress }),
    report_block_start: (blockIndex) => postMessage({ blockIndex }),
    report_state: (state) => postMessage({ state }),
    download_file: (name, path) => pyodide.FS.writeFile(path, fetchPackageSync(name)),
  });
}

async function startPython() {
  const manifestResponse = await fetch(`${PACKAGES_URL}manifest.json`);
  const manifest = await manifestResponse.json();
  const [pyodide, numpyArchive, linregArchive] = await Promise.all([
    loadPyodide({
      createPyodideModule,
      indexURL: PYODIDE_URL,
      stdLibURL: PACKAGES_URL + manifest.stdlib,
      stdout: () => {},
    }),
    fetchPackage(manifest.numpy),
    fetchPackage(manifest.linreg),
  ]);
  const extractDir = pyodide.pyimport("site").getsitepackages()[0];
  pyodide.unpackArchive(linregArchive, "zip", { extractDir });
  pyodide.FS.writeFile(NUMPY_PATH, new Uint8Array(numpyArchive));
  pyodide.pyimport("browser.zip_extensions").add_archive_to_path(NUMPY_PATH);
  connectHost(pyodide);
  pyodide.pyimport("browser.matplotlib_loader").register_import_hook(manifest.matplotlib);
  pyodide.pyimport("browser.page"); // and with it NumPy and linreg
  postMessage({ loaded: true });
  return pyodide;
}

const pyodidePromise = startPython();
pyodidePromise.catch((error) => postMessage({ failure: error.message }));

self.onmessage = async ({ data: { module, request } }) => {
  try {
    const pyodide = await pyodidePromise;
    postMessage({ reply: pyodide.pyimport(`browser.${module}`).handle_request(request) });
  } catch (error) {
    postMessage({ failure: error.message });
  }
};
