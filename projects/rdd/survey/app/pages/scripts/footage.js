// What the form and the progress page both show of footage: its recordings, its route and the clock question.

function showRecordings({ recordings, unreadable }) {
  const LISTED = 10;
  const row = ({ name, start, duration, position_source: source, notes }) => {
    const when = start ? joined(`${formatDay(start)}, ${start.slice(11, 16)} UTC`, duration) : "No time";
    const where = source === "none" ? element("p", { className: "note" }, "No positions, so no map: choose a GPS track.") : small(`Positions: ${source}`);
    return element("li", {}, element("strong", {}, name), small(when), where, ...notes.map((note) => element("p", { className: "note" }, note)));
  };
  const rest = (rows, what) => (rows.length > LISTED ? [element("li", {}, `and ${rows.length - LISTED} more ${what}`)] : []);
  const skipped = unreadable.slice(0, LISTED).map((problem) => element("li", { className: "note" }, `Will be skipped: ${problem}`));
  find("#recordings").replaceChildren(...recordings.slice(0, LISTED).map(row), ...rest(recordings, "recordings"), ...skipped, ...rest(unreadable, "files"));
}

class WayMap {
  constructor() {
    this.leaflet = L.map("way", { preferCanvas: true, attributionControl: false, zoomSnap: 0.25, maxZoom: 19, scrollWheelZoom: false });
    Object.assign(find("#way"), { role: "group", ariaLabel: "The route that was driven" });
    L.control.scale({ imperial: false }).addTo(this.leaflet);
    [this.whole, this.done] = ["#b4bcc3", "#17578c"].map((color) => L.polyline([], { color, weight: 5, interactive: false }).addTo(this.leaflet));
    this.parts = [];
    addEventListener("resize", () => this.fit());
  }

  // Each point of the `way` is a longitude, a latitude and a share of the work. Null breaks the line.
  show(way) {
    if (this.drawn === (this.drawn = JSON.stringify(way))) return;
    this.parts = [[]];
    for (const point of way) point ? this.parts.at(-1).push(point) : this.parts.push([]);
    find("#way").hidden = !way.some(Boolean);
    if (find("#way").hidden) return;
    this.whole.setLatLngs(this.upTo(1));
    this.fit();
  }

  fit() {
    if (!find("#way").hidden) this.leaflet.invalidateSize().fitBounds(this.whole.getBounds(), { padding: [24, 24], maxZoom: 17, animate: false });
  }

  upTo(share) {
    const lines = this.parts.map((part) => part.filter((point) => point[2] <= share).map(([longitude, latitude]) => [latitude, longitude]));
    return lines.filter((line) => line.length).map((line) => [line[0], ...line]); // a lone photo is a dot
  }

  fill(share) {
    this.done.setLatLngs(this.upTo(share));
  }

  mark([longitude, latitude], fillColor) {
    L.circleMarker([latitude, longitude], { radius: 5, color: "#1d2730", weight: 1, fillColor, fillOpacity: 1, interactive: false }).addTo(this.leaflet);
  }
}

// `onAnswer` gets the seconds to add to the camera's time.
function askClock(question, onAnswer) {
  const form = find("#clock");
  form.hidden = !question;
  if (!question || find(".cause", form).textContent === question.cause) return;
  const { amount, unit, sign } = form.elements;
  find(".cause", form).textContent = question.cause;
  if (question.suggested !== null) {
    unit.value = [3600, 60].find((seconds) => question.suggested && question.suggested % seconds === 0) ?? 1;
    [amount.value, sign.value] = [Math.round((10 * Math.abs(question.suggested)) / unit.value) / 10, question.suggested < 0 ? -1 : 1];
  }
  onSubmit(form, (button) => onAnswer(button?.value === "right" ? 0 : amount.valueAsNumber * unit.value * sign.value), form.parentNode);
}
