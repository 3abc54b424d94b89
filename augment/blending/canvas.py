"""A picture being put together, and where its fire and smoke can still be seen."""

import math

import cv2

from augment.blending.layers import Layer, Patch, Pixels, Pose, Region, place, visible
from augment.labels import Rows, as_rows, row_from_corners

ERASED = 114  # the grey that YOLO pads with
_LEAST_SIDE_PX = 3
_LEAST_SPARED = 0.1  # below this, blur has spread the object far beyond its box
_LEAST_CONTRAST = 6  # levels; fainter than this is lost in a camera's noise


class Canvas:
    def __init__(self, rgb: Pixels) -> None:
        self.rgb = rgb
        self.regions: list[Region] = []
        self._contrasts: list[float] = []

    @property
    def size_wh(self) -> tuple[int, int]:
        return self.rgb.shape[1], self.rgb.shape[0]

    def paste(self, layer: Layer, pose: Pose) -> Patch | None:
        """Blend the layer in; returns its opacity where it landed."""
        patch, regions = place(layer, pose, self.size_wh)
        if patch is None:
            return None
        behind = [self.rgb[region.mask.area].copy() for region in regions]
        alpha = cv2.extractChannel(patch.pixels, 3)
        self.darken(Patch(alpha, patch.x, patch.y))
        area = self.rgb[patch.area]
        cv2.add(area, cv2.cvtColor(patch.pixels, cv2.COLOR_RGBA2RGB), dst=area)
        for region, before in zip(regions, behind, strict=True):
            change = cv2.mean(cv2.absdiff(self.rgb[region.mask.area], before), visible(region.mask.pixels))
            self._contrasts.append(max(change))
        self.regions += regions
        return Patch(alpha, patch.x, patch.y)

    def darken(self, amount: Patch) -> None:
        area = self.rgb[amount.area]
        cv2.multiply(area, cv2.cvtColor(~amount.pixels, cv2.COLOR_GRAY2RGB), dst=area, scale=1 / 255)

    def erase(self, xyxy: tuple[int, int, int, int]) -> None:
        x0, y0, x1, y1 = xyxy
        self.rgb[y0:y1, x0:x1] = ERASED
        for mask in (region.mask for region in self.regions):
            mask.pixels[max(y0 - mask.y, 0) : max(y1 - mask.y, 0), max(x0 - mask.x, 0) : max(x1 - mask.x, 0)] = 0

    def labels(self, contrast_left: float = 1.0, blur_px: float = 0.0) -> Rows:
        """A tight box around each fire and smoke that still shows after this much fading and blur."""
        rows = []
        for region, contrast in zip(self.regions, self._contrasts, strict=True):
            x, y, width, height = cv2.boundingRect(visible(region.mask.pixels))
            # What a Gaussian leaves of the middle of a rectangle.
            spared = math.prod(math.erf(side / (8**0.5 * blur_px)) for side in (width, height)) if blur_px else 1
            shows = spared >= _LEAST_SPARED and contrast * contrast_left * spared >= _LEAST_CONTRAST
            if shows and min(width, height) >= _LEAST_SIDE_PX:
                left, top = region.mask.x + x, region.mask.y + y
                rows.append(row_from_corners(region.kind, (left, top, left + width, top + height), self.size_wh))
        return as_rows(rows)
