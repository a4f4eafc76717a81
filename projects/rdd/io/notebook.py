"""Pictures as HTML, for results that show themselves in a notebook."""

from base64 import b64encode


def picture_html(content: bytes) -> str:
    """An image element for the bytes of a PNG or JPEG file."""
    kind = "png" if content.startswith(b"\x89PNG") else "jpeg"
    return f'<p><img style="max-width: 100%" src="data:image/{kind};base64,{b64encode(content).decode()}"></p>'
