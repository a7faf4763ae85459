"""Writes the layers of a timm network for a folder of images or videos, as `rsa.models` reads them.

    pip install timm av
    python jobs/timm_layers.py resnet18.a1_in1k stimuli/ layers/

Each call adds one model to layers/models.csv. An item is named by its file, without the extension.
A video's features are the mean over some evenly spaced frames.
"""

import argparse
import csv
from pathlib import Path

import numpy as np
import timm
import torch
from PIL import Image

IMAGES = {".bmp", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"}
VIDEOS = {".avi", ".mkv", ".mov", ".mp4", ".webm"}


def frames_of(file: Path, count: int) -> list[Image.Image]:
    if file.suffix.lower() in IMAGES:
        return [Image.open(file).convert("RGB")]
    import av  # Only videos need it.

    with av.open(str(file)) as video:
        frames = list(video.decode(video=0))
    return [frames[i].to_image() for i in np.linspace(0, len(frames) - 1, count, dtype=int)]


def write_table(file: Path, rows: list[dict[str, str]]) -> None:
    with file.open("w", newline="") as out:
        writer = csv.DictWriter(out, list({key: None for row in rows for key in row}))
        writer.writeheader()
        writer.writerows(rows)


def write_layers(model: str, stimuli: list[Path], folder: Path, frames: int) -> int:
    """A file per stage of the network, with a row per stimulus. Returns their count."""
    network = timm.create_model(model, pretrained=True, features_only=True).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(network))
    layers: list[np.memmap] = []
    for row, file in enumerate(stimuli):
        with torch.inference_mode():
            outputs = network(torch.stack([transform(image) for image in frames_of(file, frames)]))
        for number, output in enumerate(outputs):
            if row == 0:
                shape = (len(stimuli), *output.shape[1:])
                path = folder / f"stage{number}.npy"
                layers.append(np.lib.format.open_memmap(path, "w+", np.float32, shape))
            layers[number][row] = output.mean(0).numpy()
    return len(layers)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", help="a name that timm knows")
    parser.add_argument("stimuli", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--frames", type=int, default=7, help="per video")
    parser.add_argument("--describe", nargs="*", default=[], metavar="COLUMN=VALUE")
    options = parser.parse_args()

    stimuli = sorted(f for f in options.stimuli.iterdir() if f.suffix.lower() in IMAGES | VIDEOS)
    if not stimuli:
        parser.error(f"{options.stimuli} holds no image or video")
    name = options.model.replace("/", "-")
    (options.out / name).mkdir(parents=True, exist_ok=True)
    write_table(options.out / name / "items.csv", [{"item": file.stem} for file in stimuli])
    count = write_layers(options.model, stimuli, options.out / name, options.frames)

    table = options.out / "models.csv"
    rows = list(csv.DictReader(table.read_text().splitlines())) if table.exists() else []
    rows = [row for row in rows if row["model"] != name]
    described = dict(pair.split("=", 1) for pair in options.describe)
    for number in range(count):
        files = {"file": f"{name}/stage{number}.npy", "items": f"{name}/items.csv"}
        rows.append({"model": name, "layer": f"stage{number}", **files, **described})
    write_table(table, rows)
    print(f"{table}: {count} layers of {name} for {len(stimuli)} items")


if __name__ == "__main__":
    main()
