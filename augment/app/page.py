"""The page: uploads and box marking, the settings, previews, and the download."""

import html
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import gradio as gr
from gradio.utils import get_upload_folder
from PIL import Image, ImageDraw

from augment.app.controls import Controls, Values
from augment.app.studio import MAX_COUNT, Order, Studio
from augment.job import Job
from augment.labels import KINDS, as_rows, format_labels, parse_labels, read_text, row_from_corners
from augment.sheets import COLOURS, with_boxes
from monitor.errors import ShipfireError
from monitor.pictures import SUFFIXES, open_picture

Corner = tuple[float, float] | None  # the first click of a box, in fractions
_SHOWN_PX = 900
_TYPES = sorted(SUFFIXES)


def _as_text(message: str) -> str:
    """Gradio shows messages as HTML, and ours quote file names, after a scratch folder the user never saw."""
    return html.escape(re.sub(re.escape(get_upload_folder()) + r"/\w+/", "", message))


@contextmanager
def _explained(job: Job | None = None) -> Iterator[None]:
    try:
        yield
    except (ShipfireError, OSError) as error:
        raise gr.Error(_as_text(str(error)), duration=20, print_exception=False) from None
    finally:
        for reason in job.skipped if job else ():
            gr.Warning(_as_text(f"skipped {reason}"))


def _small(ship: str) -> Image.Image:
    picture = open_picture(Path(ship)).convert("RGBA")
    picture.thumbnail((_SHOWN_PX, _SHOWN_PX))
    return picture


def _show(ship: str | None, boxes: str) -> tuple[Image.Image | None, Corner]:
    with _explained():
        return with_boxes(_small(ship), parse_labels(boxes, "Boxes")) if ship else None, None


def _load_boxes(file: str) -> str:
    with _explained():
        return format_labels(parse_labels(read_text(Path(file)), Path(file).name))


def _click(ship: str, boxes: str, kind: str, first: Corner, click: gr.SelectData) -> tuple[Any, Corner, str]:
    """Two clicks on opposite corners make a box."""
    with _explained():
        picture, rows = _small(ship), parse_labels(boxes, "Boxes")
    x, y = click.index[0] / picture.width, click.index[1] / picture.height
    if first is None or first[0] == x or first[1] == y:
        marked = with_boxes(picture, rows)
        ImageDraw.Draw(marked).circle(click.index, 5, COLOURS[KINDS.index(kind)], "white")
        return marked, (x, y), boxes
    (x0, x1), (y0, y1) = sorted((first[0], x)), sorted((first[1], y))
    rows = as_rows([*rows.tolist(), row_from_corners(KINDS.index(kind), (x0, y0, x1, y1))])
    return with_boxes(picture, rows), None, format_labels(rows)


def _marking(ship: gr.File) -> tuple[gr.Textbox, gr.Checkbox]:
    kind = gr.Radio(KINDS, value=KINDS[0], label="Click two corners in the picture to mark")
    # A label would lie over the picture's corner and take the clicks there.
    marked = gr.Image(show_label=False, interactive=False, buttons=[], elem_id="marked")
    not_burning = gr.Checkbox(label="This ship is not on fire")
    boxes = gr.Textbox(label="Boxes", info="YOLO lines: class x y width height (0 is fire, 1 smoke)", lines=2)
    with gr.Row():
        label_file = gr.UploadButton("Load label file", file_types=[".txt"], size="md", elem_id="labels")
        clear = gr.Button("Clear boxes", size="md")
    first = gr.State(None)
    shown: dict[str, Any] = {"fn": _show, "inputs": [ship, boxes], "outputs": [marked, first]}
    ship.change(lambda: ("", False), None, [boxes, not_burning]).then(**shown)
    label_file.upload(_load_boxes, label_file, boxes).success(**shown)
    clear.click(lambda: "", None, boxes).then(**shown)
    boxes.blur(**shown)
    marked.select(_click, [ship, boxes, kind, first], [marked, first, boxes], show_progress="hidden")
    return boxes, not_burning


def build_page(studio: Studio) -> gr.Blocks:
    page = gr.Blocks(title="shipfire: blend a dataset", analytics_enabled=False, fill_width=True)
    with page:
        gr.Markdown("# Blend a ship fire dataset\nThe ship is cut out and put on each sea. Its boxes go with it.")
        with gr.Row():
            with gr.Column(scale=3):
                ship = gr.File(label="Ship picture", file_types=_TYPES, height=140, elem_id="ship")
                seas = gr.File(
                    label="Sea pictures", file_count="multiple", file_types=_TYPES, height=140, elem_id="seas"
                )
                boxes, not_burning = _marking(ship)
            with gr.Column(scale=4):
                controls = Controls()
            with gr.Column(scale=4):
                count = gr.Slider(1, MAX_COUNT, 100, step=1, label="Number of images")
                with gr.Row():
                    folder = gr.Textbox("blends", label="Output folder")
                    seed = gr.Number(0, label="Seed", precision=0, minimum=0, maximum=2**53)
                with gr.Row():
                    preview_button, generate_button = gr.Button("Preview"), gr.Button("Generate", variant="primary")
                status = gr.Textbox(label="Result", interactive=False)
                download = gr.DownloadButton("Download", interactive=False, elem_id="download")
                gallery = gr.Gallery(show_label=False, columns=2, object_fit="contain", buttons=[], elem_id="pictures")
                cutout = gr.Image(
                    label="Cut-out", interactive=False, format="png", height=220, buttons=["download"], elem_id="cutout"
                )

        def order(values: Values) -> Order:
            return Order(
                Path(values[ship]) if values[ship] else None,
                values[boxes],
                values[not_burning],
                [Path(sea) for sea in values[seas] or ()],
                controls.settings(values),
                values[seed] or 0,
            )

        def preview(values: Values) -> tuple[Image.Image, list[Image.Image]]:
            with _explained(job := Job()):
                return studio.preview(order(values), job)

        def generate(values: Values, progress: gr.Progress = gr.Progress()) -> tuple[Any, ...]:  # noqa: B008
            job = Job(progress=lambda stage, done, total: progress((done, total), desc=stage, unit="pictures"))
            with _explained(job):
                archive, shown = studio.generate(order(values), values[folder], int(values[count]), job)
                out = studio.output_folder(values[folder])
            result = f"{out}: {values[count]} pictures; {len(job.skipped)} skipped"
            return gr.DownloadButton(value=archive, interactive=True), shown, result

        form = {ship, boxes, not_burning, seas, seed, count, folder, *controls.components}
        preview_button.click(preview, form, [cutout, gallery])
        generate_button.click(generate, form, [download, gallery, status], show_progress_on=gallery)
    return page
