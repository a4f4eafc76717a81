// A Web Mercator map on a canvas. The world is a unit square; `scale` is its side in pixels.

const EQUATOR_METRES = 40075017;
const TILE_PIXELS = 256;
const MAX_TILE_ZOOM = 19;
const MAX_SCALE = TILE_PIXELS * 2 ** 22;
const MAX_CACHED_TILES = 400;
const HIT_PIXELS = 10;
// With more defects than this in view, their dots would hide the stretches.
const MAX_DOTS = 1500;
// Clean is blue, not green, for those who cannot tell green from red.
const CONDITION_COLOURS = { "not seen": "#8a949c", clean: "#3b8fc2", light: "#f2c744", moderate: "#ee7d23", heavy: "#b0202a" };

class SurveyMap {
  constructor(canvas, survey, onPick) {
    Object.assign(this, { canvas, survey, onPick, defects: [], selected: null, tileAddress: null, tiles: new Map() });
    this.shapes = new Map();
    for (const feature of [...survey.stretches, ...survey.defects]) {
      if (!feature.geometry) continue;
      const { type, coordinates } = feature.geometry;
      const positions = type === "Point" ? [coordinates] : type === "LineString" ? coordinates : coordinates.flat();
      this.shapes.set(feature, positions.map((position) => this.project(position)));
    }
    this.listen();
  }

  project([longitude, latitude]) {
    // Keeps a survey that crosses the antimeridian in one piece.
    this.firstLongitude ??= longitude;
    const near = longitude - 360 * Math.round((longitude - this.firstLongitude) / 360);
    return [0.5 + near / 360, 0.5 - Math.asinh(Math.tan((latitude * Math.PI) / 180)) / (2 * Math.PI)];
  }

  toScreen([x, y]) {
    return [(x - this.x) * this.scale + this.width / 2, (y - this.y) * this.scale + this.height / 2];
  }

  measure() {
    [this.width, this.height] = [this.canvas.clientWidth, this.canvas.clientHeight];
  }

  // A day's track may dwarf the part that was filmed.
  surveyed() {
    const all = [...this.shapes.keys()];
    const seen = all.filter((feature) => feature.properties.score !== null);
    return seen.length ? seen : all;
  }

  fit(features = this.surveyed()) {
    this.measure();
    let [left, top, right, bottom] = [Infinity, Infinity, -Infinity, -Infinity];
    for (const [x, y] of features.flatMap((feature) => this.shapes.get(feature))) {
      [left, top, right, bottom] = [Math.min(left, x), Math.min(top, y), Math.max(right, x), Math.max(bottom, y)];
    }
    [this.x, this.y] = [(left + right) / 2, (top + bottom) / 2];
    this.scale = Math.min((0.85 * this.width) / (right - left), (0.7 * this.height) / (bottom - top), MAX_SCALE / 4);
    this.redraw();
  }

  zoom(factor, x = this.width / 2, y = this.height / 2) {
    const scale = Math.min(MAX_SCALE, Math.max(TILE_PIXELS, this.scale * factor));
    this.x += (x - this.width / 2) * (1 / this.scale - 1 / scale);
    this.y += (y - this.height / 2) * (1 / this.scale - 1 / scale);
    this.scale = scale;
    this.redraw();
  }

  pan(right, down) {
    this.x -= right / this.scale;
    this.y -= down / this.scale;
    this.redraw();
  }

  listen() {
    const { canvas } = this;
    let last = null;
    let dragged = 0;
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      [last, dragged] = [event, 0];
    };
    canvas.onpointermove = (event) => {
      if (last?.pointerId !== event.pointerId) return;
      const [right, down] = [event.clientX - last.clientX, event.clientY - last.clientY];
      dragged += Math.hypot(right, down);
      last = event;
      this.pan(right, down);
    };
    canvas.onpointerup = canvas.onpointercancel = () => (last = null);
    canvas.onclick = (event) => dragged < 5 && this.onPick(this.featureAt(event.offsetX, event.offsetY));
    canvas.onwheel = (event) => {
      event.preventDefault();
      this.zoom(2 ** (-Math.sign(event.deltaY) * Math.min(0.5, Math.abs(event.deltaY) / 100)), event.offsetX, event.offsetY);
    };
    canvas.onkeydown = (event) => {
      const step = { ArrowLeft: [60, 0], ArrowRight: [-60, 0], ArrowUp: [0, 60], ArrowDown: [0, -60] }[event.key];
      const factor = { "+": 2, "=": 2, "-": 0.5 }[event.key];
      if (step) this.pan(...step);
      if (factor) this.zoom(factor);
      if (step || factor) event.preventDefault();
    };
    new ResizeObserver(() => this.redraw()).observe(canvas);
  }

  // A defect's dot wins over the stretch under it.
  featureAt(x, y) {
    for (const [features, reach] of [[this.dots, HIT_PIXELS * 0.7], [this.survey.stretches, HIT_PIXELS]]) {
      let [nearest, least] = [null, reach];
      for (const feature of features) {
        const points = this.shapes.get(feature).map((point) => this.toScreen(point));
        points.forEach((point, index) => {
          const distance = distanceToSegment([x, y], point, points[index + 1] ?? point);
          if (distance < least) [nearest, least] = [feature, distance];
        });
      }
      if (nearest) return nearest;
    }
    return null;
  }

  redraw() {
    this.pending ||= requestAnimationFrame(() => {
      this.pending = 0;
      if (this.shapes.size) this.draw();
    });
  }

  inView(feature) {
    const reach = 500 / EQUATOR_METRES + Math.max(this.width, this.height) / this.scale;
    return this.shapes.get(feature)?.some(([x, y]) => Math.abs(x - this.x) < reach && Math.abs(y - this.y) < reach);
  }

  draw() {
    this.measure();
    [this.canvas.width, this.canvas.height] = [this.width * devicePixelRatio, this.height * devicePixelRatio];
    const pen = this.canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.lineJoin = "round";
    if (this.tileAddress) this.drawTiles(pen);
    const stretches = this.survey.stretches.filter((stretch) => this.inView(stretch));
    const metresPerPixel = EQUATOR_METRES / Math.cosh(2 * Math.PI * (0.5 - this.y)) / this.scale;
    const close = metresPerPixel < 3;
    const width = close ? 12 : 6;
    if (this.selected?.geometry && this.selected.geometry.type !== "Point") this.drawLines(pen, [this.selected], "#1d2730", width + 8);
    // The worst go on top.
    for (const [condition, colour] of Object.entries(CONDITION_COLOURS)) {
      const alike = stretches.filter((stretch) => stretch.properties.condition === condition);
      pen.setLineDash(condition === "not seen" ? [5, 5] : []);
      pen.lineCap = close || condition === "not seen" ? "butt" : "round";
      this.drawLines(pen, alike, colour, condition === "not seen" ? 3 : width);
    }
    const dots = this.defects.filter((defect) => this.inView(defect));
    // From afar the stretches speak for their defects.
    this.dots = dots.filter((defect) => (close && dots.length <= MAX_DOTS) || defect.properties.stretch === null);
    for (const defect of this.dots) this.drawDot(pen, defect, metresPerPixel < 0.5 ? 5 : 3);
    if (this.selected?.geometry?.type === "Point") this.drawDot(pen, this.selected, 10);
    this.drawScale(pen, metresPerPixel);
  }

  drawLines(pen, stretches, colour, width) {
    [pen.strokeStyle, pen.lineWidth] = [colour, width];
    // The canvas is slow to stroke one path of thousands of lines.
    for (const stretch of stretches) {
      const points = this.shapes.get(stretch).map((point) => this.toScreen(point));
      let [lastX, lastY] = points[0];
      pen.beginPath();
      pen.moveTo(lastX, lastY);
      for (const [x, y] of points) {
        if (Math.abs(x - lastX) + Math.abs(y - lastY) > 2) pen.lineTo((lastX = x), (lastY = y));
      }
      pen.lineTo(...points.at(-1));
      pen.stroke();
    }
  }

  drawDot(pen, defect, radius) {
    pen.beginPath();
    pen.arc(...this.toScreen(this.shapes.get(defect)[0]), radius, 0, 2 * Math.PI);
    pen.fillStyle = `rgb(${this.survey.classByName.get(defect.properties.class).colour})`;
    [pen.strokeStyle, pen.lineWidth] = ["#1d2730", 1];
    pen.fill();
    pen.stroke();
  }

  drawScale(pen, metresPerPixel) {
    const power = 10 ** Math.floor(Math.log10(110 * metresPerPixel));
    const metres = [5, 2, 1].map((digit) => digit * power).find((length) => length <= 110 * metresPerPixel);
    [pen.fillStyle, pen.font, pen.textAlign] = ["#1d2730", "12px system-ui, sans-serif", "right"];
    pen.fillRect(this.width - 14, this.height - 16, -metres / metresPerPixel, 3);
    pen.fillText(metres < 1000 ? `${metres} m` : `${metres / 1000} km`, this.width - 14, this.height - 22);
  }

  drawTiles(pen) {
    const zoom = Math.max(0, Math.min(MAX_TILE_ZOOM, Math.round(Math.log2(this.scale / TILE_PIXELS))));
    const count = 2 ** zoom;
    const range = (centre, pixels) => [-1, 1].map((side) => Math.floor((centre + (side * pixels) / 2 / this.scale) * count));
    const [[left, right], [top, bottom]] = [range(this.x, this.width), range(this.y, this.height)];
    for (let row = Math.max(0, top); row <= Math.min(count - 1, bottom); row++) {
      for (let column = left; column <= right; column++) {
        const wrapped = ((column % count) + count) % count;
        const tile = this.tile(this.tileAddress.replace("{z}", zoom).replace("{x}", wrapped).replace("{y}", row));
        const side = this.scale / count + 0.5;
        if (tile.naturalWidth) pen.drawImage(tile, ...this.toScreen([column / count, row / count]), side, side);
      }
    }
  }

  tile(address) {
    if (!this.tiles.has(address)) {
      if (this.tiles.size >= MAX_CACHED_TILES) this.tiles.delete(this.tiles.keys().next().value);
      this.tiles.set(address, Object.assign(new Image(), { onload: () => this.redraw(), src: address }));
    }
    return this.tiles.get(address);
  }
}

function distanceToSegment([x, y], [x1, y1], [x2, y2]) {
  const [dx, dy] = [x2 - x1, y2 - y1];
  const along = Math.max(0, Math.min(1, ((x - x1) * dx + (y - y1) * dy) / (dx * dx + dy * dy) || 0));
  return Math.hypot(x1 + along * dx - x, y1 + along * dy - y);
}
