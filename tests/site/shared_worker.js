// Lets the test pages of one browser context share one Python worker, whose start-up takes seconds.
// This runs before each page's own scripts. The host page owns the real worker, and the other pages
// get a proxy in its place. Requests and responses pass through a BroadcastChannel.

(() => {
  const CHANNEL_NAME = "shared-python-worker";
  const NativeWorker = Worker;

  window.hostPythonWorker = (workerUrl) => {
    const channel = new BroadcastChannel(CHANNEL_NAME);
    let worker;
    const pendingClientIds = [];
    window.pendingClientIds = pendingClientIds;

    function forwardResponse({ data }) {
      if (data.loaded) return;
      channel.postMessage({ clientId: pendingClientIds[0], response: data });
      if (data.reply) pendingClientIds.shift();
    }

    channel.onmessage = ({ data: { clientId, request } }) => {
      worker ??= Object.assign(new NativeWorker(workerUrl, { type: "module" }), {
        onmessage: forwardResponse,
      });
      pendingClientIds.push(clientId);
      worker.postMessage(request);
    };
  };

  function createWorkerProxy() {
    const channel = new BroadcastChannel(CHANNEL_NAME);
    const clientId = crypto.randomUUID();
    const proxy = {
      postMessage: (request) => channel.postMessage({ clientId, request }),
      terminate: () =>
        console.error(
          "The shared Python worker failed or was stopped. To stop it, use isolated=True.",
        ),
    };
    channel.onmessage = ({ data }) =>
      data.clientId === clientId && proxy.onmessage({ data: data.response });
    queueMicrotask(() => proxy.onmessage({ data: { loaded: true } }));
    window.workerProxyCount = (window.workerProxyCount ?? 0) + 1;
    return proxy;
  }

  window.Worker = new Proxy(NativeWorker, {
    construct: (_, [url, options]) =>
      String(url).endsWith("/assets/worker.js")
        ? createWorkerProxy()
        : new NativeWorker(url, options),
  });
})();
