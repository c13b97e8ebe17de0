"""NumPy files, and the IDX format of MNIST and Fashion-MNIST."""

import io
import math
import re
import struct
import zipfile
import zlib
from pathlib import Path

import numpy as np

from rfbounds.datasets._files import check_size, check_unpacked, read_bytes
from rfbounds.errors import InputError

_IDX_TYPES = {8: "u1", 9: "i1", 11: ">i2", 12: ">i4", 13: ">f4", 14: ">f8"}
_PAIRS = (("x", "y"), ("x_train", "y_train"), ("data", "target"), ("images", "labels"), ("arr_0", "arr_1"))


def is_idx(content: bytes) -> bool:
    return len(content) >= 4 and content[:2] == b"\0\0" and content[2] in _IDX_TYPES and 1 <= content[3] <= 4


def is_numpy(content: bytes) -> bool:
    return content.startswith(b"\x93NUMPY") or (
        content.startswith(b"PK\x03\x04") and b".npy" in content[:300]
    )


def read_numpy(content: bytes, path: Path, target: object) -> tuple[np.ndarray, np.ndarray | None]:
    """Return the inputs, and the labels if an NPZ file has them. `target` may name their array."""
    try:
        if not content.startswith(b"PK"):
            return _npy(content, path), None
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            check_unpacked(path, archive)
            members = {name.removesuffix(".npy").lower(): name for name in archive.namelist()}
            inputs, labels = _array_names(list(members), path, target)
            return _npy(archive.read(members[inputs]), path), _npy(
                archive.read(members[labels]), path
            ) if labels else None
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise InputError(f"{path} is damaged or cut short ({error}); save it again") from None


def _array_names(names: list[str], path: Path, target: object) -> tuple[str, str | None]:
    if isinstance(target, str) and target.lower() in names:
        others = [name for name in names if name != target.lower()]
        known = others if len(others) == 1 else [inputs for inputs, _ in _PAIRS if inputs in others]
        if known:
            return known[0], target.lower()
    elif len(names) == 1:
        return names[0], None
    elif target is None:
        for inputs, labels in _PAIRS:
            if inputs in names and labels in names:
                return inputs, labels
    raise InputError(f"{path} holds the arrays {', '.join(names)}; name them X and y")


def _npy(content: bytes, path: Path) -> np.ndarray:
    file, npy = io.BytesIO(content), np.lib.format
    try:
        shape, _, dtype = (
            npy.read_array_header_1_0 if npy.read_magic(file)[0] == 1 else npy.read_array_header_2_0
        )(file)
    except ValueError as error:
        raise InputError(f"{path} is damaged or cut short ({error}); save it again") from None
    if dtype.kind not in "biufU":
        raise InputError(
            f"{path} holds {dtype} values, and pickles are never loaded; save an array of real numbers"
        )
    check_size(path, math.prod(shape[:1]), math.prod(shape[1:]))
    if len(content) - file.tell() < math.prod(shape) * dtype.itemsize:
        raise InputError(f"{path} is cut short for its shape {shape}; save it again")
    return np.load(io.BytesIO(content), allow_pickle=False)


def read_idx(content: bytes, path: Path, labels: Path | None) -> tuple[np.ndarray, np.ndarray | None]:
    """Return the images and their labels, by default from the file beside them with `labels` in its name."""
    images = _idx(content, path)
    if images.ndim == 1:
        raise InputError(f"{path} holds labels, not images; give the images file or the folder")
    labels = labels or _files(path.parent, "labels").get(_part(path, "images") or "?")
    if labels is None:
        return images, None
    y = _idx(read_bytes(labels), labels)
    if y.shape != (len(images),):
        raise InputError(
            f"{path} has {len(images)} images but {labels} has shape {y.shape}; give their own labels"
        )
    return images, y


def read_idx_folder(folder: Path) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """Return every set of images in the folder, the training set first, and the names of their files."""
    images, labels = _files(folder, "images"), _files(folder, "labels")
    if not images or images.keys() - labels.keys():
        raise InputError(
            f"{folder} does not hold IDX images with their labels, such as train-images-idx3-ubyte.gz and "
            "train-labels-idx1-ubyte.gz; give a data file"
        )
    parts = sorted(images, key=lambda part: ("train" not in part, part))
    if len({re.sub("train|test|t10k", "", part) for part in parts}) > 1:
        names = ", ".join(images[part].name for part in parts[:4])
        raise InputError(
            f"{folder} holds several data sets ({names}); give one images file, or one set a folder"
        )
    sets = [read_idx(read_bytes(images[part]), images[part], labels[part]) for part in parts]
    if len({X.shape[1:] for X, _ in sets}) > 1:
        raise InputError(f"{folder} holds images of different sizes; give one images file")
    X, y = (np.concatenate(column) for column in zip(*sets, strict=True))
    return X, y, [images[part].name for part in parts]


def _part(path: Path, kind: str) -> str | None:
    match = re.match(rf"(.*){kind}[-._]idx", path.name, re.IGNORECASE)
    return match and f"[{match[1].lower()}]"


def _files(folder: Path, kind: str) -> dict[str, Path]:
    """One file for each part, even if the folder has it both packed and unpacked."""
    visible = sorted((path for path in folder.glob("[!.]*") if path.is_file()), reverse=True)
    return {part: path for path in visible if (part := _part(path, kind))}


def _idx(content: bytes, path: Path) -> np.ndarray:
    if not is_idx(content):
        raise InputError(f"{path} is not an IDX file; fetch it again")
    start, dtype = 4 + 4 * content[3], np.dtype(_IDX_TYPES[content[2]])
    shape = struct.unpack(f">{content[3]}I", content[4:start]) if len(content) >= start else (1,)
    if (size := start + math.prod(shape) * dtype.itemsize) != len(content):
        fault = "is cut short" if len(content) < size else "is too long"
        raise InputError(
            f"{path} {fault}: its header promises {size} bytes but it has {len(content)}; fetch it again"
        )
    check_size(path, shape[0], math.prod(shape[1:]))
    return np.frombuffer(content, dtype, offset=start).reshape(shape)
