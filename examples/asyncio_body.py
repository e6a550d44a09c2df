"""Splits the body of an HTTP response while it arrives.

The server is in the same program, and sends each order only after the client has split the one before.
"""

import asyncio

import fragmenta as fr


async def main() -> None:
    seen: asyncio.Queue[int] = asyncio.Queue()

    async def serve(request: asyncio.StreamReader, response: asyncio.StreamWriter) -> None:
        await request.readuntil(b"\r\n\r\n")
        response.write(b'HTTP/1.0 200 OK\r\nContent-Type: application/json\r\n\r\n{"orders": [')
        for piece in [b'{"id": 1}, {"i', b'd": 2}, ', b'{"id": 3}]}']:
            response.write(piece)
            await seen.get()
        response.close()

    async with await asyncio.start_server(serve, "127.0.0.1") as server:
        body, request = await asyncio.open_connection(*server.sockets[0].getsockname())
        request.write(b"GET /orders HTTP/1.0\r\n\r\n")
        await body.readuntil(b"\r\n\r\n")
        async for order in fr.Json("$.orders").astream(body):
            print(order.text())
            seen.put_nowait(order.index)
        request.close()


asyncio.run(main())
