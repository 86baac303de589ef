"""An image in a form that models' APIs accept.

A client sends the whole conversation with each request, so one image that is refused makes every
later request fail too. Each is therefore decoded in full before it is sent.
"""

import warnings
import zlib
from io import BytesIO

from PIL import ExifTags, ImageOps, UnidentifiedImageError
from PIL import Image as Pillow

from loom_tools import Image, Result, ToolError

SENT_BYTES = 3_750_000
"""In base64 this is 5 MB, which is the most that Anthropic's API takes."""
SENT_SIDE = 2000
"""The longest side that it takes once a conversation holds more than 20 images."""
PIXEL_LIMIT = 64_000_000

_SENT_KINDS = ("png", "jpeg", "gif", "webp")
_PNG_METADATA = (b"iCCP", b"iTXt", b"tEXt", b"zTXt", b"tIME", b"pHYs")
_SENT_MODES = ("1", "L", "LA", "P", "RGB", "RGBA")


def read_image(data: bytes, kind: str, name: str) -> Result:
    """The file as it is if it will be accepted, and otherwise a copy, with a note."""
    sent, changes = acceptable(data, kind, name)
    notes = [f"the image is {', '.join(changes)}; the file is unchanged"] if changes else []
    return Result(f"{name} (image/{kind}, {len(data):,} bytes)", [sent.block()], notes=notes)


def acceptable(data: bytes, kind: str, name: str) -> tuple[Image, list[str]]:
    """The image to send, and each way in which it differs from `data`."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return _fitted(data, kind)
    except Pillow.DecompressionBombError as error:
        raise ToolError(
            f"{name} has more than {PIXEL_LIMIT:,} pixels, the limit for an image.",
            "too_large",
            advice="Read a smaller copy, or a part of it.",
        ) from error
    except Exception as error:  # Pillow's decoders raise many classes on a damaged file.
        is_unknown = isinstance(error, UnidentifiedImageError)
        raise ToolError(
            f"{name} starts as a {kind.upper()} image, but is damaged or cut short "
            f"({'its header is unreadable' if is_unknown else error}).",
            "parse_error",
            advice="Get a whole copy.",
        ) from error


def _fitted(data: bytes, kind: str) -> tuple[Image, list[str]]:
    mended = _without_damaged_metadata(data) if kind == "png" else data
    changes, data = ["without its damaged metadata"] * (len(mended) < len(data)), mended
    Pillow.open(BytesIO(data), formats=[kind]).verify()  # Decoding passes over PNG's checksums.
    opened = Pillow.open(BytesIO(data), formats=[kind])
    width, height = opened.size
    if width * height > PIXEL_LIMIT:
        raise Pillow.DecompressionBombError
    changes += ["only the first frame"] if getattr(opened, "is_animated", False) else []
    opened.draft(None, (SENT_SIDE, SENT_SIDE))  # A large JPEG decodes faster at a smaller scale.
    opened.load()
    if opened.getexif().get(ExifTags.Base.Orientation) in range(2, 9):
        changes.append("turned upright")
    is_small = len(data) <= SENT_BYTES and max(width, height) <= SENT_SIDE
    if is_small and not changes and kind in _SENT_KINDS and opened.mode in _SENT_MODES:
        return Image(data, f"image/{kind}"), []

    picture = _in_eight_bits(ImageOps.exif_transpose(opened))
    picture.thumbnail((SENT_SIDE, SENT_SIDE))
    sent = _encoded(picture, lossless=kind != "jpeg")
    while len(sent.data) > SENT_BYTES:
        picture.thumbnail((max(picture.size) * 3 // 4,) * 2)
        sent = _encoded(picture, lossless=False)
    if max(picture.size) < max(width, height):
        changes.append(f"shrunk from {width}x{height} to {picture.width}x{picture.height}")
    changes.append(f"sent as {len(sent.data):,} bytes of {sent.mime_type}")
    return sent, changes


def _without_damaged_metadata(png: bytes) -> bytes:
    """Viewers skip such a chunk if its checksum is wrong, but Pillow refuses the whole image."""
    kept, at = [png[:8]], 8
    while at < len(png) and (name := png[at + 4 : at + 8]) != b"IDAT":
        chunk = png[at : at + 12 + int.from_bytes(png[at : at + 4])]
        if name not in _PNG_METADATA or zlib.crc32(chunk[4:-4]) == int.from_bytes(chunk[-4:]):
            kept.append(chunk)
        at += len(chunk)
    return b"".join([*kept, png[at:]])


def _in_eight_bits(picture: Pillow.Image) -> Pillow.Image:
    if picture.mode.startswith(("I", "F")):  # `convert` alone would turn all above 255 white.
        picture = picture.convert("F")
        darkest, brightest = picture.getextrema()
        assert isinstance(darkest, float) and isinstance(brightest, float)
        black = min(darkest, 0)
        scale = 255 / (brightest - black or 1)
        picture = picture.point(lambda value: (value - black) * scale)
    return picture.convert("RGBA" if picture.has_transparency_data else "RGB")


def _encoded(picture: Pillow.Image, *, lossless: bool) -> Image:
    """A PNG, which keeps text sharp, if that is wanted and small enough. Otherwise a JPEG."""
    if lossless:
        picture.save(png := BytesIO(), "png", compress_level=3, icc_profile=None)
        if png.tell() <= SENT_BYTES:
            return Image(png.getvalue(), "image/png")
    opaque = Pillow.new("RGB", picture.size, "white")
    opaque.paste(picture, mask=picture if picture.mode == "RGBA" else None)
    opaque.save(jpeg := BytesIO(), "jpeg", quality=85)
    return Image(jpeg.getvalue(), "image/jpeg")
