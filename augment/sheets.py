"""Pictures with their boxes drawn on, singly or as a contact sheet."""

from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageOps

from augment.labels import KINDS, Rows, corners

COLOURS = ("#ff3b1f", "#00b8e6")  # by class
_CELL_WH = (320, 240)
_CAPTION_PX = 16
_COLUMNS = 6


def with_boxes(picture: Image.Image, rows: Rows) -> Image.Image:
    """A copy for people to look at; transparency shows as grey."""
    shown = Image.alpha_composite(Image.new("RGBA", picture.size, "#909090"), picture.convert("RGBA")).convert("RGB")
    pen = ImageDraw.Draw(shown)
    weight = max(round(max(picture.size) / 320), 1)
    for kind, box in zip(map(int, rows[:, 0]), corners(rows, picture.size).tolist(), strict=True):
        pen.rectangle([box[0] - 1, box[1] - 1, box[2] + 1, box[3] + 1], outline="black")  # red is lost on a sunset
        pen.rectangle(box, outline=COLOURS[kind], width=weight)
        if weight > 1:
            pen.text((box[0] + 2 * weight, box[1] + weight), KINDS[kind], COLOURS[kind], font_size=6 * weight)
    return shown


def cell(picture: Image.Image, rows: Rows, caption: str) -> Image.Image:
    width, height = _CELL_WH
    small = with_boxes(ImageOps.contain(picture.convert("RGBA"), (width - 4, height - _CAPTION_PX)), rows)
    framed = Image.new("RGB", _CELL_WH, "#202020")
    framed.paste(small, ((width - small.width) // 2, (height - _CAPTION_PX - small.height) // 2))
    printable = caption.encode(errors="replace").decode()[-50:]
    ImageDraw.Draw(framed).text((4, height - _CAPTION_PX + 1), printable, "#d0d0d0")
    return framed


def contact_sheet(cells: Sequence[Image.Image]) -> Image.Image:
    width, height = _CELL_WH
    columns = min(len(cells), _COLUMNS)
    sheet = Image.new("RGB", (columns * width, -(-len(cells) // columns) * height), "#202020")
    for index, picture in enumerate(cells):
        sheet.paste(picture, (index % columns * width, index // columns * height))
    return sheet
