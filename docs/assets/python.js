// The page's client for the Python in worker.js. The worker starts on demand, and again after it
// has been stopped or has failed.

class PythonClient extends EventTarget {
  /** "idle", "loading", "loading-matplotlib" or "ready". A change dispatches "statechange". */
  state = "idle";
  #worker;
  #pendingCalls = [];
  #hasRequestedMatplotlib = false;

  /** Start Python ahead of the first call, and matplotlib too if `plotting`. Never throws. */
  start({ plotting = false } = {}) {
    if (!this.#worker) this.#createWorker();
    if (plotting && !this.#hasRequestedMatplotlib) {
      this.#hasRequestedMatplotlib = true;
      // If this fails, the next call starts a new worker, and reports that worker's error.
      this.call("matplotlib_loader", null).catch(() => {});
    }
  }

  /**
   * Call `handle_request` of `module`, in docs/tooling/browser, and resolve to its reply.
   * `onProgress` receives partial results, and `onBlockStart` the index of each block that runs.
   */
  call(module, request, onProgress, onBlockStart) {
    this.start();
    this.#worker.postMessage({ module, request: JSON.stringify(request) });
    return new Promise((resolve, reject) => {
      this.#pendingCalls.push({ resolve, reject, onProgress, onBlockStart });
    });
  }

  /** Terminate the worker, and reject every pending call with `reason`. */
  stop(reason = "Stopped.") {
    this.#worker?.terminate();
    this.#worker = undefined;
    this.#hasRequestedMatplotlib = false;
    for (const { reject } of this.#pendingCalls.splice(0)) reject(new Error(reason));
    this.#setState("idle");
  }

  #setState(state) {
    if (state === this.state) return;
    this.state = state;
    this.dispatchEvent(new Event("statechange"));
  }

  #createWorker() {
    const worker = new Worker(new URL("worker.js", import.meta.url), { type: "module" });
    worker.onerror = (event) => {
      if (worker === this.#worker) this.#handleFailure({ failure: event.message ?? "" });
    };
    worker.onmessage = ({ data }) => {
      if (worker === this.#worker) this.#handleMessage(data);
    };
    this.#worker = worker;
    this.#setState("loading");
  }

  #handleMessage(message) {
    if ("loaded" in message) {
      this.#setState("ready");
    } else if ("state" in message) {
      this.#setState(message.state);
    } else if ("blockIndex" in message) {
      this.#pendingCalls[0].onBlockStart?.(message.blockIndex);
    } else if ("progress" in message) {
      this.#pendingCalls[0].onProgress?.(JSON.parse(message.progress));
    } else if ("reply" in message) {
      this.#pendingCalls.shift().resolve(JSON.parse(message.reply));
    } else {
      this.#handleFailure(message);
    }
  }

  #handleFailure({ failure, isDownloadFailure }) {
    if (this.state !== "loading" && !isDownloadFailure) {
      this.stop(`Python failed, and will restart on the next run. ${failure}`);
      return;
    }
    const subject = this.state === "loading" ? "Python" : "matplotlib";
    this.stop(`${subject} could not be downloaded. Check the connection and try again. ${failure}`);
  }
}

export const python = new PythonClient();
