"""Makes films and sounds whose contents are known."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import av
import numpy as np
from scipy import ndimage, signal

SOUND_RATE = 44_100


def scenes(rng: np.random.Generator, frames: int, height: int, width: int) -> Iterator[Any]:
    """A texture that pans behind a disc that moves, with a cut every 40 frames."""
    y, x = np.mgrid[:height, :width] / height
    for frame in range(frames):
        if frame % 40 == 0:
            noise = rng.standard_normal((height, width, 3))
            blurs = [s * ndimage.gaussian_filter(noise, (s, s, 0), mode="wrap") for s in (1, 3, 9)]
            texture = np.clip(rng.uniform(70, 170) + 70 * sum(blurs), 0, 255).astype(np.uint8)
            pan, path, colour = (
                rng.integers(-3, 4, 2),
                rng.normal(0, 0.02, 2),
                rng.integers(256, size=3),
            )
        picture = np.roll(texture, tuple(pan * frame), (0, 1))
        centre = 0.5 + path * (frame % 40)
        picture[np.hypot(x - centre[0], y - centre[1]) < 0.15] = colour
        yield picture


def write_film(
    file: Path,
    frames: Iterable[Any],
    codec: str = "ffv1",
    sound: Any = None,
    sound_start: float = 0,
    rate: int = 24,
    dropped: Iterable[int] = (),
) -> Path:
    """FFV1 keeps every pixel as it is."""
    with av.open(file, "w") as film:
        video: Any = film.add_stream(codec, rate)
        video.pix_fmt = "bgr0" if codec == "ffv1" else "yuv420p"
        audio: Any = (
            None if sound is None else film.add_stream("pcm_s16le", SOUND_RATE, layout="mono")
        )
        for number, pixels in enumerate(frames):
            if number == 0:
                video.height, video.width = pixels.shape[:2]
            frame = av.VideoFrame.from_ndarray(pixels, format="rgb24")
            frame.pts = number
            if number not in dropped:
                film.mux(video.encode(frame))
        film.mux(video.encode())
        if audio:
            samples = av.AudioFrame.from_ndarray(
                (sound[None] * 32767).astype(np.int16), layout="mono"
            )
            samples.sample_rate, samples.pts = SOUND_RATE, round(sound_start * SOUND_RATE)
            film.mux([*audio.encode(samples), *audio.encode()])
    return file


def vowels(rng: np.random.Generator, pitch: Any) -> Any:
    """Glottal pulses at this pitch by sample, through the formants of five vowels in turn."""
    phase = 2 * np.pi * np.cumsum(pitch) / SOUND_RATE
    source = sum(np.cos(k * phase) / k for k in range(1, 40))
    formants = [
        (730, 1090, 2440),
        (270, 2290, 3010),
        (300, 870, 2240),
        (530, 1840, 2480),
        (570, 840, 2410),
    ]
    voice = np.zeros(len(pitch))
    for number, vowel in enumerate(formants):
        filtered = source
        for hertz in vowel:
            pole = np.exp((-np.pi * 90 + 2j * np.pi * hertz) / SOUND_RATE)
            filtered = signal.lfilter([1], np.poly([pole, pole.conjugate()]).real, filtered)
        nearness = np.clip(3 - 5 * abs(np.linspace(-0.5, 4.5, len(pitch)) - number), 0, 1)
        voice += nearness * filtered / np.std(filtered)
    return 0.1 * voice + 0.005 * rng.standard_normal(len(pitch))
