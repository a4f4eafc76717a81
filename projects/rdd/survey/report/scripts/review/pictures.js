// Stored pictures have no boxes in them: the page draws those. A box is in shares of its picture.

const PICTURES = JSON.parse(find("#pictures").textContent);
const addressOf = (name) => (PICTURES ? PICTURES[name] : name) ?? "data:,";
const hasPicture = (name) => Boolean(name) && addressOf(name) !== "data:,";
const unpackBox = (text) => (text ? text.split(" ").map(Number) : null);

// The picture fitted into its place, and the box over it. An SVG of the picture's shape is fitted in the same way.
function boxedPicture(name, box, properties) {
  const picture = element("img", { alt: "", ...properties, src: addressOf(name) });
  const holder = element("span", { className: "boxed" }, picture);
  picture.onload = () => {
    if (!box) return;
    const [overlay, frame] = ["svg", "rect"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
    const [{ naturalWidth: width, naturalHeight: height }, [left, top, right, bottom]] = [picture, unpackBox(box)];
    const sides = { x: left * width, y: top * height, width: (right - left) * width, height: (bottom - top) * height };
    for (const [side, value] of Object.entries(sides)) frame.setAttribute(side, value);
    overlay.setAttribute("viewBox", `0 0 ${width} ${height}`);
    overlay.ariaHidden = true;
    overlay.append(frame);
    holder.append(overlay);
  };
  return holder;
}

// A picture that fills its place, and is zoomed and moved as the map is.
class Viewer {
  constructor(container) {
    const still = { zoomAnimation: false, fadeAnimation: false, keyboard: false, attributionControl: false };
    this.leaflet = L.map(container, { crs: L.CRS.Simple, zoomSnap: 0, minZoom: -10, maxZoom: 4, maxBoundsViscosity: 1, ...still });
    Object.assign(this, { container, layers: L.layerGroup().addTo(this.leaflet), size: null });
    new ResizeObserver(() => this.fit()).observe(container);
  }

  // A shape is a `box` with its `colour`, or the name of an `overlay`.
  async show(name, alt, shapes) {
    Object.assign(this, { alt, shapes });
    if (name === this.name) return this.draw();
    const picture = element("img", { src: addressOf(name) });
    this.name = name;
    await picture.decode().catch(() => {});
    if (name !== this.name) return;
    this.overlay?.remove();
    this.size = picture.naturalWidth ? [picture.naturalWidth, picture.naturalHeight] : null;
    this.container.classList.toggle("lacking", !this.size);
    this.fit();
    this.overlay = this.size && L.imageOverlay(picture, this.bounds([0, 0, 1, 1]), { pane: "tilePane" }).addTo(this.leaflet);
    this.draw();
  }

  latLng([across, down]) {
    return [-down * this.size[1], across * this.size[0]];
  }

  bounds([left, top, right, bottom]) {
    return L.latLngBounds(this.latLng([left, top]), this.latLng([right, bottom]));
  }

  sharesAt(event) {
    const { lat, lng } = this.leaflet.mouseEventToLatLng(event);
    return [lng / this.size[0], -lat / this.size[1]].map((share) => Math.min(1, Math.max(0, share)));
  }

  fit() {
    const { clientWidth: width, clientHeight: height } = this.container;
    if (!this.size || !width || !height) return;
    const [whole, zoom] = [this.bounds([0, 0, 1, 1]), Math.log2(Math.min(width / this.size[0], height / this.size[1]))];
    Object.assign(this.leaflet.options, { minZoom: zoom, maxZoom: zoom + 4 });
    this.leaflet.setMaxBounds(null).invalidateSize({ pan: false }).setView(whole.getCenter(), zoom, { reset: true }).setMaxBounds(whole);
    this.leaflet.fire("zoomlevelschange");
  }

  // Towards the first box, which is what the engineer wants to see.
  zoom(step) {
    const box = this.shapes.find((shape) => shape.box)?.box;
    if (this.size) this.leaflet.setView(box && step > 0 ? this.bounds(box).getCenter() : this.leaflet.getCenter(), this.leaflet.getZoom() + step);
  }

  draw(more = []) {
    this.layers.clearLayers();
    if (!this.overlay) return;
    this.overlay.getElement().alt = this.alt;
    for (const { box, colour, overlay } of [...this.shapes, ...more]) {
      const frame = () => L.rectangle(this.bounds(box), { color: colour, weight: 2, fill: false, interactive: false, className: "box" });
      (box ? frame() : L.imageOverlay(addressOf(overlay), this.bounds([0, 0, 1, 1]), { alt: "The cracked area", opacity: 0.75 })).addTo(this.layers);
    }
  }
}

// A dialog that fills the window is a step in the browser's history, so that Back closes it and a reload opens it again.
class FullWindow {
  constructor(selector) {
    this.dialog = find(selector);
    this.viewer = new Viewer(find(".viewer", this.dialog));
    this.dialog.oncancel = (event) => {
      event.preventDefault();
      this.close();
    };
    find(`${selector}-close`).onclick = () => this.close();
    addEventListener("popstate", () => this.follow());
  }

  // `place` is what `reopen` is given later.
  enter(place) {
    const state = { dialog: this.dialog.id, place };
    if (this.dialog.open || history.state?.dialog !== undefined) history.replaceState(state, "");
    else history.pushState(state, "");
    if (!this.dialog.open) this.dialog.showModal();
  }

  // Keep the history entry for next time: going back here would race with the next key.
  close() {
    if (history.state?.dialog === this.dialog.id) history.replaceState({ dialog: null }, "");
    this.dialog.close();
  }

  follow() {
    if (history.state?.dialog === this.dialog.id) this.reopen(history.state.place);
    else if (this.dialog.open) setTimeout(() => this.close()); // after the browser has scrolled
  }
}
