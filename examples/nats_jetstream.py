"""Sends JSON documents of any size through NATS JetStream, and loses none when the consumer crashes.

    python nats_jetstream.py URL send FILE...
    python nats_jetstream.py URL receive FOLDER

It needs the package `nats-py`. `docs/queues.md` explains the order of the steps.
"""

import argparse
import asyncio
import os
import random
from collections import defaultdict
from pathlib import Path
from urllib.parse import quote

import fragmenta as fr
import nats
from nats.aio.msg import Msg
from nats.js import JetStreamContext
from nats.js.api import ConsumerConfig

SUBJECT = "documents"


async def send(stream: JetStreamContext, path: Path, limit: int) -> None:
    # `restorable` lets the text around the items travel too.
    for fragment in fr.Json("$.items", batch=100, restorable=True).stream(path):
        for message in fragment.pack_within(limit):
            await stream.publish(SUBJECT, message)


def store(path: Path, data: bytes) -> None:
    """After a crash, the file is either as it was or whole."""
    temporary = path.with_name(".temporary")
    with temporary.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    temporary.replace(path)
    folder = os.open(path.parent, os.O_RDONLY)
    os.fsync(folder)
    os.close(folder)


class Consumer:
    def __init__(self, folder: Path, max_bytes: str) -> None:
        self.folder, self.checkpoint = folder, folder / ".checkpoint"
        self.merger = fr.Defragmenter(max_bytes=max_bytes)
        if self.checkpoint.exists():
            self.merger.resume(self.checkpoint.read_bytes())
        # The messages of each open set, by their number in the stream. None of them is acknowledged yet.
        self.waiting: dict[str, dict[int, Msg]] = defaultdict(dict)

    async def take(self, message: Msg) -> None:
        fragment = fr.Fragment.unpack(message.data)
        try:
            merged = await self.push(fragment)
        except fr.Rejected as rejected:
            if rejected.reason != "late":
                raise  # The message stays with the broker.
            await message.ack()
            return
        self.waiting[fragment.identifier].setdefault(message.metadata.sequence.stream, message)
        if merged is not None:
            store(self.folder / f"{quote(fragment.identifier, safe='')}.json", bytes(merged))
            print("delivered", fragment.identifier, flush=True)
            store(self.checkpoint, self.merger.checkpoint())
            for done in self.waiting.pop(fragment.identifier).values():
                await done.ack()

    async def push(self, fragment: fr.Fragment) -> fr.Merged | None:
        while True:
            try:
                return self.merger.push(fragment)
            except fr.Rejected as rejected:
                if rejected.reason != "full":
                    raise
            if partial := self.merger.evict():
                print("evicted", partial.identifier, flush=True)
                # A random delay for each set keeps the same sets from crowding each other out again.
                delay = random.uniform(0.1, 1)
                for message in self.waiting.pop(partial.identifier, {}).values():
                    await message.nak(delay)


async def receive(stream: JetStreamContext, consumer: Consumer, ack_wait: float) -> None:
    # Every message of an open set is pending, so the broker must not cap their number.
    config = ConsumerConfig(ack_wait=ack_wait, max_ack_pending=-1)
    subscription = await stream.pull_subscribe(SUBJECT, "defragmenter", config=config)
    print("ready", flush=True)
    while True:
        try:
            messages = await subscription.fetch(4, timeout=1)
        except TimeoutError:
            continue
        for message in messages:
            await consumer.take(message)


async def main() -> None:
    parser = argparse.ArgumentParser(description="Sends JSON documents of any size through NATS JetStream.")
    parser.add_argument("url")
    parser.add_argument("role", choices=["send", "receive"])
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument("--max-bytes", default="256MB", help="the most that the consumer holds")
    parser.add_argument("--ack-wait", default=30, type=float, help="seconds until the broker sends a message again")
    arguments = parser.parse_args()

    async with await nats.connect(arguments.url) as client:
        stream = client.jetstream()
        await stream.add_stream(name=SUBJECT, subjects=[SUBJECT])
        if arguments.role == "send":
            await asyncio.gather(*(send(stream, path, client.max_payload) for path in arguments.paths))
        else:
            await receive(stream, Consumer(arguments.paths[0], arguments.max_bytes), arguments.ack_wait)


if __name__ == "__main__":
    asyncio.run(main())
