// Reviewing a report that was opened as a file. The list follows the corrections, and the figures do not.

class Ledger {
  constructor() {
    Object.assign(this, { corrections: writtenCorrections(), correctedIds: [], isLive: false });
    find("#save-corrections").onclick = () => {
      download("corrections.csv", this.corrections.toFile(DATA.formula));
      showCorrected();
    };
    find("#is-saved").onclick = () => {
      this.corrections.markSaved();
      showCorrected();
      find("#save-corrections").focus();
    };
    const catchUp = () => {
      this.corrections.read();
      this.apply();
      showCorrected();
    };
    addEventListener("storage", ({ key }) => (key === null || key.startsWith("rdd-events-")) && catchUp());
    // A page that was left and comes back has missed those events.
    addEventListener("pageshow", ({ persisted }) => persisted && catchUp());
    addEventListener("beforeunload", (event) => !this.corrections.isStored && this.corrections.idsOf("unsaved").length && event.preventDefault());
  }

  apply() {
    // Those that were corrected until now may have lost their events, as when the storage is cleared.
    const ids = this.corrections.idsOf("saved", "unsaved");
    for (const id of [...ids, ...this.correctedIds]) {
      const defect = survey.defectById.get(id);
      const [status, name] = FIELDS.map((field) => this.corrections.standing(id, field).value);
      Object.assign(defect, { status: status === "open" ? null : status, class: survey.classByName.has(name) ? name : defect.detected_class });
    }
    this.correctedIds = ids;
  }

  correct({ id }, field, value) {
    const changes = this.corrections.correct(id, field, value);
    this.apply();
    return changes.length > 0 && { id, changes };
  }

  undo({ changes }) {
    const count = this.corrections.undo(changes);
    this.apply();
    return count > 0;
  }

  async load(file) {
    let events;
    try {
      events = parseCorrections(await file.text(), survey);
    } catch ({ message }) {
      throw new Error(`${file.name}: ${message}`);
    }
    const { changes, kept } = this.corrections.load(events);
    this.apply();
    tellLoaded(file, new Set(events.map(({ id }) => id)).size - kept.length, kept);
    return changes.length > 0 && { id: changes[0].id, isMany: true, changes };
  }

  showState() {
    const unsaved = this.corrections.pending("unsaved");
    const [count, isSent] = [this.corrections.idsOf("unsaved").length, unsaved.length > 0 && unsaved.every((event) => event.isSent)];
    const kept = this.corrections.isStored ? "only in this browser" : "lost when this page closes, since the browser does not store them";
    const ending = isSent ? " until the file has arrived. Is corrections.csv among your downloads?" : `, ${kept}.`;
    find("#unsaved").textContent = count ? counted(count, "unsaved correction") + ending : "No unsaved corrections.";
    find("#is-saved").hidden = !isSent;
    find("#review-bar").classList.toggle("unsaved", count > 0);
    find("#save-corrections").classList.toggle("primary", count > 0 && !isSent);
    document.title = document.title.replace(/^(• )?/, count ? "• " : "");
    find("#not-included").hidden = !this.correctedIds.length;
    find("#not-included span").textContent = counted(this.correctedIds.length, "defect");
  }
}
