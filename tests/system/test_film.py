"""`gyrus features` on films and sounds whose contents are known."""

import colorsys
import os
import subprocess

import numpy as np
import pytest
from scipy.io import wavfile

from films import SOUND_RATE, scenes, vowels, write_film
from harness import command, gyrus, run, toml


def features(film, *options, out="bands"):
    gyrus("features", film, "--out", film.parent / out, *options)
    return {
        file.stem: np.genfromtxt(file, names=True) if file.suffix == ".tsv" else np.load(file)
        for file in (film.parent / out).iterdir()
        if file.suffix != ".toml"
    }


def grey(values):
    return [np.repeat(frame.astype(np.uint8)[..., None], 3, 2) for frame in values]


def test_colour_and_sound_keep_the_films_time(tmp_path, rng):
    colours = rng.integers(256, size=(48, 2, 3), dtype=np.uint8)
    frames = [np.tile(pair, (36, 24, 1)) for pair in colours]
    tone = 0.5 * np.sin(2 * np.pi * 440 * np.arange(SOUND_RATE) / SOUND_RATE)
    film = write_film(tmp_path / "film.mkv", frames, sound=tone, sound_start=0.5, dropped=[7, 8])
    colours[7:9] = colours[6]
    expected = np.array([[colorsys.rgb_to_hsv(*c / 255) for c in pair] for pair in colours]).mean(1)

    by_frame = features(film, "--height", 36)
    np.testing.assert_allclose(by_frame["colour"].tolist(), expected, atol=1e-5)
    bands = features(film, "--height", 36, "--tr", 0.5, out="slow")
    np.testing.assert_allclose(bands["colour"].tolist(), expected.reshape(4, 12, 3).mean(1), 1e-4)
    np.testing.assert_allclose(bands["motion"], by_frame["motion"].reshape(4, 12, -1).mean(1), 1e-4)
    np.testing.assert_allclose(
        bands["sound"]["amplitude"], np.sqrt([0, 1, 1, 0]) / 8**0.5, atol=0.01
    )
    np.testing.assert_allclose(bands["sound"]["pitch"], [0, 440, 440, 0], rtol=0.01)


@pytest.mark.parametrize("direction", [0, 90, 225])
def test_a_drifting_grating_drives_its_own_filter(tmp_path, direction):
    t, y, x = np.mgrid[:24, :48, :64]
    along = x * np.cos(np.radians(direction)) - y * np.sin(np.radians(direction))
    frames = grey(128 + 100 * np.sin(2 * np.pi * (8 * along / 48 - 4 * t / 24)))
    bands = features(write_film(tmp_path / "film.mp4", frames, "mpeg4"), "--height", 48)
    filters = bands["motion_filters"]
    best = filters[np.where(filters["cycles"] > 0, bands["motion"][12], -np.inf).argmax()]
    assert (best["direction"], best["cycles"], best["hertz"]) == (direction, 8, 4)


@pytest.mark.parametrize("usual", [100, 220])
def test_pitch_follows_synthesised_speech(tmp_path, rng, usual):
    times = np.arange(3 * SOUND_RATE) / SOUND_RATE
    pitch = usual * 2 ** (0.4 * np.sin(2 * np.pi * 0.9 * times) - 0.1 * times)
    voice = vowels(rng, pitch)
    wavfile.write(tmp_path / "speech.wav", SOUND_RATE, np.float32(np.c_[voice, voice]))
    found = features(tmp_path / "speech.wav")["sound"]["pitch"]
    errors = abs(found / pitch.reshape(300, -1).mean(1) - 1)
    assert np.median(errors) < 0.005
    assert (errors < 0.03).mean() > 0.95


def test_an_encoding_config_names_the_bands(tmp_path, rng):
    bands = features(
        write_film(tmp_path / "film.mkv", scenes(rng, 120, 36, 36)), "--height", 36, "--tr", 1 / 24
    )
    driven = bands["colour"]["brightness"][:, None] + 0.01 * rng.standard_normal((120, 5))
    np.save(tmp_path / "bold.npy", driven)
    config = tmp_path / "bands/bands.toml"
    head = {"analysis": "encoding", "data": {"responses": "../bold.npy"}, "null": {"draws": 0}}
    config.write_text(toml(head | {"search": {"candidates": 3}}) + config.read_text())
    assert run(config)["subjects/1/full/r2"].min() > 0.5


def test_memory_does_not_grow_with_the_film(tmp_path):
    peaks = []
    for frames in (200, 4000):
        film = tmp_path / f"{frames}.y4m"
        film.write_bytes(
            b"YUV4MPEG2 W16 H16 F24:1 Cmono\n" + (b"FRAME\n" + bytes(range(256))) * frames
        )
        line = command("features", film, "--out", tmp_path / str(frames), "--height", 36)
        with subprocess.Popen(line) as process:
            peaks.append(os.wait4(process.pid, 0)[2].ru_maxrss * 1024)
    written = (tmp_path / "4000/motion.npy").stat().st_size
    assert peaks[1] - peaks[0] < written / 10


def test_a_film_that_cannot_be_decoded_is_named(tmp_path, rng):
    whole = write_film(tmp_path / "whole.mkv", scenes(rng, 120, 36, 36)).read_bytes()
    for name, contents in {"cut.mkv": whole[: len(whole) // 2], "text.mp4": b"no film"}.items():
        (tmp_path / name).write_bytes(contents)
        log = gyrus("features", tmp_path / name, "--out", tmp_path / "bands", status=2).stderr
        assert name in log
        assert not list(tmp_path.glob("bands/*"))
    arguments = tmp_path / "whole.mkv", "--out", tmp_path / "bands", "--bands", "sound"
    assert "whole.mkv: has no sound" in gyrus("features", *arguments, status=2).stderr
