"""An asyncio service that answers a line of scores with the positions of the best three."""

import asyncio
import functools

import riffle
import riffle.aio


async def answer(
    r: riffle.aio.Client, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    async for line in reader:
        try:
            best = await r.topk([float(word) for word in line.split()], 3)
            reply = " ".join(map(str, best.indices))
        except (ValueError, riffle.Error) as error:
            reply = f"error: {error}"
        writer.write(f"{reply}\n".encode())
        await writer.drain()
    writer.close()


async def main() -> None:
    # One client serves every connection. The timeout keeps a busy server from piling up requests.
    async with riffle.aio.connect(timeout=5) as r:
        service = await asyncio.start_server(functools.partial(answer, r), "127.0.0.1")
        print("port", service.sockets[0].getsockname()[1], flush=True)
        await service.serve_forever()


if __name__ == "__main__":
    asyncio.run(main())
