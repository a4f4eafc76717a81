// The map: the network, the stretches in their colours, gaps in the GPS, and defects in clusters.

const MAX_ZOOM = 21;
const FIT_ZOOM = 18;
const NAMES_FROM_ZOOM = 15;
const LEAST_NAMED_PIXELS = 20;
const HIT_PIXELS = 12;
const STEP_PIXELS = 4;
// A cluster of up to this many defects opens a list. A larger one zooms in, as long as that separates them.
const MAX_CHOICES = 6;
const LINES = {
  "not driven": { color: "#b4bcc3", weight: 2.5, pane: "network" },
  "no GPS": { color: "#7a3fb0", weight: 3, dashArray: "2 6" },
  "not seen": { color: "#6d7880", weight: 3, dashArray: "6 6" },
  "not compared": { color: "#6d7880", weight: 3 },
  ...Object.fromEntries(Object.entries(CONDITION_COLOURS).map(([name, color]) => [name, { color }])),
  same: { color: CONDITION_COLOURS.light },
  better: { color: CONDITION_COLOURS.clean },
  worse: { color: CONDITION_COLOURS.heavy },
  selection: { color: "#1d2730", weight: 13, opacity: 0.4, className: "selection" },
};

const isSameList = (first, second) => first.length === second?.length && first.every((item, index) => item === second[index]);

const trendOf = ({ score, trend }) => (score === null ? "not seen" : (trend ?? "not compared"));

class SurveyMap {
  // `actions` has `pickStretch` and `openDefect`.
  constructor(survey, view, actions) {
    Object.assign(this, { survey, view, actions, shapes: new Map(), drawn: new Map(), selected: [], clustered: [] });
    this.leaflet = L.map("map", { maxZoom: MAX_ZOOM, zoomSnap: 0.25, zoomAnimation: false, fadeAnimation: false });
    for (const row of [...survey.stretches, ...survey.roads]) this.addShape(row, lineParts(row.geometry));
    for (const gap of survey.gaps) this.addShape(gap, [gap.ends.filter(Boolean)]);
    const corners = survey.stretches.flatMap((stretch) => this.shapes.get(stretch).corners);
    this.whole = this.boundsOf(this.cornersOf([...corners, ...survey.defects.map((defect) => defect.position).filter(Boolean)]));
    this.fit();
    // Names lie over the network, and under the survey's own lines.
    this.leaflet.createPane("network").style.zIndex = 300;
    this.leaflet.createPane("names").style.zIndex = 350;
    // One path for each colour: a layer for each of ten thousand stretches would take seconds.
    const line = (name) => L.polyline([], { interactive: false, ...LINES[name] }).addTo(this.leaflet);
    this.lines = new Map([...new Set(["selection", ...Object.keys(LINES)])].map((name) => [name, line(name)]));
    this.marks = L.layerGroup().addTo(this.leaflet);
    L.control.scale({ imperial: false, position: "topright" }).addTo(this.leaflet);
    this.leaflet.attributionControl.setPrefix(false);
    if (survey.roads.length) this.leaflet.attributionControl.addAttribution(ROADS_CREDIT);
    // Clear the lines first, or Leaflet would project them for the new zoom just before they are replaced.
    this.leaflet.on("viewprereset", () => {
      this.drawn.clear();
      for (const layer of this.lines.values()) layer.setLatLngs([]);
    });
    this.leaflet.on("moveend", () => this.draw());
    this.leaflet.on("click", ({ latlng }) => actions.pickStretch(this.stretchAt(latlng)));
  }

  // Keeps a survey that crosses the antimeridian in one piece.
  unwrap(longitude) {
    this.firstLongitude ??= longitude;
    return longitude - 360 * Math.round((longitude - this.firstLongitude) / 360);
  }

  latLng([longitude, latitude]) {
    return L.latLng(latitude, this.unwrap(longitude));
  }

  // South-west and north-east. Leaflet's own bounds make several objects for each position.
  cornersOf(positions) {
    let [west, south, east, north] = [Infinity, Infinity, -Infinity, -Infinity];
    for (const position of positions) {
      const longitude = this.unwrap(position[0]);
      west = Math.min(west, longitude);
      east = Math.max(east, longitude);
      south = Math.min(south, position[1]);
      north = Math.max(north, position[1]);
    }
    return [[west, south], [east, north]];
  }

  boundsOf(corners) {
    return L.latLngBounds(corners.map((corner) => this.latLng(corner)));
  }

  addShape(row, parts) {
    this.shapes.set(row, { parts, corners: this.cornersOf(parts.length > 1 ? parts.flat() : parts[0]) });
  }

  fit(rows) {
    if (rows?.length === 0) return;
    const bounds = rows ? this.boundsOf(rows.flatMap((row) => (row.position ? [row.position] : this.shapes.get(row).corners))) : this.whole;
    this.leaflet.fitBounds(bounds, { maxZoom: FIT_ZOOM, padding: [24, rows ? 48 : 24], animate: false });
  }

  show(rows) {
    this.fit(rows);
    find("#map-panel").scrollIntoView({ block: "nearest" });
  }

  point(position, text) {
    L.popup({ autoPan: false }).setLatLng(this.latLng(position)).setContent(element("p", {}, text)).openOn(this.leaflet);
    find("#map").focus();
  }

  // After the filters or the corrections have changed.
  refresh() {
    const mapped = this.view.matching.filter((defect) => defect.position);
    if (!isSameList(mapped, this.clustered)) this.clusters = null;
    this.clustered = mapped;
    this.leaflet.closePopup();
    this.draw();
  }

  box(padding) {
    return this.leaflet.getBounds().pad(padding).toBBoxString().split(",").map(Number);
  }

  inView(rows, padding = 0.1) {
    const [west, south, east, north] = this.box(padding);
    return rows.filter((row) => {
      const { corners } = this.shapes.get(row);
      return corners[0][0] <= east && corners[1][0] >= west && corners[0][1] <= north && corners[1][1] >= south;
    });
  }

  draw() {
    const { stretches, roads, gaps } = this.survey;
    const rowsOf = new Map([...this.lines.keys()].map((name) => [name, []]));
    for (const stretch of this.inView(stretches)) {
      rowsOf.get(this.view.chosen.colour === "trend" ? trendOf(stretch) : stretch.condition).push(stretch);
    }
    const uncovered = this.inView(roads).filter((road) => road.driven_m < road.length_m);
    rowsOf.set("not driven", uncovered).set("no GPS", gaps).set("selection", this.selected);
    const zoom = this.leaflet.getZoom();
    for (const [name, rows] of rowsOf) {
      const before = this.drawn.get(name);
      if (before?.zoom === zoom && isSameList(rows, before.rows)) continue;
      this.drawn.set(name, { zoom, rows });
      // From afar, wide lines would run into one another, and thousands of round ends are slow to paint.
      const [weight, isFar] = [LINES[name].weight ?? 6, zoom < NAMES_FROM_ZOOM];
      const style = isFar ? { weight: 0.6 * weight, lineCap: "square", lineJoin: "bevel" } : { weight, lineCap: "round", lineJoin: "round" };
      this.lines.get(name).setStyle(style).setLatLngs(this.paths(rows, (STEP_PIXELS * 360) / (256 * 2 ** zoom)));
    }
    this.marks.clearLayers();
    this.drawNames();
    find("#map-caption").textContent = this.view.placeName ?? "";
    this.drawDefects();
  }

  // Lines that meet are joined, and positions less than `step` degrees apart are passed over.
  paths(rows, step) {
    const isNear = (first, second, degrees) => Math.abs(first[0] - second[0]) + Math.abs(first[1] - second[1]) < degrees;
    const paths = [];
    let path = null;
    for (const row of rows) {
      for (const part of this.shapes.get(row).parts) {
        if (!path || !isNear(path.at(-1), part[0], step / 4)) paths.push((path = [part[0], part[0]]));
        for (const position of part) {
          // The last position is provisional, so that a path always ends where its line does.
          path[isNear(path.at(-1), path.at(-2), step) ? path.length - 1 : path.length] = position;
        }
      }
    }
    return paths.map((positions) => positions.map((position) => this.latLng(position)));
  }

  drawNames() {
    if (this.leaflet.getZoom() < NAMES_FROM_ZOOM) return;
    const [bounds, taken] = [this.leaflet.getPixelBounds().pad(-0.05), new Map()];
    for (const road of this.inView(this.survey.roads, 0).sort((first, second) => second.driven_m - first.driven_m)) {
      // A nameless road that was not driven is not among the streets.
      if (!this.view.streetNames.has(road.street) || taken.has(road.street)) continue;
      const segments = this.shapes.get(road).parts.flatMap((part) => {
        const pixels = part.map((position) => this.leaflet.project(this.latLng(position)));
        return pixels.slice(1).map((pixel, index) => L.LineUtil.clipSegment(pixels[index], pixel, bounds)).filter(Boolean);
      });
      // At the middle of what is in view, and beside the line, which has marks on it.
      let toGo = sum(segments, ([from, to]) => from.distanceTo(to)) / 2;
      if (toGo < LEAST_NAMED_PIXELS / 2) continue;
      const [first, second] = segments.find(([from, to]) => (toGo -= from.distanceTo(to)) <= 0);
      const half = L.point(3.5 * road.street.length, 10);
      const isUpright = Math.abs(second.y - first.y) > Math.abs(second.x - first.x);
      const centre = first.add(second).divideBy(2).add(isUpright ? [half.x + 16, 0] : [0, 24]);
      const [middle, box] = [this.leaflet.unproject(centre), L.bounds(centre.subtract(half), centre.add(half))];
      if ([...taken.values()].some((other) => other.intersects(box))) continue;
      taken.set(road.street, box);
      const icon = L.divIcon({ className: "street-name", iconSize: [0, 0], html: element("span", {}, road.street) });
      L.marker(middle, { icon, interactive: false, keyboard: false, pane: "names" }).addTo(this.marks);
    }
  }

  drawDefects() {
    const zoom = Math.floor(this.leaflet.getZoom());
    // Only the zoom at hand and the surroundings of the view are clustered, which takes a fraction of the time of all.
    if (this.clusters?.options.maxZoom !== zoom || !this.surroundings.contains(this.leaflet.getBounds())) {
      this.surroundings = this.leaflet.getBounds().pad(1);
      const [west, south, east, north] = this.box(1);
      const isNear = ({ position }) => position[1] >= south && position[1] <= north && this.unwrap(position[0]) >= west && this.unwrap(position[0]) <= east;
      const points = this.clustered.filter(isNear).map((defect) => ({ geometry: { type: "Point", coordinates: defect.position }, properties: defect }));
      this.clusters = new Supercluster({ minZoom: zoom, maxZoom: zoom, extent: 256, radius: zoom < FIT_ZOOM && !this.view.placeName ? 56 : 26 }).load(points);
    }
    for (const { geometry, properties } of this.clusters.getClusters(this.box(0.1), zoom)) {
      const marker = properties.cluster ? this.clusterMarker(properties) : this.defectMarker(properties);
      // No keyboard focus on marks: the list offers the same actions.
      const mark = L.marker(this.latLng(geometry.coordinates), { icon: L.divIcon(marker.icon), title: marker.title, keyboard: false });
      mark.on("click", () => marker.onclick(mark.getLatLng())).addTo(this.marks);
    }
  }

  defectMarker(defect) {
    const html = element("span", { style: `background: ${kindOf(defect).colour}` });
    html.dataset.number = `#${numberOf(defect)}`; // shown on paper
    return { icon: { className: "mark", iconSize: [16, 16], html }, title: nameDefect(defect), onclick: () => this.actions.openDefect(defect) };
  }

  clusterMarker({ cluster_id: id, point_count: count, point_count_abbreviated: label }) {
    const side = 14 + 4 * String(label).length;
    const onclick = (place) => {
      const defects = this.clusters.getLeaves(id, Infinity).map((leaf) => leaf.properties);
      const bounds = this.boundsOf(this.cornersOf(defects.map((defect) => defect.position)));
      const closer = Math.min(this.leaflet.getBoundsZoom(bounds, false, [60, 60]), FIT_ZOOM + 2);
      if (count > MAX_CHOICES && closer > this.leaflet.getZoom()) this.leaflet.setView(bounds.getCenter(), closer);
      else this.offer(defects, place);
    };
    const html = element("div", {}, String(label));
    const numbers = this.view.placeName ? this.clusters.getLeaves(id, MAX_CHOICES).map((leaf) => numberOf(leaf.properties)).sort((first, second) => first - second) : [];
    html.dataset.number = `#${numbers.join(", ")}${count > MAX_CHOICES ? " and more" : ""}`;
    return { icon: { className: "mark cluster", iconSize: [side, side], html }, title: counted(count, "defect"), onclick };
  }

  offer(defects, place) {
    const button = (defect) => {
      const picture = element("img", { loading: "lazy", src: addressOf(defect.picture), alt: "" });
      return element("button", { onclick: () => this.actions.openDefect(defect) }, picture, nameDefect(defect));
    };
    const choice = element("div", { className: "choice" }, ...defects.sort((first, second) => first.id - second.id).map(button));
    L.popup({ maxHeight: 200, minWidth: 230 }).setLatLng(place).setContent(choice).openOn(this.leaflet);
    choice.firstChild.focus({ preventScroll: true });
  }

  stretchAt(place) {
    const click = this.leaflet.project(place);
    let [nearest, least] = [null, HIT_PIXELS];
    // Of a road's two sides, the worse is drawn on top.
    for (const stretch of this.inView(this.survey.stretches, 0).sort((first, second) => second.score - first.score)) {
      for (const part of this.shapes.get(stretch).parts) {
        const pixels = part.map((position) => this.leaflet.project(this.latLng(position)));
        for (let index = 1; index < pixels.length; index++) {
          const distance = L.LineUtil.pointToSegmentDistance(click, pixels[index - 1], pixels[index]);
          if (distance < least - 0.5) [nearest, least] = [stretch, distance];
        }
      }
    }
    return nearest;
  }
}

function showLegend() {
  const conditions = survey.conditions.map(([name, top], index) => {
    const limit = top === null ? `over ${survey.conditions[index - 1][1]}` : `${Number.isInteger(top) ? "up to" : "under"} ${Math.ceil(top)}`;
    return [name, `${name}, ${limit}`];
  });
  const trends = ["worse", "same", "better", "not compared"].map((name) => [name, name]);
  const present = { "not seen": survey.stretches.length - survey.seen.length, "no GPS": survey.gaps.length, "not driven": survey.roads.length };
  const others = Object.keys(present).filter((name) => present[name]).map((name) => [name, name]);
  const entries = [...(view.chosen.colour === "trend" ? trends : conditions), ...others].map(([name, text]) => {
    const { color, weight = 5, dashArray } = LINES[name];
    return element("li", {}, element("span", { style: `border-top: ${weight}px ${dashArray ? "dashed" : "solid"} ${color}` }), text);
  });
  find("#legend").replaceChildren(...entries);
}
