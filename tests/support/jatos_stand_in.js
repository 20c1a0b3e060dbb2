// The part of jatos.js that the page uses, for support/jatos.py.
{
  const post = async (path, body) => {
    const reply = await fetch(path, { method: "POST", body });
    if (!reply.ok) throw `POST to ${path} failed: ${reply.status}, ${reply.statusText}`;
  };
  let batch;
  const refresh = async () => {
    batch = await (await fetch("batch")).json();
  };
  window.jatos = {
    // A test sets it to "closed" or "silent".
    socket: "open",
    workerType: new URLSearchParams(location.search).get("worker") ?? "GeneralMultiple",
    urlQueryParameters: Object.fromEntries(new URLSearchParams(location.search)),
    onLoad: (callback) => refresh().then(callback),
    batchSession: {
      getAll: () => batch.data,
      async set(name, value) {
        if (window.jatos.socket === "closed") throw "No open batch channel";
        if (window.jatos.socket === "silent") await new Promise(() => {});
        await post("batch", JSON.stringify({ version: batch.version, name, value })).finally(refresh);
      },
    },
    appendResultData: (text) => post(`resultData?run=${performance.timeOrigin}`, text),
    endStudyAjax: () => post("end", ""),
    endStudy: () => location.assign("end"),
  };
}
