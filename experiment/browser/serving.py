"""`pareidolab serve`: opens the port, says where the study is, and runs until it is stopped."""

import socket
import sys
from collections.abc import Callable
from contextlib import suppress

import uvicorn

from pareidolab.errors import UserError
from pareidolab.experiment.browser.page_texts import advice_for
from pareidolab.experiment.browser.registration import Registration
from pareidolab.experiment.browser.server import application
from pareidolab.sessions.locks import only_one_online
from pareidolab.study import StudyFolder
from pareidolab.work.progress import working

GUIDE = "“Run a study online” in the manual (docs/online.md)"
THIS_COMPUTER = "127.0.0.1"
EVERY_ADDRESS = ("0.0.0.0", "::")
# Longer than most answers take, so that a save needs no new connection.
KEEP_ALIVE_S = 30
MOST_CONNECTIONS = 5000


def serve(study: StudyFolder, host: str, port: int, accept_changes: bool, say: Callable[[str], object]) -> None:
    with only_one_online(study.sessions), _listening(host, port) as listener:
        with working("Starting the server"):
            registration = Registration(study, accept_changes, _tell)
        link = f"http://{_name_in_a_link(host)}:{listener.getsockname()[1]}/"
        lines = [
            f"The study is at {link}",
            f"A short preview, which does not count as a participant: {link}#preview={registration.preview_code}",
            "The preview ends with the real completion code, so do not give its link to participants.",
        ]
        if host == THIS_COMPUTER:
            lines.append(f"Only this computer can reach the study. To put it on the internet, see {GUIDE}.")
        else:
            lines.append(f"This link is not encrypted. For the internet, use a proxy with HTTPS, as in {GUIDE}.")
        lines += advice_for(study.settings)
        if study.design.has_trigger:
            lines.append("The study's trigger is not called online.")
        say(
            "\n".join(
                [*lines, "Ctrl+C stops the server. Nothing is lost, and participants can continue when it is back."]
            )
        )
        config = uvicorn.Config(
            application(registration),
            # Each line of an access log would have a participant's ID and address.
            access_log=False,
            log_level="error",
            server_header=False,
            ws="none",
            timeout_keep_alive=KEEP_ALIVE_S,
            timeout_graceful_shutdown=5,
            limit_concurrency=MOST_CONNECTIONS,
        )
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


def _tell(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def _name_in_a_link(host: str) -> str:
    if host in EVERY_ADDRESS:
        return socket.gethostname()
    is_ipv6 = ":" in host
    return f"[{host}]" if is_ipv6 else host


def _listening(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        reason = (error.strerror or "").partition(" (")[0]
        raise UserError(f"Cannot listen at {host}, port {port} ({reason}). Choose another --port or --host.") from None
    # Otherwise a reply's second packet waits 40 ms for the first to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
