"""Takes the rows of a whole run on standard input, and writes them into docs/speed.md and the README's chart."""

import re
import sys
from collections import defaultdict
from pathlib import Path
from statistics import geometric_mean

DOCS = Path(__file__).resolve().parent.parent / "docs"
HEADER = (
    "| job | input | unit | peers, fastest first | fragmenta, and its ratio to the fastest |\n|---|---|---|---|---|\n"
)
# The jobs in the chart, each with its title and its peers.
CHARTED = {
    "JSON, validated": ("JSON, validated", "simdjson DOM, sonic-rs"),
    "xml": ("XML, validated", "pugixml, quick-xml"),
    "csv rows": ("CSV rows", "simd-csv"),
    "lines": ("Lines", "memchr"),
    "delimiter": ("Delimiters", "memmem"),
}
COLOURS = {"1 thread": "#8fb8de", "all threads": "#1f5c99"}
LEFT, TOP, ROW, WIDTH = 190, 50, 46, 440


def mean_ratios(rows: list[str]) -> dict[tuple[str, str], float]:
    """For each job and way of running it, the geometric mean over the large inputs."""
    ratios = defaultdict(list)
    for job, name, _, _, ours in (row.strip("| \n").split(" | ") for row in rows):
        for way, ratio in re.findall(r"(1 thread|all threads) [\d.]+ \(\*\*([\d.]+)x", ours):
            if job in CHARTED and "200 bytes" not in name:
                ratios[job, way].append(float(ratio))
    return {key: geometric_mean(values) for key, values in ratios.items()}


def chart(ratios: dict[tuple[str, str], float]) -> str:
    scale, bottom = WIDTH / max(ratios.values()), TOP + ROW * len(CHARTED)
    shapes = [
        '<rect width="100%" height="100%" fill="white"/>',
        '<text x="10" y="22" font-weight="bold">Speed as a multiple of the fastest peer, on two cores</text>',
    ]
    for row, (job, (title, peers)) in enumerate(CHARTED.items()):
        y = TOP + ROW * row
        shapes.append(f'<text x="10" y="{y + 13}">{title}</text>')
        shapes.append(f'<text x="10" y="{y + 30}" fill="#666" font-size="11">{peers}</text>')
        for bar, (way, colour) in enumerate(COLOURS.items()):
            ratio, top = ratios[job, way], y + 18 * bar
            shapes.append(f'<rect x="{LEFT}" y="{top}" width="{ratio * scale:.0f}" height="16" fill="{colour}"/>')
            label = f"{ratio:.1f}x, {way}"
            shapes.append(f'<text x="{LEFT + ratio * scale + 6:.0f}" y="{top + 13}" font-size="12">{label}</text>')
    even = f"{LEFT + scale:.0f}"
    shapes.append(f'<line x1="{even}" x2="{even}" y1="{TOP - 6}" y2="{bottom - 6}" stroke="#c33"/>')
    shapes.append(f'<text x="{even}" y="{TOP - 10}" fill="#c33" font-size="11" text-anchor="middle">peer</text>')
    size = f'width="{LEFT + WIDTH + 120}" height="{bottom}" font-family="sans-serif" font-size="14"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {size}>', *shapes, "</svg>\n"])


def main() -> None:
    rows = [line for line in sys.stdin if line.startswith("| ")]
    page = DOCS / "speed.md"
    text, _ = page.read_text("utf-8").split(HEADER)
    page.write_text(text + HEADER + "".join(rows), "utf-8")
    (DOCS / "speed.svg").write_text(chart(mean_ratios(rows)), "utf-8")


if __name__ == "__main__":
    main()
