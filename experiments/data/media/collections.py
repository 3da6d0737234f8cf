"""Images that come with no table: a folder for each class, or the arrays of an .npz."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from auditfolio.errors import UserError, quote_cells
from auditfolio.experiments.data.media.arrays import Slice, arrays_in
from auditfolio.experiments.data.media.dicom import DICOM_SUFFIXES, has_dicom_signature
from auditfolio.experiments.data.media.pixels import white_of
from auditfolio.experiments.data.parsing.spelling import words_in
from auditfolio.experiments.data.readers.limits import check_size
from auditfolio.experiments.data.readers.sources import files_in

# The columns of the table that stands for a collection. The last says which rows are held out.
IMAGE = "image"
LABEL = "label"
PART = "part"
SUFFIXES = (
    ".png",
    ".jpg",
    ".jpeg",
    ".jfif",
    ".bmp",
    ".gif",
    ".tif",
    ".tiff",
    ".webp",
    ".ppm",
    ".pgm",
    ".avif",
    *DICOM_SUFFIXES,
)
# Files that are images, though not of a kind that can be read. They must not be passed over in silence.
UNREAD_SUFFIXES = (".heic", ".heif", ".svg", ".nii")
PARTS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}
LABEL_NAMES = re.compile(r"|y|labels?|targets?|class(es)?|arr_1")


def is_collection(path: Path) -> bool:
    """Whether the path is an .npz file, or a folder that holds images."""
    return path.suffix.lower() == ".npz" or (path.is_dir() and bool(_image_files(path)))


def read_collection(path: Path, column: str) -> pd.DataFrame:
    """Return a table with a row for each image, which is in `column`.

    It has a PART column only if the collection has several parts, such as train and test. It has a LABEL
    column only if there are labels. Rows are numbered from 1. Raises UserError if the layout is unclear, or
    the table too large.
    """
    table = _of_folder(path) if path.is_dir() else _of_arrays(path)
    check_size(*table.shape)
    if table[PART].nunique(dropna=False) == 1:
        del table[PART]
    return table.rename(columns={IMAGE: column}).set_axis(pd.RangeIndex(1, len(table) + 1))


def held_out(parts: pd.Series) -> np.ndarray:
    """Return a mask of the test part, or of the validation part if there is no test part."""
    return (parts == ("test" if (parts == "test").any() else "validation")).to_numpy()


def _image_files(folder: Path) -> list[Path]:
    """Return the image files at any depth, without hidden ones.

    They are sorted by path. Anything in a hidden or `__MACOSX` folder is left out too. Formats that cannot be
    read, such as HEIC, are included.
    """
    return [
        file
        for file in files_in(folder)
        if _is_image(file)
        and not any(step.startswith((".", "__MACOSX")) for step in file.relative_to(folder).parts)
    ]


def _is_image(file: Path) -> bool:
    """Whether a file is an image, by its suffix or by its content for DICOM, which often has no suffix.

    Formats that cannot be read, such as HEIC, count too, so that they are reported later. A DICOMDIR is only
    an index of images.
    """
    if file.stem.upper() == "DICOMDIR":
        return False
    return file.suffix.lower() in SUFFIXES + UNREAD_SUFFIXES or has_dicom_signature(file)


def _of_folder(folder: Path) -> pd.DataFrame:
    """Return the table for a folder laid out as [part/][label/]image.

    Folders that enclose all the others are skipped, and folders below the label are ignored. There is no
    LABEL column if no image has a label. Raises UserError if the folder has parts, but some image is in none.
    Its images are absolute paths. It always has a PART column, which is None throughout unless every image is
    in a part's folder, or two parts have folders.
    """
    files = _image_files(folder)
    steps = [file.relative_to(folder).parts[:-1] for file in files]
    # An unpacked archive often has one folder around everything.
    while all(len(each) > 1 for each in steps) and len({each[0] for each in steps}) == 1:
        steps = [each[1:] for each in steps]
    parts = [PARTS.get(each[0].casefold()) if each else None for each in steps]
    # A class may be called `valid` or `train`, but then it stands alone among other names.
    has_parts = all(parts) or len(set(parts) - {None}) > 1
    if has_parts and not all(parts):
        raise UserError(
            f"{quote_cells(files[parts.index(None)].relative_to(folder))} is in none of the folders for "
            "training, validation and test. Move it into one, or away."
        )
    labels = [each[has_parts] if len(each) > has_parts else None for each in steps]
    table = pd.DataFrame(
        {IMAGE: [file.absolute() for file in files], LABEL: labels, PART: parts if has_parts else None}
    )
    return table.drop(columns=LABEL) if table[LABEL].isna().all() else table


def _of_arrays(path: Path) -> pd.DataFrame:
    """Return the table for an .npz file, taking each array's part and role from its name.

    A part without an array of images is ignored. Raises UserError if no part has one, or if a part's images
    or labels are unclear. Each image is a Slice of the file. Any other array with a value per image becomes a
    column, and PART is None for arrays whose names give no part. Pixels that suit no scale also raise
    UserError.
    """
    by_part: dict[str | None, dict[str, str]] = {}
    arrays = arrays_in(path)
    for name in arrays:
        words = [*words_in(name), *re.findall(r"\d+", name)]
        part = next((PARTS[word] for word in words if word in PARTS), None)
        by_part.setdefault(part, {})["_".join(word for word in words if word not in PARTS)] = name
    stacks = {part: stack for part, names in by_part.items() if (stack := _stack_among(arrays, names))}
    if not stacks:
        raise UserError(
            "it holds no array of images, whose shape would be N × H × W, with or without channels. It has "
            f"{', '.join(f'{name} {array.shape}' for name, array in list(arrays.items())[:8]) or 'nothing'}."
        )
    tables = []
    for part, stack in stacks.items():
        try:
            white = white_of(arrays[stack])
        except UserError as error:
            raise UserError(f"{stack}: {error}.") from None
        images = [Slice(path.absolute(), stack, index, white) for index in range(len(arrays[stack]))]
        tables.append(pd.DataFrame({IMAGE: images} | _columns(arrays, by_part[part], stack) | {PART: part}))
    return pd.concat(tables)


def _stack_among(arrays: dict[str, np.ndarray], names: dict[str, str]) -> str | None:
    """Return the name of one part's array of images, or None if no array has three or four dimensions.

    A role such as `x` or `images` is preferred. Raises UserError if several could still be it. `names` maps
    an array's role, such as `labels`, to its whole name, such as `train_labels`.
    """
    stacks = [what for what, name in names.items() if arrays[name].ndim in (3, 4)]
    stacks = [what for what in stacks if re.fullmatch(r"x|im(age|g)s?|data", what)] or stacks
    if len(stacks) > 1:
        raise UserError(f"{' and '.join(names[what] for what in stacks)} could both be the images. Keep one.")
    return names[stacks[0]] if stacks else None


def _columns(arrays: dict[str, np.ndarray], names: dict[str, str], stack: str) -> dict[str, list[Any]]:
    """Return table columns for the labels, and for each other array with a value per image in `stack`.

    One-hot labels become class indices. Another array named like a built-in column gets the suffix `_2`.
    Raises UserError if the numbers of labels and images differ, or an image has several labels.
    """
    count = len(arrays[stack])
    labels = [what for what, name in names.items() if LABEL_NAMES.fullmatch(what) and name != stack]
    label = next((what for what in labels if len(arrays[names[what]]) == count), None)
    if labels and label is None:
        name = names[labels[0]]
        raise UserError(f"{stack} has {count:,} images, and {name} has {len(arrays[name]):,} labels.")
    columns = {}
    for what, name in names.items():
        array = arrays[name]
        if what == label and array.ndim == 2 and array.shape[1] > 1:
            if not (np.isin(array, (0, 1)).all() and (array.sum(1) == 1).all()):
                raise UserError(f"{name} has several labels for an image. Keep the one to audit.")
            array = array.argmax(1)
        if array.shape in ((count,), (count, 1)):
            values = np.char.decode(array, "utf-8", "replace") if array.dtype.kind == "S" else array
            column = LABEL if what == label else f"{what}_2" if what in (IMAGE, LABEL, PART) else what
            columns[column] = np.ravel(values).tolist()
    return columns
