// The part of jatos.js that the page uses, for support/jatos.py.
{
  const post = async (path, body) => {
    const reply = await fetch(path, { method: "POST", body });
    if (!reply.ok) throw new Error(path);
  };
  let batch;
  const refresh = async () => {
    batch = await (await fetch("batch")).json();
  };
  window.jatos = {
    workerType: new URLSearchParams(location.search).get("worker") ?? "GeneralMultiple",
    urlQueryParameters: Object.fromEntries(new URLSearchParams(location.search)),
    onLoad: (callback) => refresh().then(callback),
    batchSession: {
      getAll: () => batch.data,
      set: (name, value) => post("batch", JSON.stringify({ version: batch.version, name, value })).finally(refresh),
    },
    appendResultData: (text) => post(`resultData?run=${performance.timeOrigin}`, text),
    endStudyAjax: () => post("end", ""),
    endStudy: () => location.assign("end"),
  };
}
