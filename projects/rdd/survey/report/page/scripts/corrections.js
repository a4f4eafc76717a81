// The engineer's corrections: in the browser's storage, which all tabs share, and in the file that `rdd review` takes.

const STATUSES = ["confirmed", "rejected", "repaired"];
const CORRECTIONS_HEADER = ["survey", "id", "status", "class"];
// A verdict is a status and a class, either of which may be empty. As one text, verdicts compare with ===.
const toVerdict = (status, className) => (status || className ? `${status ?? ""}/${className ?? ""}` : "");

function fromVerdict(verdict) {
  const cut = verdict.indexOf("/");
  return cut < 0 ? ["", ""] : [verdict.slice(0, cut), verdict.slice(cut + 1)];
}

// `area` is "localStorage" or "sessionStorage". Even naming one throws where the browser has them switched off.
function readStored(area, key) {
  try {
    return JSON.parse(window[area].getItem(key));
  } catch {
    return null;
  }
}

function store(area, key, value) {
  try {
    window[area].setItem(key, JSON.stringify(value));
    return true;
  } catch {
    return false;
  }
}

// The `written` verdicts came with the page. An entry holds a defect's verdict `now`, the one last `saved` to a file,
// if any, and the `base` that the page was written with when the entry was made.
class Corrections {
  constructor(surveyId, written) {
    Object.assign(this, { surveyId, written, entries: {}, history: [], isStored: true });
    this.key = `rdd-review-${surveyId}`;
    this.read();
  }

  read() {
    if (!this.isStored) return;
    this.entries = readStored("localStorage", this.key) ?? {};
    // Version 0.1.0 kept a list of rejected ids.
    for (const id of readStored("localStorage", `rdd-survey-${this.surveyId}`) ?? []) {
      this.entries[id] ??= { now: toVerdict("rejected"), base: "" };
    }
  }

  // Reads first, so that another tab's work stays.
  update(change) {
    this.read();
    change();
    this.isStored = store("localStorage", this.key, this.entries);
  }

  // Once `rdd review` has changed a defect, the survey's word stands against all but unsaved work.
  entry(id) {
    const [entry, base] = [this.entries[id], this.written.get(id)];
    if (!entry || entry.base === base) return entry;
    return entry.now === base || entry.now === (entry.saved ?? entry.base) ? undefined : { now: entry.now, base };
  }

  verdict(id) {
    return this.entry(id)?.now ?? this.written.get(id);
  }

  isUnsaved(id) {
    const entry = this.entry(id);
    return Boolean(entry) && entry.now !== (entry.saved ?? entry.base);
  }

  unsaved() {
    return Object.keys(this.entries).map(Number).filter((id) => this.written.has(id) && this.isUnsaved(id));
  }

  put(id, fields) {
    this.entries[id] = { ...this.entry(id), base: this.written.get(id), ...fields };
  }

  // `amend` makes the new status and class of the present ones.
  correct(id, amend) {
    this.update(() => {
      const [before, now] = [this.verdict(id), toVerdict(...amend(...fromVerdict(this.verdict(id))))];
      if (now !== before) this.history.push([[id, before]]);
      this.put(id, { now });
    });
  }

  // Gives the ids that it changed.
  undo() {
    const step = this.history.pop() ?? [];
    this.update(() => step.forEach(([id, now]) => this.put(id, { now })));
    return step.map(([id]) => id);
  }

  // A row without status and class takes back what the survey, or an earlier file, holds.
  save() {
    const rows = [];
    this.update(() => {
      for (const [id, written] of this.written) {
        const [entry, now] = [this.entry(id), this.verdict(id)];
        if (!now && !written && entry?.saved === undefined) continue;
        rows.push([this.surveyId, id, ...fromVerdict(now)]);
        if (entry) this.put(id, { saved: now });
      }
    });
    return [CORRECTIONS_HEADER, ...rows];
  }

  // A file's verdicts do not replace unsaved ones, which exist nowhere else. Gives the ids for which those were kept.
  load(verdicts) {
    const [step, kept] = [[], []];
    this.update(() => {
      for (const [id, now] of verdicts) {
        const before = this.verdict(id);
        if (now !== before && this.isUnsaved(id)) {
          kept.push(id);
          continue;
        }
        if (now !== before) step.push([id, before]);
        this.put(id, { now, saved: now });
      }
    });
    if (step.length) this.history.push(step);
    return kept;
  }
}

// The verdict for each id in a corrections file. One bad row refuses the whole file.
function parseCorrections(text, survey) {
  const cells = Papa.parse(text, { skipEmptyLines: "greedy" }).data.map((row) => row.map((cell) => cell.trim()));
  const start = cells.findIndex((row) => CORRECTIONS_HEADER.every((name) => row.map(folded).includes(name)));
  if (start < 0) throw new Error(`it has no row with the headings ${CORRECTIONS_HEADER.join(", ")}. Save it as CSV in UTF-8.`);
  const columns = CORRECTIONS_HEADER.map((name) => cells[start].map(folded).indexOf(name));
  const verdicts = new Map();
  for (const row of cells.slice(start + 1)) {
    const [surveyId, id, status, className] = columns.map((column) => (row[column] ?? "").replace(/^'/, ""));
    const defect = survey.defectById.get(Number(id));
    const kind = survey.classByName.get(className) ?? survey.classes.find(({ name }) => folded(name) === folded(className));
    if (surveyId !== survey.id) throw new Error(`the row of defect ${id} is for the survey "${surveyId}", and this is "${survey.id}".`);
    if (!defect) throw new Error(`this survey has no defect "${id}".`);
    if (status && !STATUSES.includes(folded(status))) throw new Error(`defect ${id} has the status "${status}": write ${STATUSES.join(", ")} or nothing.`);
    if (className && !kind) throw new Error(`defect ${id} has the class "${className}": write one of ${[...survey.classByName.keys()].join(", ")}.`);
    const verdict = toVerdict(folded(status), kind?.name === defect.detected_class ? "" : kind?.name);
    if ((verdicts.get(defect.id) ?? verdict) !== verdict) throw new Error(`defect ${id} has two rows that differ: delete one.`);
    verdicts.set(defect.id, verdict);
  }
  return verdicts;
}
