// One defect enlarged: its whole frame, its close-up, and the earlier survey's picture of it.

function picturesOf(defect) {
  const { frame, picture, earlier_frame: earlierFrame, earlier_picture: earlier } = defect;
  const hasFrame = hasPicture(frame) && frame !== picture;
  const then = hasPicture(earlier) && isCurrent(defect) && `Earlier: ${formatDay(defect.earlier_time)}`;
  return [
    hasFrame && { title: "Whole frame", name: frame, box: defect.box },
    { title: then ? `Now: ${formatDay(defect.time)}` : "Close-up", name: picture, box: defect.picture_box },
    then && { title: then, name: earlier, box: defect.earlier_picture_box, whole: hasPicture(earlierFrame) && { name: earlierFrame, box: defect.earlier_box } },
  ].filter(Boolean);
}

class Detail extends FullWindow {
  constructor() {
    super("#detail");
    find("#detail-previous").onclick = () => this.step(-1);
    find("#detail-next").onclick = () => this.step(1);
    find("#detail-map").onclick = () => {
      super.close();
      map.show([this.defect]);
      map.point(this.defect.position, nameDefect(this.defect));
    };
    find("#detail-walk").onclick = () => {
      super.close();
      walk.openAt(this.defect);
    };
  }

  open(defect, isFromList = find("#cards").contains(document.activeElement)) {
    if (!this.dialog.open) this.isFromList = isFromList;
    this.defect = defect;
    this.enter(defect.id);
    if (this.isFromList) view.choose({ at: defect.id });
    const pictures = picturesOf(defect);
    const thumbnail = (picture) => element("button", { onclick: () => this.show(picture) }, boxedPicture(picture.name, picture.box), picture.title);
    this.thumbnails = new Map(pictures.map((picture) => [picture, thumbnail(picture)]));
    const hadFocus = this.dialog.contains(document.activeElement);
    find("#thumbnails").replaceChildren(...(pictures.length > 1 ? this.thumbnails.values() : []));
    this.show(pictures[0]);
    if (hadFocus && !(this.dialog.contains(document.activeElement) && document.activeElement.offsetParent)) find("#detail-close").focus();
  }

  reopen(id) {
    const defect = survey.defectById.get(id) ?? survey.missing.find((each) => each.id === id);
    if (defect) this.open(defect, true);
  }

  close() {
    super.close();
    if (this.isFromList) list.focus(view.listed.includes(this.defect) ? this.defect : view.reached);
  }

  // The next or previous defect. One that has left the list counts as just before the one that followed it.
  neighbour(step) {
    const index = view.listed.indexOf(this.defect);
    if (index >= 0) return view.listed[index + step];
    return this.isFromList ? view.listed[view.listed.indexOf(view.reached) + Math.min(step, 0)] : undefined;
  }

  step(step) {
    if (this.neighbour(step)) this.open(this.neighbour(step));
  }

  show(picture) {
    this.picture = picture;
    for (const [each, button] of this.thumbnails) button.ariaPressed = each === picture;
    this.update();
  }

  update() {
    if (!this.dialog.open) return;
    const { defect, dialog } = this;
    const picture = { ...this.picture, ...this.picture.whole };
    const { colour } = kindOf(defect);
    showDefect(defect, dialog);
    dialog.style.setProperty("--class", colour);
    this.viewer.show(picture.name, `${nameDefect(defect)}. ${picture.title}`, picture.box ? [{ box: unpackBox(picture.box), colour }] : []);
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
    const hadFocus = find("dl", dialog).contains(document.activeElement);
    find("dl", dialog).replaceChildren(...terms(facts));
    if (hadFocus) find("#detail-close").focus();
    find("#detail-map").hidden = !defect.position;
    find("#detail-walk").hidden = !walk.covers(defect.stretch);
    allow(find("#detail-previous"), Boolean(this.neighbour(-1)));
    allow(find("#detail-next"), Boolean(this.neighbour(1)));
  }
}
