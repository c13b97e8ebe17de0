"""Small SVG, so that a page with hundreds of figures stays light."""

import re
from urllib.parse import quote

from markupsafe import Markup

# Within a tag: patterns, and their shorter forms.
_SHORTER = (
    (r"\s+", " "),
    (r'^<g id="[^"]*"', "<g"),
    (r"(?<![\w.])(\d{2,}\.\d|\d\.\d{2})\d+", r"\1"),  # digits beyond the pixel
    (r"'DejaVu Sans'[^;\"]*", "'DejaVu Sans',sans-serif"),
    (r' transform="rotate\(-0 [^"]*"|; stroke-linecap: square|; stroke-dashoffset: 0(?![.\d])', ""),
    (r' ?\b([MLCQz])\b ?(?=[-\d"M])', r"\1"),
    ("([:;]) ", r"\1"),
)


def compact(svg: str) -> str:
    """A third of matplotlib's size. Only tags are changed, never the text between them."""
    styles: dict[str, str] = {}
    ids: dict[str, str] = {}
    groups: list[bool] = []  # whether each open group has attributes, and so is needed

    def as_class(style: re.Match[str]) -> str:
        name = styles.setdefault(style[1], f"s{len(styles)}")
        return f'class="{name}"'

    def tag(match: re.Match[str]) -> str:
        text = match[0]
        for pattern, shorter in _SHORTER:
            text = re.sub(pattern, shorter, text)
        text = re.sub(r"\b[a-zC]\w*?[0-9a-f]{10}\b", lambda id_: ids.setdefault(id_[0], f"i{len(ids)}"), text)
        text = re.sub('style="([^"]*)"', as_class, text)
        if re.fullmatch(r"<g( .*[^/])?>", text):
            groups.append(text != "<g>")
            return text if groups[-1] else ""
        return "" if text == "<g/>" or (text == "</g>" and not groups.pop()) else text

    body = re.sub(r"<metadata>.*?</metadata>", "", svg[svg.index("<svg") :], count=1, flags=re.DOTALL)
    body = re.sub(r"<(?!image)/?[a-z][^>]*>", tag, re.sub(r">\s*\n\s*<", "><", body))
    rules = "".join(f".{name}{{{declarations}}}" for declarations, name in styles.items())
    return body.replace("</style>", f"{rules}</style>", 1)


def data_url(svg: bytes) -> Markup:
    """Return an image's address, for an attribute in single quotes. This is a quarter smaller than base64."""
    return Markup("data:image/svg+xml," + quote(svg, safe=' "=:;/,()<>{}'))
