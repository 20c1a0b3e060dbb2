"""Scripted participants, all at once, through the paper's 270 trials. They share this computer with the server.

python benchmarks/online_load.py [--people 300] [--pace 1.0]

Each joins, fetches all 90 images, and then answers about every `pace` seconds.
"""

import argparse
import asyncio
import json
import random
import secrets
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
from key_timing import resident_mb

from support.helpers import make_study
from support.online import SCREEN, answer, event, rows_of, served

ARRIVING_OVER_S = 30


class Participant:
    def __init__(self, number, port):
        self.rng, self.port, self.key = random.Random(number), port, "k" + secrets.token_hex(16)
        self.given, self.waits = [], []

    async def call(self, path, body=None):
        content = b"" if body is None else json.dumps(body).encode()
        head = (
            f"{'POST' if content else 'GET'} /api/{path} HTTP/1.1\r\nHost: lab\r\nAuthorization: Bearer {self.key}\r\n"
        )
        self.writer.write(f"{head}Content-Length: {len(content)}\r\n\r\n".encode() + content)
        headers = (await self.reader.readuntil(b"\r\n\r\n")).decode()
        assert headers.startswith("HTTP/1.1 200"), headers
        return await self.reader.readexactly(int(headers.split("content-length: ")[1].split()[0]))

    async def take_part(self, pace_s):
        await asyncio.sleep(self.rng.uniform(0, ARRIVING_OVER_S))
        self.reader, self.writer = await asyncio.open_connection("127.0.0.1", self.port, limit=2**21)
        steps = json.loads(await self.call("join", {"id": self.key[:20]}))["script"]["steps"]
        trials = [step for step in steps if "trial" in step]
        for name in dict.fromkeys(trial["image"] for trial in trials):
            await self.call(f"images/{name}")
        await self.call("records", [event("sitting", screen=SCREEN)])
        for trial in trials:
            await asyncio.sleep(pace_s * self.rng.uniform(0.5, 1.5))
            self.given.append(self.rng.randrange(10))
            sent = time.perf_counter()
            reply = await self.call("records", [answer(trial, response=self.given[-1])])
            self.waits.append(time.perf_counter() - sent)
            assert json.loads(reply) == {"done": trial["trial"]}
        self.writer.close()


async def run(people, server, pace_s):
    """The server's memory while all are answering."""
    everyone, memory = asyncio.gather(*(person.take_part(pace_s) for person in people)), []
    while not everyone.done():
        await asyncio.sleep(1)
        if all(0 < len(person.given) < 270 for person in people):
            memory.append(resident_mb(server.process))
    await everyone
    return memory


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=300)
    parser.add_argument("--pace", type=float, default=1.0)
    options = parser.parse_args()
    one_class = {"joins_per_address": options.people}
    with (
        tempfile.TemporaryDirectory() as scratch,
        served(study := make_study(Path(scratch), online=one_class)) as server,
    ):
        people, idle = (
            [Participant(number, server.port) for number in range(options.people)],
            resident_mb(server.process),
        )
        memory = asyncio.run(run(people, server, options.pace))
        names = {row[2]: row[0] for row in np.loadtxt(study.folder / "online/recruitment.csv", str, delimiter=",")}
        tables = [rows_of(study, names[person.key]) for person in people]
    whole = sum(rows["response"].astype(int).tolist() == own.given for rows, own in zip(tables, people, strict=True))
    waits = 1000 * np.concatenate([person.waits for person in people])
    print(f"Sessions with exactly the answers given: {whole} of {len(people)} ({len(waits):,} answers)")
    print("Groups:", dict(Counter(rows["seed_group"][0] for rows in tables)))
    print(
        "Saves: median {:.1f} ms, 95% within {:.1f} ms, 99% within {:.0f}, longest {:.0f}".format(
            *np.percentile(waits, [50, 95, 99, 100])
        )
    )
    print(
        f"Memory: {idle:.0f} MB idle; {memory[0]:.0f} MB once all had begun, {memory[-1]:.0f} MB {len(memory)} s later"
    )
