"""Pictures that are laid out as web pages: the README's overview, and how to mount the camera."""

from base64 import b64encode

import cv2
from playwright.sync_api import Page

from rdd.classes import RDD_CLASSES
from rdd.io.drawing import class_colour
from rdd.survey.app.example.scenes import Damage, Scene, box_of

NAMES = {"D00": "longitudinal crack", "D10": "transverse crack", "D20": "alligator crack", "D40": "pothole"}
ALONG = 10
DAMAGE = [
    Damage("D20", -1.25, 13.6, 1.3, 1.9),
    Damage("D40", 0.45, 13.8, 0.8, 0.8),
    Damage("D10", -0.7, 17.6, 2.4, 0.7),
]
STYLE = """<style>
* { box-sizing: border-box; margin: 0; }
main { display: flex; gap: 14px; width: max-content; padding: 16px; background: #17578c; font: 15px system-ui; }
h2 { margin-bottom: 10px; color: white; font-size: 21px; font-weight: 600; }
h2 b { display: inline-block; width: 28px; margin-right: 8px; border-radius: 50%; background: #ffb45e; color: #1d2730;
  font-size: 17px; line-height: 28px; text-align: center; }
.frame { position: relative; height: 350px; overflow: hidden; border-radius: 8px; background: white; }
.frame img { display: block; width: 100%; }
.view { position: absolute; left: 50%; height: 106%; aspect-ratio: 16 / 9; translate: -50%; }
.box { position: absolute; border: 3px solid var(--colour); }
.box span { position: absolute; bottom: 100%; left: -3px; padding: 1px 6px; background: var(--colour); font-weight: 600;
  white-space: nowrap; }
.note { position: absolute; left: 50%; padding: 3px 10px; border-radius: 5px; background: #fffffff0; font-size: 18px;
  white-space: nowrap; translate: -50% -50%; }
</style>"""
CAR = """<svg viewBox="0 0 560 350" font-size="18" fill="#1d2730">
<rect y="280" width="560" height="70" fill="#6d7278"/>
<path d="M243,148 L560,108 V280 H470 Z" fill="#ffb45e" opacity="0.45"/>
<path d="M72,252 v-48 q0,-12 10,-16 l24,-48 q5,-10 18,-10 h108 q13,0 21,9 l46,50 l52,10 q18,4 18,24 v29 z"
  fill="#17578c"/>
<path d="M100,188 l20,-44 h52 v44 z M182,188 v-44 h52 l42,44 z" fill="#d9ebf7"/>
<g stroke="#1d2730" stroke-width="14" fill="#c9d1d8">
  <circle cx="128" cy="253" r="20"/><circle cx="310" cy="253" r="20"/>
</g>
<rect x="222" y="139" width="24" height="17" rx="4" fill="#ee7d23" stroke="#1d2730" stroke-width="2"/>
<g fill="none" stroke="#1d2730" stroke-width="2">
  <path d="M234,136 V84 M40,148 V280 M32,148 h16 M32,279 h16"/><path d="M48,148 H220" stroke-dasharray="3 5"/>
</g>
<text x="234" y="52" text-anchor="middle">High in the middle of the windscreen,</text>
<text x="234" y="75" text-anchor="middle">aimed ahead and a little down</text>
<text x="24" y="320" fill="white">Camera height: from the road to the lens</text>
</svg>"""


def overview(page: Page, town_map: bytes, sections: bytes) -> bytes:
    boxes = "".join(map(_box, DAMAGE))
    return _photograph(
        page,
        _panel("<b>1</b>Find the damage", 470, f'<div class="view">{_street(DAMAGE)}{boxes}</div>'),
        _panel("<b>2</b>Rate every street", 380, _image(town_map, "height: 100%; object-fit: cover")),
        _panel("<b>3</b>Plan the repairs", 448, _image(sections)),
    )


def camera(page: Page) -> bytes:
    notes = {14: "Little sky", 52: "Your lane in the middle", 80: "Little or no bonnet"}
    labels = "".join(f'<p class="note" style="top: {top}%">{note}</p>' for top, note in notes.items())
    view = f'<div class="view">{_street([])}{labels}</div>'
    return _photograph(page, _panel("Where it goes", 560, CAR), _panel("What it should see", 500, view))


def _street(damage: list[Damage]) -> str:
    return _image(cv2.imencode(".png", Scene(2 * ALONG, damage).picture(ALONG))[1].tobytes())


def _box(damage: Damage) -> str:
    left, top, right, bottom = box_of(damage, ALONG)
    place = f"inset: {top:.1%} {1 - right:.1%} {1 - bottom:.1%} {left:.1%}"
    colour = class_colour(RDD_CLASSES.index(damage.name))
    return f'<div class="box" style="{place}; --colour: rgb{colour}"><span>{NAMES[damage.name]}</span></div>'


def _image(png: bytes, style: str = "") -> str:
    return f'<img src="data:image/png;base64,{b64encode(png).decode()}" style="{style}">'


def _panel(title: str, width: int, content: str) -> str:
    return f'<section><h2>{title}</h2><div class="frame" style="width: {width}px">{content}</div></section>'


def _photograph(page: Page, *panels: str) -> bytes:
    page.set_viewport_size({"width": 1400, "height": 500})
    page.set_content(f"{STYLE}<main>{''.join(panels)}</main>")
    return page.locator("main").screenshot()
