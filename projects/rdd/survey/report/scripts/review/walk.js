// Stepping along the road through its pictures. In the app, a stretch can be rated and a missed defect added here.

const LEAST_BOX_SHARE = 0.005;

class Walk extends FullWindow {
  constructor() {
    super("#walk");
    this.all = toRows(DATA.streetPictures).filter(({ picture }) => hasPicture(picture));
    this.stretchIds = new Set(this.all.map(({ stretch }) => stretch));
    this.streetIds = new Set([...this.stretchIds].map((id) => survey.stretchById.get(id)?.street_id));
    find("#walk-open").onclick = () => this.openChosen();
    find("#walk-previous").onclick = () => this.step(-1);
    find("#walk-next").onclick = () => this.step(1);
    find("#walk-place").oninput = ({ target }) => this.go(target.valueAsNumber);
    find("#show-cracked").onchange = () => this.update();
    if (ledger.isLive) this.setUpCorrecting();
  }

  covers(stretch) {
    return this.stretchIds.has(stretch);
  }

  offer() {
    const { street, stretch } = view.chosen;
    find("#walk-open").hidden = !(stretch !== null ? this.covers(stretch) : street !== null ? this.streetIds.has(street) : this.all.length);
  }

  openChosen() {
    const { street, stretch } = view.chosen;
    const isHere = (picture) => (stretch !== null ? picture.stretch === stretch : street === null || this.stretchOf(picture)?.street_id === street);
    this.open(this.all.find(isHere));
  }

  openAt({ stretch, position }) {
    const away = (picture) => L.latLng(picture.position.toReversed()).distanceTo(position.toReversed());
    this.open(this.all.filter((picture) => picture.stretch === stretch).reduce((first, second) => (away(second) < away(first) ? second : first)));
  }

  reopen(name) {
    const picture = this.all.find((each) => each.picture === name);
    if (picture) this.open(picture);
  }

  stretchOf(picture) {
    return survey.stretchById.get(picture.stretch);
  }

  // It goes along the chosen street, or else along the whole drive.
  open(first) {
    const street = view.chosen.street ?? survey.stretchById.get(view.chosen.stretch)?.street_id;
    const isOnStreet = (picture) => this.stretchOf(picture)?.street_id === street;
    this.pictures = street && isOnStreet(first) ? this.all.filter(isOnStreet) : this.all;
    find("#walk-place").max = this.pictures.length - 1;
    this.go(this.pictures.indexOf(first));
  }

  step(step) {
    if (this.pictures[this.index + step]) this.go(this.index + step);
  }

  go(index) {
    [this.index, this.picture] = [index, this.pictures[index]];
    this.enter(this.picture.picture);
    this.setDrawing(false);
    tell("");
    this.update();
  }

  update() {
    if (!this.dialog.open) return;
    const { picture, index } = this;
    const stretch = this.stretchOf(picture);
    const place = joined(stretch?.street ?? (stretch && `Stretch ${stretch.id}`), picture.chainage_m !== null && `at ${Math.round(picture.chainage_m)} m`) || "Along the road";
    const boxes = survey.defects.filter((defect) => defect.frame === picture.picture && isOpen(defect)).map((defect) => ({ box: unpackBox(defect.box), colour: kindOf(defect).colour }));
    const cracked = find("#show-cracked").checked && hasPicture(picture.cracked_picture) ? [{ overlay: picture.cracked_picture }] : [];
    this.viewer.show(picture.picture, `The road: ${place}`, [...cracked, ...boxes]);
    find("#walk-heading").textContent = place;
    Object.assign(find("#walk-place"), { value: index, ariaValueText: `Picture ${index + 1} of ${this.pictures.length}` });
    find("#walk-count").textContent = `${formatCount(index + 1)} of ${formatCount(this.pictures.length)}`;
    allow(find("#walk-previous"), index > 0);
    allow(find("#walk-next"), index < this.pictures.length - 1);
    const percent = (value) => value !== null && `${value.toFixed(1)}% cracked`;
    const facts = [
      ["This picture", picture.visibility === "good" ? percent(picture.cracked_percent) : `${picture.visibility}, so it does not count`],
      ["Taken", picture.time && formatDay(picture.time)],
      ["Stretch", stretch && stretchSpan(stretch)],
      ["On it", stretch && joined(percent(stretch.cracked_percent), stretch.defects !== null && counted(stretch.defects, "open defect"))],
      ["Score", stretch && element("span", {}, scoreCell(stretch), " ", describeCondition(stretch))],
    ];
    find("dl", this.dialog).replaceChildren(...terms(facts));
    if (!ledger.isLive) return;
    find("#rating").disabled = !stretch;
    find("#rating").value = stretch?.basis === "by hand" ? stretch.condition : "";
  }

  setDrawing(isDrawing) {
    if (!ledger.isLive) return;
    this.isDrawing = find("#add-defect").ariaPressed = isDrawing;
    this.viewer.container.classList.toggle("drawing", isDrawing);
    this.viewer.leaflet.dragging[isDrawing ? "disable" : "enable"]();
    find("#drawing-hint").hidden = !isDrawing;
  }

  setUpCorrecting() {
    const { viewer } = this;
    let corner = null;
    const boxTo = (event) => {
      const [across, down] = viewer.sharesAt(event).map((share, axis) => [share, corner[axis]].sort((first, second) => first - second));
      return [across[0], down[0], across[1], down[1]];
    };
    find("#rating").append(...survey.conditions.map(([name]) => new Option(name, name)));
    find("#rating").onchange = ({ target: { value } }) => {
      const stretch = this.stretchOf(this.picture);
      review(() => ledger.rate(stretch, value || null));
    };
    find("#added-class").append(...survey.classes.map((kind) => new Option(kind.title, kind.name)));
    find("#add-defect").onclick = () => this.setDrawing(!this.isDrawing);
    viewer.container.onpointerdown = (event) => {
      if (!this.isDrawing || !viewer.size || event.target.closest(".leaflet-control")) return;
      corner = viewer.sharesAt(event);
      viewer.container.setPointerCapture(event.pointerId);
    };
    viewer.container.onpointermove = (event) => corner && viewer.draw([{ box: boxTo(event), colour: "white" }]);
    viewer.container.onpointercancel = () => (corner = null);
    viewer.container.onpointerup = (event) => {
      if (!corner) return;
      const [box, { picture }, name] = [boxTo(event), this.picture, find("#added-class").value];
      corner = null;
      if (Math.min(box[2] - box[0], box[3] - box[1]) < LEAST_BOX_SHARE) return viewer.draw();
      this.setDrawing(false);
      review(() => ledger.add(picture, box, name));
    };
  }
}
