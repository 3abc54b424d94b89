"""Pictures as health is judged on them: in tiles, at about the network's scale."""

from cv2.typing import MatLike

from monitor.boxes import Rgb

_TILE_PX = 20


def judged_size_wh(rgb: Rgb) -> tuple[int, int]:
    return (180, 320) if rgb.shape[0] > rgb.shape[1] else (320, 180)


def tiles(grey: MatLike) -> MatLike:
    """One tile a row, leaving out the top and bottom, where cameras print their clock and name."""
    rows = grey[_TILE_PX:-_TILE_PX].reshape(-1, _TILE_PX, grey.shape[1] // _TILE_PX, _TILE_PX)
    return rows.swapaxes(1, 2).reshape(-1, _TILE_PX**2)
