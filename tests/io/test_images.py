import struct
import subprocess
import sys
import warnings
import zlib
from io import BytesIO

import cv2
import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageOps

from rdd.errors import UserError
from rdd.io.images import ImageHeader, UnreadableImage, find_images, read_header, read_image, write_image


@pytest.fixture
def photo():
    """Smooth, so that lossy formats keep it, and different under every turn and flip."""
    coarse = np.random.default_rng(0).integers(0, 256, (3, 4, 3), np.uint8)
    return Image.fromarray(coarse).resize((96, 64), Image.Resampling.BICUBIC)


def bgr(image):
    return np.asarray(image.convert("RGB"))[..., ::-1]


def difference(pixels, image):
    assert pixels.dtype == np.uint8 and pixels.flags.c_contiguous and pixels.flags.writeable
    return np.abs(pixels.astype(int) - bgr(image)).mean()


def save(image, path, **options):
    pillow_heif.register_heif_opener()
    image.save(path, **options)
    return path


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif", "heic"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_comes_out_upright(tmp_path, photo, suffix, orientation):
    photo.getexif()[0x0112] = orientation
    path = save(photo, tmp_path / f"a.{suffix}", exif=photo.getexif().tobytes())
    upright = ImageOps.exif_transpose(photo)
    picture, header = read_image(path), read_header(path)
    assert (picture.width, picture.height) == (header.width, header.height) == upright.size
    assert header.orientation == (1 if suffix == "heic" else orientation)
    assert difference(picture.pixels, upright) < 5


@pytest.mark.parametrize(
    ("mode", "name"),
    [
        ("L", "a.jpg"),
        ("CMYK", "a.jpg"),
        ("CMYK", "a.tiff"),
        ("RGBA", "a.png"),
        ("LA", "a.png"),
        ("P", "a.png"),
        ("RGBA", "a.webp"),
        ("RGB", "a.bmp"),
        ("RGB", "道路 [1] ä.JPEG"),
    ],
)
def test_colour_modes_and_names(tmp_path, photo, mode, name):
    converted = photo.convert(mode)
    assert difference(read_image(save(converted, tmp_path / name)).pixels, converted) < 4


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_sixteen_bits_are_scaled(tmp_path, photo, mode, suffix):
    photo = photo.convert(mode)
    cv2.imwrite(str(tmp_path / f"a.{suffix}"), (np.asarray(photo) if mode == "L" else bgr(photo)) * np.uint16(257))
    assert difference(read_image(tmp_path / f"a.{suffix}").pixels, photo) == 0


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif", "bmp", "heic"])
@pytest.mark.parametrize("kept", [0, 0.02, 0.8])
def test_a_truncated_file_is_named(tmp_path, photo, suffix, kept):
    path = save(photo, tmp_path / f"cut.{suffix}")
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * kept)])
    with pytest.raises(UnreadableImage, match=rf"cut\.{suffix} is"):
        read_image(path)


def test_a_thumbnail_or_padding_does_not_hide_truncation(tmp_path, photo):
    thumbnail = BytesIO()
    photo.resize((8, 8)).save(thumbnail, "JPEG")
    path = save(photo, tmp_path / "a.jpg", comment=thumbnail.getvalue())
    path.write_bytes(path.read_bytes()[:-200] + bytes(5000))
    with pytest.raises(UnreadableImage, match="truncated"):
        read_image(path)


@pytest.mark.parametrize("progressive", [False, True])
def test_bytes_after_a_whole_jpeg_are_fine(tmp_path, photo, progressive):
    path = save(photo, tmp_path / "a.jpg", progressive=progressive)
    path.write_bytes(path.read_bytes() + b"a phone's motion clip")
    assert difference(read_image(path).pixels, photo) < 4


def test_broken_exif_leaves_the_picture_as_stored(tmp_path, photo):
    assert read_header(save(photo, tmp_path / "a.png", exif=b"Exif\0\0nonsense")) == ImageHeader(96, 64, 1)


@pytest.mark.parametrize(("long_side", "expected"), [(None, 96), (200, 96), (49, 96), (48, 48), (20, 24), (1, 12)])
def test_reduced_decoding_keeps_the_long_side_and_the_full_size(tmp_path, photo, long_side, expected):
    picture = read_image(save(photo, tmp_path / "a.jpg"), long_side)
    assert (picture.pixels.shape[1], picture.width, picture.height) == (expected, 96, 64)


@pytest.mark.parametrize("side", [12_000, 60_000])
def test_the_pixel_limit_is_applied_to_the_header(tmp_path, photo, side):
    content = save(photo, tmp_path / "a.png").read_bytes()
    chunk = b"IHDR" + struct.pack(">II", side, side) + content[24:29]
    (tmp_path / "a.png").write_bytes(content[:12] + chunk + struct.pack(">I", zlib.crc32(chunk)) + content[33:])
    with warnings.catch_warnings(action="ignore"), pytest.raises(UnreadableImage, match="more than 128,000,000"):
        read_image(tmp_path / "a.png")


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(UnreadableImage, match=r"gone\.jpg cannot be opened"):
        read_header(tmp_path / "gone.jpg")


@pytest.mark.skipif(sys.platform == "win32", reason="links need privileges there, and Wine makes none")
def test_folders_are_searched_through_links_but_not_in_circles(tmp_path):
    for name in ["in/b.JPG", "in/[x]/a.png", "in/._b.JPG", "in/notes.txt", "in/c.jpg/d.heic", "elsewhere/e.jpg"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "in/linked").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "elsewhere/back").symlink_to(tmp_path / "in")
    found = [path.relative_to(tmp_path / "in").as_posix() for path in find_images(tmp_path / "in")]
    assert found == ["[x]/a.png", "b.JPG", "c.jpg/d.heic", "linked/e.jpg"]


def test_writing(tmp_path, photo):
    write_image(tmp_path / "новая/a.PNG", bgr(photo))
    assert np.array_equal(Image.open(tmp_path / "новая/a.PNG"), photo)
    with pytest.raises(UserError, match=r"end it in \.jpg"):
        write_image(tmp_path / "a.heic", bgr(photo))


def test_importing_loads_no_decoder():
    code = "import sys, rdd.io.images; assert not {'cv2', 'pillow_heif'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
