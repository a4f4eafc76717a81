// The list of defects as cards.

const CARDS_PER_PAGE = 30;
// An earlier survey may have had other classes.
const kindOf = (defect) => survey.classByName.get(defect.class) ?? { title: defect.class, colour: "white" };
const isCurrent = (defect) => survey.defectById.get(defect.id) === defect;
const numberOf = (defect) => (isCurrent(defect) ? defect.id : defect.earlier_id);
const nameDefect = (defect) => `${kindOf(defect).title} ${isCurrent(defect) ? `#${defect.id}` : `(earlier #${defect.earlier_id})`}`;

function formatSize({ size, area_m2: area, length_m: length }) {
  return [size, area ? `${area.toFixed(2)} m²` : length && `${length.toFixed(1)} m long`].filter(Boolean).join(", ");
}

function formatWhere({ street, road_id: road, chainage_m: metres, from_m: from, to_m: to, side, stretch }) {
  const name = street ?? (road ? `Road ${road}` : null);
  const along = to - from >= 1 ? `${Math.round(from)} to ${Math.round(to)}\u00a0m` : metres !== null && `at\u00a0${Math.round(metres)}\u00a0m`;
  return [name ?? (stretch && `Stretch ${stretch}`), name && along, side].filter(Boolean).join(", ");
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
    Object.assign(this, { page: 0, defectOf: new Map(), roving: new RovingFocus(find("#cards"), ".card") });
    for (const within of [find("#card").content, find("#detail")]) {
      find("select", within).append(...survey.classes.map((kind, index) => new Option(`${index + 1}  ${kind.title}`, kind.name)));
    }
    for (const button of document.querySelectorAll(".pages button")) {
      const isBelow = button.closest(".below");
      button.onclick = () => this.turn(Number(button.value)) && isBelow && this.beginPage();
    }
    for (const name of ["focusin", "click"]) {
      find("#cards").addEventListener(name, ({ target }) => target.closest(".card") && view.choose({ at: this.defectOf.get(target.closest(".card")).id }));
    }
    this.roving.onLeave = (step) => this.turn(step) && this.roving.focus(this.roving.items.at(step > 0 ? 0 : -1));
  }

  get pages() {
    return Math.ceil(view.listed.length / CARDS_PER_PAGE);
  }

  turn(step) {
    const page = this.page + step;
    if (page < 0 || page >= this.pages) return false;
    view.choose({ at: view.listed[page * CARDS_PER_PAGE].id });
    this.show(page);
    return true;
  }

  beginPage() {
    this.roving.focus(this.roving.items[0], { preventScroll: true });
    find("#list-head").scrollIntoView();
  }

  card(defect) {
    const card = document.importNode(find("#card").content.firstElementChild, true);
    find(".where", card).textContent = formatWhere(defect);
    Object.assign(find(".source", card), { textContent: joined(`Detector ${defect.score.toFixed(2)}`, formatSource(defect)), title: defect.source });
    find(".position", card).append(mapLink(defect));
    find(".photo", card).prepend(boxedPicture(defect.picture, defect.picture_box, { loading: "lazy" }));
    find(".photo", card).onclick = () => detail.open(defect);
    return card;
  }

  show(page = Math.floor(Math.max(0, view.listed.indexOf(view.reached)) / CARDS_PER_PAGE)) {
    this.page = page;
    this.defectOf = new Map(view.listed.slice(page * CARDS_PER_PAGE, (page + 1) * CARDS_PER_PAGE).map((defect) => [this.card(defect), defect]));
    this.update();
    find("#cards").replaceChildren(...this.defectOf.keys());
    this.roving.enter();
    find("#keys").hidden = !view.listed.length || view.showsEarlier;
    for (const pages of document.querySelectorAll(".pages")) {
      pages.hidden = this.pages < 2;
      find("span", pages).textContent = `Page ${page + 1} of ${formatCount(this.pages)}`;
      allow(pages.firstElementChild, page > 0);
      allow(pages.lastElementChild, page < this.pages - 1);
    }
  }

  // In place, so that the focus stays.
  update() {
    for (const [card, defect] of this.defectOf) {
      showDefect(defect, card);
      card.style.setProperty("--class", kindOf(defect).colour);
      find("img", card).alt = nameDefect(defect);
      find(".facts", card).textContent = joined(formatSize(defect), CHANGES[defect.comparison]);
    }
  }

  focus(defect) {
    const index = view.listed.indexOf(defect);
    if (index < 0) return;
    const step = Math.floor(index / CARDS_PER_PAGE) - this.page;
    if (step) this.turn(step);
    this.roving.focus(this.roving.items[index % CARDS_PER_PAGE]);
  }
}
