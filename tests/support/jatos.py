"""A stand-in for JATOS, after its source. It stores every third append twice, as a retry after a lost reply does."""

import json
import threading
import zipfile
from collections import defaultdict
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

TYPES = {".js": "text/javascript", ".css": "text/css", ".html": "text/html"}


class Jatos(ThreadingHTTPServer):
    def __init__(self, jzip):
        super().__init__(("127.0.0.1", 0), Handler)
        with zipfile.ZipFile(jzip) as archive:
            self.files = {name: archive.read(name) for name in archive.namelist()}
        (properties,) = (json.loads(content) for name, content in self.files.items() if name.endswith(".jas"))
        self.study, self.version = properties["data"], properties["version"]
        self.link = f"http://127.0.0.1:{self.server_port}/publix/run/component/start"
        self.batch, self.results = {"version": 0, "data": {}}, defaultdict(list)
        self.appends, self.ends, self.is_failing, self.refuses_with = 0, 0, False, None

    def export_results(self, path):
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("metadata.json", "{}")
            for number, parts in reversed(list(enumerate(self.results.values(), start=1))):
                archive.writestr(f"study_result_{number}/comp-result_{number}/data.txt", b"".join(parts))
        return path


class Handler(BaseHTTPRequestHandler):
    def reply(self, status, content=b"", suffix=""):
        self.send_response(status)
        self.send_header("Content-Type", TYPES.get(suffix, "text/plain"))
        self.end_headers()
        self.wfile.write(content)

    def do_GET(self):
        jatos, name = self.server, self.path.partition("?")[0].removeprefix("/publix/run/component/")
        name = jatos.study["componentList"][0]["htmlFilePath"] if name == "start" else name
        if jatos.ends and name == jatos.study["componentList"][0]["htmlFilePath"]:
            # A run that has ended cannot be reloaded. The next visit is a new run.
            jatos.ends = 0
            return self.reply(403, b"This study run has finished.")
        made = {
            "jatos.js": Path(__file__).with_name("jatos_stand_in.js").read_bytes(),
            "batch": json.dumps(jatos.batch).encode(),
            "end": f"Redirected to {jatos.study['endRedirectUrl']}".encode(),
        }
        return self.reply(200, made.get(name) or jatos.files[f"{jatos.study['dirName']}/{name}"], Path(name).suffix)

    def do_POST(self):
        jatos, body = self.server, self.rfile.read(int(self.headers["Content-Length"]))
        if self.path.endswith("batch"):
            change = json.loads(body)
            if change["version"] != jatos.batch["version"]:
                return self.reply(409)
            jatos.batch = {
                "version": change["version"] + 1,
                "data": jatos.batch["data"] | {change["name"]: change["value"]},
            }
        elif self.path.endswith("end"):
            jatos.ends += 1
        elif jatos.is_failing or jatos.refuses_with:
            return self.reply(jatos.refuses_with or 500)
        else:
            jatos.appends += 1
            jatos.results[self.path] += [body] * (1 + (jatos.appends % 3 == 0))
        return self.reply(200)

    def log_message(self, *arguments):
        pass


@contextmanager
def hosting(jzip):
    with Jatos(jzip) as jatos:
        threading.Thread(target=jatos.serve_forever, daemon=True).start()
        try:
            yield jatos
        finally:
            jatos.shutdown()
