"""Turn decoded images into pixels from black to white, in one way for a whole set of images."""

import hashlib
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

import numpy as np

from auditfolio.errors import UserError
from auditfolio.experiments.data.media.pixels import DEEP_WHITE, Decoded

Background = Literal["white", "black", "ignored"]
# Scanners often fill only the lowest so many bits of a 16-bit file.
DEPTHS = (8, 10, 12, 14, 16)
# An image needs a background if this share of what is visible has the colour of its transparent pixels.
MIN_HIDDEN_SHARE = 0.25
# A set needs one if this share of its images do.
MIN_SHARE_OF_IMAGES = 0.05


class DicomProfile(NamedTuple):
    """What a grey DICOM file says about its scale."""

    # A digest of its pixels under its own window, or None if it has no window.
    window_digest: bytes | None
    # As `Greyscale.depth`.
    depth: int | None
    is_inverted: bool


class Profile(NamedTuple):
    """What one image shows about how its set should be rendered."""

    # The lowest and highest level of a deep image.
    levels: tuple[float, float] | None
    # The background that it needs, if dropping its alpha channel would hide the picture.
    background: Background | None
    dicom: DicomProfile | None = None

    @classmethod
    def of(cls, image: Decoded) -> Self:
        if grey := image.greyscale:
            digest = None if grey.windowed is None else hashlib.blake2b(grey.windowed.tobytes()).digest()
            return cls(grey.levels, None, DicomProfile(digest, grey.depth, image.is_inverted))
        levels = (float(image.pixels.min()), float(image.pixels.max())) if image.is_deep else None
        return cls(levels, _needed_background(image))


@dataclass(frozen=True)
class DicomScale:
    """How the grey DICOM files of a set are scaled where the study sets no window.

    A file with a window of its own uses it. The others share one for each depth, since a 10-bit X-ray would
    be all but black on the scale of a 16-bit one.
    """

    # The values of black and white for files without a window, by `Greyscale.depth`.
    shared: dict[int | None, tuple[float, float]]
    # A digest of the files' own windows, so that a change to one changes the set's digest. None without any.
    own_windows: str | None

    @classmethod
    def for_images(cls, profiles: list[Profile]) -> Self:
        """Return the scale for the grey DICOM files among these images.

        Signed or rescaled files share the range of their values. Others are scaled as 16-bit images are, to
        the bits that they fill, but never to more than they store.
        """
        digests = []
        ranges: dict[int | None, list[tuple[float, float]]] = {}
        for levels, _, dicom in profiles:
            if dicom and dicom.window_digest:
                digests.append(dicom.window_digest)
            elif dicom:
                ranges.setdefault(dicom.depth, []).extend([levels] if levels else [])
        shared: dict[int | None, tuple[float, float]] = {}
        for depth in sorted(ranges, key=lambda depth: depth or 0):
            lowest, highest = _whole_range(ranges[depth] or [(0, 0)])
            if depth:
                (_, white), _ = _guess_window(lowest, highest)
                shared[depth] = (0.0, min(white, 2**depth - 1))
            else:
                shared[depth] = (lowest, highest if highest > lowest else lowest + 1)
        return cls(shared, hashlib.sha256(b"".join(digests)).hexdigest() if digests else None)

    @property
    def guess(self) -> str | None:
        """The setting that would confirm a shared window, or None if each is the range of BitsStored."""
        for depth, (low, high) in self.shared.items():
            if not depth or high != 2**depth - 1:
                return f"window: [{low:.7g}, {high:.7g}]"
        return None

    @property
    def notes(self) -> list[str]:
        """A sentence for a model card on the files' own windows, and one on each shared window."""
        notes = []
        if self.own_windows:
            which = (
                "that has a window or VOI LUT is scaled by it"
                if self.shared
                else "is scaled by its own window or VOI LUT"
            )
            notes.append(f"Each grey DICOM file {which}, after any rescaling.")
        for depth, (low, high) in self.shared.items():
            kind = f"{depth}-bit" if depth else "signed or rescaled"
            notes.append(f"In {kind} DICOM files without a window, {low:,g} is black and {high:,g} is white.")
        return notes


@dataclass(frozen=True)
class Rendering:
    """How every image of a set is scaled from black to white, and what lies behind its transparency."""

    # The levels of a deep image that become black and white.
    window: tuple[float, float] = (0, DEEP_WHITE)
    # What lies behind transparent pixels. With "ignored", the alpha channel is dropped.
    background: Background = "ignored"
    # The settings, as a study would write them, that the images suggest and the study does not confirm.
    guesses: tuple[str, ...] = ()
    # None if there is no grey DICOM file, or if the study sets `window`, which then applies to them too.
    dicom_scale: DicomScale | None = None
    # Sentences for a model card on how grey DICOM files are scaled. Empty if there are none.
    dicom_notes: tuple[str, ...] = ()

    @classmethod
    def for_images(
        cls,
        profiles: list[Profile],
        bits: int | None,
        window: tuple[float, float] | None,
        background: Background | None,
    ) -> Self:
        """Return the rendering for a set of images, guessing each of the study's settings that is None.

        Raises UserError if `bits` or `window` is set but no image is deep. `bits` takes precedence over
        `window`, and either overrides the windows of DICOM files. A background is guessed only if
        MIN_SHARE_OF_IMAGES of the images need one. The result lists its `guesses`.
        """
        guesses = []
        dicoms = [profile.dicom for profile in profiles if profile.dicom]
        ranges = [profile.levels for profile in profiles if profile.levels and not profile.dicom]
        if (bits or window) and not (ranges or dicoms):
            key = "bits" if bits else "window"
            raise UserError(
                f"image.{key} is for 16-bit images, and these are read as bytes or floats. Remove it."
            )
        if bits:
            window = (0, 2**bits - 1)
        dicom_scale = DicomScale.for_images(profiles) if dicoms and not window else None
        dicom_notes = _dicom_notes(dicoms, dicom_scale, window)
        if dicom_scale and dicom_scale.guess:
            guesses.append(dicom_scale.guess)
        if ranges and not window:
            window, guess = _guess_window(*_whole_range(ranges))
            if guess:
                guesses.append(guess)
        needed = [profile.background for profile in profiles if profile.background]
        if not background and needed and len(needed) >= MIN_SHARE_OF_IMAGES * len(profiles):
            background = max(sorted(set(needed)), key=needed.count)
            guesses.append(f"background: {background}")
        return cls(
            window or (0, DEEP_WHITE), background or "ignored", tuple(guesses), dicom_scale, dicom_notes
        )

    @property
    def notes(self) -> list[str]:
        """Sentences for a model card, on whatever is not the usual reading.

        There is one for a window other than the full 16 bits, and one for a background that is not ignored.
        Grey DICOM files always get some.
        """
        low, high = self.window
        notes = []
        images = "the images that are not DICOM" if self.dicom_scale else "the images"
        if low != 0:
            notes.append(f"In {images}, {low:,g} is black and {high:,g} is white.")
        elif high != DEEP_WHITE:
            notes.append(f"In {images}, {high:,g} is white.")
        notes += self.dicom_notes
        if self.background != "ignored":
            notes.append(f"Transparent pixels are shown on {self.background}.")
        return notes

    def require_confirmed(self) -> None:
        """Raise UserError for a guess, since a supplied model must get the pixels that it was fitted on.

        Only the first of `guesses` is reported. Nothing happens if there are none.
        """
        for guess in self.guesses:
            key, _, value = guess.partition(": ")
            if key == "bits":
                doubt = (
                    f"the images fill only {value} bits of 16, and nothing shows which value the model "
                    "expects for white"
                )
                advice = (
                    f"If that is {self.window[1]:,g}, set {guess} under image. If it is 65,535, set bits: 16"
                )
            elif self.dicom_scale and guess == self.dicom_scale.guess:
                doubt = "there are DICOM files without a window, and nothing shows how the model scales them"
                advice = (
                    "Under image, set window to the values of black and white, in rescaled units. Their "
                    f"values fit in {guess}"
                )
            elif key == "window":
                doubt = "the images have signed or very large values, and nothing shows how it scales them"
                advice = (
                    f"Under image, set window to the values of black and white. Their whole range is {guess}"
                )
            else:
                doubt = (
                    "the pictures lie in the images' transparency, and nothing shows which background the "
                    "model expects"
                )
                advice = (
                    "Under image, set background to white or black, or to ignored to drop the alpha channel"
                )
            raise UserError(f"{doubt}. {advice}.")

    def __call__(self, image: Decoded) -> np.ndarray:
        """Return H × W × C pixels with 1 or 3 channels: bytes, or floats from 0 to 1 for finer sources.

        A deep image is clipped and scaled to its window. An inverted one is flipped, and transparency is
        blended with the background. If none of that applies, the image's own array is returned.
        """
        pixels = self._windowed(image) if image.is_deep else image.pixels
        if image.is_inverted:
            pixels = 1 - pixels
        if image.opacity is None or self.background == "ignored":
            return pixels
        white = 255 if pixels.dtype == np.uint8 else 1
        shade = white if self.background == "white" else 0
        blended = pixels * image.opacity + shade * (1 - image.opacity)
        return blended.round().astype(np.uint8) if white == 255 else blended

    def _windowed(self, image: Decoded) -> np.ndarray:
        """Return a deep image from 0 to 1, by `dicom_scale` where that applies, and otherwise by `window`."""
        low, high = self.window
        if image.greyscale and self.dicom_scale:
            if image.greyscale.windowed is not None:
                return image.greyscale.windowed
            low, high = self.dicom_scale.shared[image.greyscale.depth]
        return ((image.pixels - np.float32(low)) / np.float32(high - low)).clip(0, 1)


def _dicom_notes(
    dicoms: list[DicomProfile], scale: DicomScale | None, window: tuple[float, float] | None
) -> tuple[str, ...]:
    """Return sentences on how grey DICOM files are scaled: by `scale`, or else by the study's `window`."""
    notes = scale.notes if scale else []
    if dicoms and window:
        notes.append("The study's window applies to DICOM files after any rescaling, in place of their own.")
    if any(dicom.is_inverted for dicom in dicoms):
        notes.append("Files that are stored as negatives (MONOCHROME1) are then inverted.")
    return tuple(notes)


def _whole_range(ranges: list[tuple[float, float]]) -> tuple[float, float]:
    return min(low for low, _ in ranges), max(high for _, high in ranges)


def _guess_window(lowest: float, highest: float) -> tuple[tuple[float, float], str | None]:
    """Return the window for these levels, and the setting that would confirm it.

    Levels outside 0 to 65,535 get their own range. Others get the least of DEPTHS that holds them. The
    setting is None for the full 16 bits, which is also the window for an all-black set.
    """
    if lowest < 0 or highest > DEEP_WHITE:
        highest = max(highest, lowest + 1)
        return (lowest, highest), f"window: [{lowest:.0f}, {highest:.0f}]"
    bits = next(depth for depth in DEPTHS if highest < 2**depth) if highest else 16
    return (0, 2**bits - 1), f"bits: {bits}" if bits < 16 else None


def _needed_background(image: Decoded) -> Background | None:
    """Return the background that an image needs if dropping its alpha channel would hide it, or None.

    It is hidden if MIN_HIDDEN_SHARE of its visible pixels have the colour of its transparent ones. The
    background is white if that colour is dark, and otherwise black. An image that is opaque or transparent
    throughout needs none.
    """
    if image.opacity is None:
        return None
    opacity = image.opacity[..., 0]
    is_visible = opacity > opacity.max() / 2
    if is_visible.all() or not is_visible.any():
        return None
    if image.is_deep:
        white = DEEP_WHITE
    elif image.pixels.dtype == np.uint8:
        white = 255
    else:
        white = 1
    transparent_colour = image.pixels[np.unravel_index(opacity.argmin(), opacity.shape)] / white
    is_hidden = (np.abs(image.pixels[is_visible] / white - transparent_colour) < 0.02).all(1)
    if is_hidden.mean() < MIN_HIDDEN_SHARE:
        return None
    return "white" if transparent_colour.mean() < 0.5 else "black"
