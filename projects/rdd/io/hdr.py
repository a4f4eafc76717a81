"""Tone mapping: HDR video (ITU-R BT.2100) as an ordinary camera would have shown the scene.

FFmpeg's scaler can do this too, but takes seconds to set itself up for each size.
"""

from functools import cache

import numpy as np

# The transfer characteristics, as ITU-T H.273 numbers them.
PQ, HLG = 16, 18
# The signal of a white card (ITU-R BT.2408).
WHITE_SIGNAL = {PQ: 0.58, HLG: 0.75}
BT2020_TO_BT709_BGR = np.array([[1.1187, -0.1006, -0.0182], [-0.0083, 1.1329, -0.1246], [-0.0728, -0.5876, 1.6605]])
# Light above this share of white is compressed. Road surfaces are darker than that.
KNEE = 0.6
BRIGHTEST = 4  # in multiples of white
LEVELS = 2**16


def tone_map(signal: np.ndarray, transfer: int) -> np.ndarray:
    """From 16-bit BGR in BT.2020's colours to 8-bit BGR."""
    import cv2

    light = cv2.transform(_to_light(transfer).take(signal), BT2020_TO_BT709_BGR)
    return _to_display().take(light)


def _scene_light(signal: np.ndarray, transfer: int) -> np.ndarray:
    if transfer == HLG:
        return np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12)
    root = signal ** (1 / 78.84375)
    display = (np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.1593017578125)
    return display ** (1 / 1.2)  # a display's light has more contrast than the scene had


@cache
def _to_light(transfer: int) -> np.ndarray:
    white = _scene_light(np.array(WHITE_SIGNAL[transfer]), transfer)
    light = _scene_light(np.linspace(0, 1, LEVELS), transfer) / white
    return ((light / BRIGHTEST).clip(0, 1) * (LEVELS - 1)).round().astype(np.uint16)


@cache
def _to_display() -> np.ndarray:
    light = np.linspace(0, BRIGHTEST, LEVELS)
    squeezed = np.where(light <= KNEE, light, KNEE + (1 - KNEE) * np.tanh((light - KNEE) / (1 - KNEE)))
    return (255 * squeezed ** (1 / 2.2)).round().astype(np.uint8)
