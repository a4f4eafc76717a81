// Reviewing in the app. The server stores each correction, and answers with the rows that changed.

const LIVE = JSON.parse(find("#live").textContent);
const LOOK_MILLISECONDS = 1500;

class Ledger {
  constructor() {
    Object.assign(this, { isLive: true, version: null, problem: "", note: "" });
  }

  apply() {
    this.take(LIVE.changes);
    // Another tab, a command or a job may have written to the store.
    const look = () => (queue = queue.then(async () => {
      const problem = this.problem;
      try {
        const hasNews = this.take(await ask(`api/changes?version=${this.version}`));
        this.problem = "";
        if (hasNews || problem) showCorrected();
      } catch ({ message }) {
        this.problem = message;
        this.showState();
      }
    }));
    setTimeout(repeat, LOOK_MILLISECONDS, () => document.hidden || look(), LOOK_MILLISECONDS);
    addEventListener("visibilitychange", look);
    // An earlier release's `rdd report --serve` kept corrections in the browser: move them into the survey.
    const held = writtenCorrections();
    if (held.idsOf("unsaved").length) review(() => this.load(new File([held.toFile(DATA.formula)], "this browser")).then(() => held.markSaved()));
  }

  // Applies the server's changes, and returns whether there were any.
  take({ version, rows, isRenewed, note }) {
    if (isRenewed) this.reload();
    if (rows) survey.take(rows);
    const hasNews = Boolean(rows) || note !== this.note;
    Object.assign(this, { version: isRenewed ? this.version : version, note });
    return hasNews;
  }

  // Reloads once the current step is recorded, unless a form is open.
  reload() {
    if (!find("dialog[open]:not(.full)")) setTimeout(() => location.reload());
  }

  async send(address, body, query = {}) {
    const answer = await ask(`api/${address}?${new URLSearchParams({ version: this.version, ...query })}`, body);
    this.take(answer.changes);
    return answer;
  }

  async correct(defect, field, value) {
    const { events, changes } = await this.send("corrections", { edition: survey.id, id: defect.id, field, value });
    if (!changes.rows) defect[field] = value === "open" ? null : value; // stored, but the updated rows come later
    return { id: defect.id, events };
  }

  async rate({ id }, condition) {
    const { events } = await this.send("ratings", { stretch: id, condition });
    return { events };
  }

  async add(picture, box, name) {
    const { id } = await this.send("defects", { picture, box, class_name: name });
    store("sessionStorage", "rdd-told", `Added as defect #${id}.`);
    return { id, isAdded: true };
  }

  async undo({ id, events, isAdded }) {
    return isAdded ? this.correct({ id }, "status", "rejected") : (await this.send("undo", { events })).events.length > 0;
  }

  async load(file) {
    const { events, count, kept } = await this.send("loaded", file, { filename: file.name });
    tellLoaded(file, count, kept);
    return events.length > 0 && { events, isMany: true };
  }

  showState() {
    const text = this.problem || this.note || "Each correction is saved in the survey at once.";
    if (find("#unsaved").textContent !== text) find("#unsaved").textContent = text;
    find("#review-bar").classList.toggle("unsaved", Boolean(this.problem || this.note));
  }
}
