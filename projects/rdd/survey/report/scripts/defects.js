// The list of defects as cards, and one defect enlarged.

const CARDS_PER_PAGE = 30;
const PICTURES = JSON.parse(find("#pictures").textContent);
const pictureOf = ({ picture }) => (PICTURES ? PICTURES[picture] : picture) ?? "data:,";
// An earlier survey may have had other classes.
const kindOf = (defect) => survey.classByName.get(defect.class) ?? { title: defect.class, colour: "white" };
const isCurrent = (defect) => survey.defectById.get(defect.id) === defect;
const nameDefect = (defect) => `${kindOf(defect).title} ${isCurrent(defect) ? `#${defect.id}` : `(earlier #${defect.earlier_id})`}`;

function formatSize({ size, area_m2: area, length_m: length }) {
  return [size, area ? `${area.toFixed(2)} m²` : length && `${length.toFixed(1)} m long`].filter(Boolean).join(", ");
}

function formatWhere({ street, road_id: road, chainage_m: metres, stretch }) {
  const name = street ?? (road ? `Road ${road}` : null);
  return name ? name + (typeof metres === "number" ? `, at ${Math.round(metres)} m` : "") : stretch ? `Stretch ${stretch}` : "";
}

// Both Android and iOS hand this address to the map app, if there is one; a geo: address fails on iOS.
function mapLink({ position }) {
  if (!position) return "no position";
  const text = formatPosition(position);
  const href = `https://www.google.com/maps/search/?api=1&query=${text.replace(", ", "%2C")}`;
  return element("a", { href, target: "_blank", rel: "noreferrer", title: "Open in Google Maps" }, text);
}

// The part that a card and the enlarged view share.
function showDefect(defect, container) {
  find("h2, h3", container).replaceChildren(dot(kindOf(defect).colour), nameDefect(defect));
  const picture = find("img", container);
  if (picture.getAttribute("src") !== pictureOf(defect)) picture.src = pictureOf(defect);
  picture.alt = nameDefect(defect);
  for (const status of STATUSES) container.classList.toggle(status, defect.status === status);
  find(".stamp", container).textContent = defect.status ?? "";
  find(".verdicts", container).hidden = !isCurrent(defect);
  for (const button of container.querySelectorAll(".verdicts button")) {
    button.ariaPressed = defect.status === button.value;
    button.onclick = () => toggleStatus(defect, button.value);
  }
  Object.assign(find("select", container), { value: defect.class, onchange: ({ target }) => setClass(defect, target.value) });
}

class DefectList {
  constructor() {
    Object.assign(this, { defectOf: new Map(), roving: new RovingFocus(find("#cards"), ".card") });
    for (const within of [find("#card").content, find("#detail")]) {
      find("select", within).append(...survey.classes.map((kind, index) => new Option(`${index + 1}  ${kind.title}`, kind.name)));
    }
    find("#previous-page").onclick = () => this.turn(-1);
    find("#next-page").onclick = () => this.turn(1);
    this.roving.onLeave = (step) => this.turn(step) && this.roving.focus(this.roving.items.at(step > 0 ? 0 : -1));
  }

  get pages() {
    return Math.ceil(view.listed.length / CARDS_PER_PAGE);
  }

  turn(step) {
    const page = view.chosen.page + step;
    if (page < 0 || page >= this.pages) return false;
    view.choose({ page });
    this.show();
    return true;
  }

  card(defect) {
    const card = document.importNode(find("#card").content.firstElementChild, true);
    find(".where", card).textContent = formatWhere(defect);
    find(".facts", card).textContent = joined(formatSize(defect), CHANGES[defect.comparison]);
    Object.assign(find(".source", card), { textContent: joined(`Detector ${defect.score.toFixed(2)}`, formatSource(defect)), title: defect.source });
    find(".position", card).append(mapLink(defect));
    find(".photo", card).onclick = () => detail.open(defect);
    return card;
  }

  show() {
    const page = (view.chosen.page = Math.max(0, Math.min(view.chosen.page, this.pages - 1)));
    this.defectOf = new Map(view.listed.slice(page * CARDS_PER_PAGE, (page + 1) * CARDS_PER_PAGE).map((defect) => [this.card(defect), defect]));
    this.update();
    find("#cards").replaceChildren(...this.defectOf.keys());
    this.roving.enter();
    find("#keys").hidden = !view.listed.length || view.showsEarlier;
    find("#pages").hidden = this.pages < 2;
    find("#pages span").textContent = `Page ${page + 1} of ${formatCount(this.pages)}`;
    allow(find("#previous-page"), page > 0);
    allow(find("#next-page"), page < this.pages - 1);
  }

  // In place, so that the focus stays.
  update() {
    for (const [card, defect] of this.defectOf) showDefect(defect, card);
  }

  focus(defect) {
    const index = view.listed.indexOf(defect);
    if (index < 0) return;
    const step = Math.floor(index / CARDS_PER_PAGE) - view.chosen.page;
    if (step) this.turn(step);
    this.roving.focus(this.roving.items[index % CARDS_PER_PAGE]);
  }
}

class Detail {
  constructor() {
    this.dialog = find("#detail");
    find("#detail-previous").onclick = () => this.step(-1);
    find("#detail-next").onclick = () => this.step(1);
    find("#detail-close").onclick = () => this.close();
    find("#detail-map").onclick = () => {
      this.dialog.close();
      map.show([this.defect]);
      map.point(this.defect.position, nameDefect(this.defect));
    };
    this.dialog.oncancel = (event) => {
      event.preventDefault();
      this.close();
    };
  }

  open(defect) {
    this.defect = defect;
    if (!this.dialog.open) {
      this.isFromList = find("#cards").contains(document.activeElement);
      this.dialog.showModal();
    }
    this.update();
  }

  close() {
    this.dialog.close();
    if (this.isFromList) list.focus(this.defect);
  }

  neighbour(step) {
    const index = view.listed.indexOf(this.defect);
    return index < 0 ? undefined : view.listed[index + step];
  }

  step(step) {
    if (this.neighbour(step)) this.open(this.neighbour(step));
  }

  update() {
    if (!this.dialog.open) return;
    const { defect, dialog } = this;
    showDefect(defect, dialog);
    const facts = [
      ["Where", formatWhere(defect)],
      ["Position", mapLink(defect)],
      ["Size", formatSize(defect)],
      ["Change", CHANGES[defect.comparison]],
      ["Class", joined(defect.class, defect.detected_class !== defect.class && `detected as ${defect.detected_class}`)],
      ["Detector score", `${defect.score.toFixed(2)}, seen ${defect.sightings === 1 ? "once" : `${defect.sightings} times`}`],
      ["Time (UTC)", formatTime(defect.time)],
      ["Footage", formatSource(defect)],
    ];
    const hadFocus = dialog.contains(document.activeElement);
    find("dl", dialog).replaceChildren(...terms(facts));
    find("#detail-map").hidden = !defect.position;
    allow(find("#detail-previous"), Boolean(this.neighbour(-1)));
    allow(find("#detail-next"), Boolean(this.neighbour(1)));
    if (hadFocus && !(dialog.contains(document.activeElement) && document.activeElement.offsetParent)) find("#detail-close").focus();
  }
}
