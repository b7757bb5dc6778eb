"""The demo: the largest packages in this machine's package index, overall and in each section."""

import re
import subprocess

import numpy as np

import riffle


def read_packages() -> list[tuple[str, str, int]]:
    """Section, name and installed KiB; of the installed packages, if the index has been removed."""
    index = subprocess.check_output(["apt-cache", "dumpavail"], text=True)
    index = index or subprocess.check_output(["dpkg-query", "--status"], text=True)
    field = re.compile(r"^(Package|Section|Installed-Size): (\S+)$", re.MULTILINE)
    records = (dict(field.findall(paragraph)) for paragraph in index.split("\n\n"))
    return sorted(
        (record["Section"], record["Package"], int(record["Installed-Size"]))
        for record in records
        if len(record) == 3
    )


def main() -> None:
    packages = read_packages()
    sizes = np.array([size for _, _, size in packages])
    _, starts = np.unique([section for section, _, _ in packages], return_index=True)

    with riffle.connect() as r, r.trace() as trace:
        largest = r.topk(sizes, 10)
        # The largest of each section, and the five largest of those, in one round trip.
        p = r.plan()
        champions = p.topk(sizes, 1, offsets=[*starts, len(sizes)])
        leaders = p.run(p.take(champions.indices, p.topk(champions.values, 5).indices))
        device_name = r.info().device_name

    print(f"The largest of {len(packages):,} packages:")
    for index in largest.indices:
        print(f"  {sizes[index] / 1024:8,.0f} MiB  {packages[index][1]}")
    print(f"The five sections, of {len(starts)}, with the largest packages:")
    for index in leaders:
        print(f"  {sizes[index] / 1024:8,.0f} MiB  {packages[index][0]}: {packages[index][1]}")

    if not np.array_equal(largest.indices, np.argsort(-sizes, kind="stable")[:10]):
        raise SystemExit("That differs from a stable NumPy sort.")
    call = trace.calls[0]
    print(f"Equal to a stable NumPy sort. Ran on {call.device} ({device_name})", end=" ")
    print(f"in {call.compute_ms:.3f} ms.")


if __name__ == "__main__":
    main()
