"""Writes small valid inputs for each fuzz target: seeds.py FOLDER."""

import gzip
import sys
from pathlib import Path

import nibabel as nib
import numpy as np
import scipy.io
from nibabel import cifti2, gifti

MATRIX = np.arange(12.0).reshape(3, 4)
VOLUMES = np.arange(24).reshape(2, 3, 2, 2)
ARRAYS = [MATRIX, MATRIX.T.astype(">i2"), MATRIX[0] > 1, VOLUMES[..., 0].astype("f4"), VOLUMES.T]
TEXTS = {
    "table": [
        "item,b,1\ncat,1.5,2\nCat,-3,NA\ncat,5e2,TRUE\ncat,2.0,\n",
        "\ufeffTitle\r\n\r\n;b;1\r\nx;1.234,5;2\r\n;;\r\ny;3;4\u00a0000\r\n",
        '# a comment\n"b" "1"\n"1" 1.5 "a ""b""\nc"\n"2" 3 4\n',
        "0\t1\t2\n0.5\t1\t2\n3\t4\t5\n",
        "b\n1,5\n2\n",
    ],
    "size": ["2G", "1.5 GiB", "500"],
    "words": [
        "2 3\ncat 1 2 3\nred_car 4 5 6\n",
        "word,x,y\nCat,1,2\nred car,3,4\n",
        "concept,feature,type,frequency\ncat,purrs,sound,3\nred car,drives,,2\n",
    ],
}


def write_texts(root: Path) -> None:
    configs = sorted((Path(__file__).parents[1] / "configs").glob("*.toml"))
    overrides = ["null.draws=5", "band[0].delays=[1, 2]", "data.mask=a.nii"]
    TEXTS["config"] = []
    for number, file in enumerate(configs):
        lines = [line.split(" #")[0] for line in file.read_text().splitlines() if line[:1] != "#"]
        TEXTS["config"].append("\n".join([overrides[number % len(overrides)], *lines]))
    for target, texts in TEXTS.items():
        (root / target).mkdir(parents=True, exist_ok=True)
        for number, text in enumerate(texts):
            (root / target / str(number)).write_bytes(text.encode())
    (root / "table/packed").write_bytes(gzip.compress(TEXTS["table"][0].encode()))


def write_arrays(root: Path) -> None:
    for number, array in enumerate(ARRAYS):
        np.save(root / f"npy/{number}", array)
        save = np.savez_compressed if number % 2 else np.savez
        save(root / f"npz/{number}", x=array, names=["a"])
        nested = {"s": {"x": array, "name": "a"}, "c": np.array([2, "b"], object)}
        for name, contents in {"plain": {"x": array}, "nested": nested}.items():
            file = root / f"matlab/{name}{number}.mat"
            scipy.io.savemat(file, contents, do_compression=number % 2 == 1)


def write_images(root: Path) -> None:
    for kind in (nib.Nifti1Image, nib.Nifti2Image):
        for name, values in {"a.nii": VOLUMES, "b.nii.gz": VOLUMES[..., 0]}.items():
            header = kind.header_class(endianness=">" if name == "a.nii" else "<")
            image = kind(values.astype("i2"), np.eye(4), header)
            image.to_filename(root / f"nifti/{kind.__name__}{name}")

    models = cifti2.BrainModelAxis.from_mask(np.array([1, 0, 1, 1]), "CortexLeft")
    models += cifti2.BrainModelAxis.from_mask(np.ones((1, 1, 1)), "ThalamusLeft", np.eye(4))
    parcels = cifti2.ParcelsAxis.from_brain_models([(str(i), models[[i]]) for i in range(4)])
    axes = [(cifti2.SeriesAxis(0, 2, 3), models), (cifti2.ScalarAxis(["a"]), models)]
    for number, (rows, cells) in enumerate([*axes, (cifti2.ScalarAxis(["a"]), parcels)]):
        cifti2.Cifti2Image(MATRIX[: len(rows)], (rows, cells)).to_filename(
            root / f"cifti/{number}.nii"
        )

    values = MATRIX.astype("f4")
    mesh = [(values.T, "pointset"), (np.array([[0, 1, 3]], "i4"), "triangle")]
    for encoding in ("ASCII", "B64BIN", "B64GZ"):
        for name, arrays in {"mesh": mesh, "map": [(values[1], "none")]}.items():
            darrays = [gifti.GiftiDataArray(*array, encoding=encoding) for array in arrays]
            gifti.GiftiImage(darrays=darrays).to_filename(root / f"gifti/{name}{encoding}.gii")


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    for target in ("npy", "npz", "matlab", "nifti", "cifti", "gifti"):
        (folder / target).mkdir(parents=True, exist_ok=True)
    write_texts(folder)
    write_arrays(folder)
    write_images(folder)
