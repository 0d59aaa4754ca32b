"""Colours for classes and numbers, as #rrggbb."""

from colorsys import hls_to_rgb

# Okabe and Ito's palette, which readers with colour blindness can tell apart.
_CLASSES = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#f0e442")
_GOLDEN_TURN = 0.381966


def class_colour(index: int) -> str:
    if index < len(_CLASSES):
        return _CLASSES[index]
    return _hex(hls_to_rgb(index * _GOLDEN_TURN % 1, (0.35, 0.5, 0.6)[index % 3], 0.65))


def tint(colour: str, depth: float) -> str:
    """From nearly white at 0 to, at 1, as deep as dark text can be read on."""
    strength = 0.08 + 0.57 * depth
    return _hex(tuple(1 - strength * (1 - byte / 255) for byte in bytes.fromhex(colour[1:])))


def _hex(channels: tuple[float, ...]) -> str:
    return "#" + bytes(round(255 * channel) for channel in channels).hex()
