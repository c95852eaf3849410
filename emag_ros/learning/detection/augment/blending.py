"""Makes new pictures out of a batch's views, on its device. Only a teacher can label them.

A student that imitates its teacher on a few dozen rooms learns those rooms. Blends are scenes that
it has never seen (Beyer et al., 2022), and they cost the loader's cores nothing.
"""

import math

import torch
from torch import Tensor
from torch.nn import functional

_TURNED_FREELY = 0.2  # of the layers; the rest stay nearly upright
_TINTED = 0.3  # of the layers
_OUTLINE_CELLS = 4  # across a picture, of the noise whose contour divides the layers


def blend(views: Tensor, count: int) -> Tensor:
    """BGR bytes (B, H, W, 3) -> (count, H, W, 3). Each has patches of one view over another."""
    with torch.autocast(views.device.type, enabled=False), views.device:
        chosen = views[torch.randint(len(views), (2 * count,))]
        below, above = _warped(_tinted(chosen.float()).permute(0, 3, 1, 2)).chunk(2)
        noise = torch.randn(count, 1, _OUTLINE_CELLS, _OUTLINE_CELLS)
        noise = functional.interpolate(noise, below.shape[2:], mode="bicubic")
        # From a double exposure to a sharp cut-out, which covers up to half of the picture.
        sharpness = 2 * 20 ** torch.rand(count, 1, 1, 1)
        cover = ((noise - 1.5 * torch.rand(count, 1, 1, 1)) * sharpness).sigmoid()
        return below.lerp(above, cover).permute(0, 2, 3, 1).clamp(0, 255).byte()


def _tinted(pictures: Tensor) -> Tensor:
    """Mix the colours of some pictures (N, H, W, 3) at random. Grey stays grey."""
    count = len(pictures)
    mixing = 0.6 * torch.randn(count, 3, 3) * (torch.rand(count, 1, 1) < _TINTED)
    mixing = torch.eye(3) + mixing - mixing.mean(1, keepdim=True)
    return (pictures[..., None] * mixing[:, None, None]).sum(3)


def _warped(pictures: Tensor) -> Tensor:
    """Zoom, turn, shift and mirror each picture (N, 3, H, W)."""
    count, _, height, width = pictures.shape
    freely = torch.rand(count) < _TURNED_FREELY
    radians = torch.where(freely, math.tau * torch.rand(count), 0.25 * torch.randn(count))
    reach = 0.7 * 1.9 ** torch.rand(count)  # the share of the picture's side that is shown
    mirror = torch.randn(count).sign()
    cos, sin = reach * radians.cos(), reach * radians.sin()
    x, y = (torch.rand(2, count) - 0.5) * 2 * (1 - reach).clamp(min=0.1)
    # The grid runs from -1 to 1 along both sides, whatever their lengths.
    rows = [mirror * cos, -sin * height / width, x, mirror * sin * width / height, cos, y]
    warps = torch.stack(rows, 1).view(count, 2, 3)
    grid = functional.affine_grid(warps, list(pictures.shape), align_corners=False)
    return functional.grid_sample(pictures, grid, padding_mode="reflection", align_corners=False)
