"""A scripted Messages API that checks nothing, so that it leaves the processor to whoever is measured.

It looks the order up `lookups` times, refunds it, and says so: `python -m benchmarks.peers.model PORT [SECONDS]`.
"""

import asyncio
import json
import re
import secrets
import subprocess
import sys
from contextlib import contextmanager, suppress
from socket import create_connection

from benchmarks.peers.workload import DONE, REFUNDED


def next_block(messages):
    order_id, lookups = re.search(r"order=([\w-]+) lookups=(\d+)", json.dumps(messages[0])).groups()
    if REFUNDED in json.dumps(messages[-1]):
        return {"type": "text", "text": DONE}
    call = {"name": "lookup_order", "input": {"order_id": order_id}}
    if len(messages) // 2 >= int(lookups):
        call = {"name": "refund_order", "input": {"order_id": order_id, "amount_cents": 4200, "reason": "Damaged"}}
    return {"type": "tool_use", "id": f"toolu_{secrets.token_hex(12)}"} | call


def answer(body):
    request = json.loads(body)
    block = next_block(request["messages"])
    return {
        "id": f"msg_{secrets.token_hex(12)}",
        "type": "message",
        "role": "assistant",
        "model": request["model"],
        "content": [block],
        "stop_reason": "tool_use" if block["type"] == "tool_use" else "end_turn",
        "stop_sequence": None,
        "usage": {"input_tokens": len(body) // 4, "output_tokens": 30},
    }


async def serve(port, seconds):
    async def converse(reader, writer):
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while True:
                length = re.search(rb"(?i)\r\ncontent-length: *(\d+)", await reader.readuntil(b"\r\n\r\n"))
                body = json.dumps(answer(await reader.readexactly(int(length[1]))))
                await asyncio.sleep(seconds)
                head = f"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: {len(body)}"
                writer.write(f"{head}\r\n\r\n{body}".encode())
        writer.close()

    async with await asyncio.start_server(converse, "127.0.0.1", port, backlog=1024) as server:
        await server.serve_forever()


@contextmanager
def running(*, seconds=0):
    """In a process of its own. Gives the environment that points the SDK at it."""
    from tests.support.services import free_port, wait_until

    def listening():
        with suppress(ConnectionError), create_connection(("127.0.0.1", port)):
            return True
        return False

    port = free_port()
    with subprocess.Popen([sys.executable, "-m", __name__, str(port), str(seconds)]) as process:
        try:
            wait_until(listening, what="the model")
            yield {"ANTHROPIC_BASE_URL": f"http://127.0.0.1:{port}", "ANTHROPIC_API_KEY": "not-a-real-key"}
        finally:
            process.kill()


if __name__ == "__main__":
    asyncio.run(serve(int(sys.argv[1]), float(sys.argv[2])))
