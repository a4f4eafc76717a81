// The engineer's corrections. Each is an event: one field of one defect, its value and its time. They are kept in the
// browser's storage, which all tabs share, and travel in the file that `rdd review` takes.

const STATUSES = ["confirmed", "rejected", "repaired"];
const FIELDS = ["status", "class"];
const CORRECTIONS_HEADER = ["survey", "id", ...FIELDS];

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

// An event belongs to the edition of the survey whose page made it, since a number may stand for more sightings later.
// Each edition has `saved` and `unsaved` events, under "12 status" and the like. `written(id, field)` gives the value
// and the time that came with the page.
class Corrections {
  constructor(editions, changedIn, written) {
    Object.assign(this, { editions, changedIn, written, history: [], isStored: true });
    this.events = editions.map(() => ({ saved: {}, unsaved: {} }));
    this.read();
  }

  read() {
    if (!this.isStored) return;
    this.events = this.editions.map((edition) => readStored("localStorage", `rdd-events-${edition}`) ?? this.importEvents(edition));
  }

  // Earlier releases kept a list of rejected ids, and then each defect's status and class, without a time.
  importEvents(edition) {
    const [events, time] = [{ saved: {}, unsaved: {} }, Date.now()];
    const entries = readStored("localStorage", `rdd-review-${edition}`) ?? {};
    for (const id of readStored("localStorage", `rdd-survey-${edition}`) ?? []) entries[id] ??= { now: "rejected/", base: "" };
    for (const [id, { now, saved, base }] of Object.entries(entries)) {
      const valueOf = (verdict, field) => (field === "status" ? verdict.split("/")[0] || "open" : verdict.replace(/^\w*\/?/, "") || this.written(+id, field)?.detected);
      for (const field of this.written(+id, "status") ? FIELDS : []) {
        const [value, written] = [valueOf(now, field), this.written(+id, field).value];
        if (value !== valueOf(saved ?? base, field)) events.unsaved[`${id} ${field}`] = { value, time };
        else if (value !== written && written === valueOf(base, field)) events.saved[`${id} ${field}`] = { value, time };
      }
    }
    if (Object.keys(entries).length) store("localStorage", `rdd-events-${edition}`, events);
    return events;
  }

  // Reads first, so that another tab's work stays.
  update(change) {
    this.read();
    change();
    const isUsed = (edition, index) => edition === this.editions.at(-1) || Object.keys(this.events[index].saved).length;
    this.isStored = this.editions.every((edition, index) => !isUsed(edition, index) || store("localStorage", `rdd-events-${edition}`, this.events[index]));
  }

  // The latest event stands, but a status does not reach a sighting that came after it.
  standing(id, field, except) {
    const editions = this.events.slice(field === "status" ? (this.changedIn[id] ?? 0) : 0);
    const events = editions.flatMap(({ saved, unsaved }) => [saved[`${id} ${field}`], unsaved[`${id} ${field}`]]);
    return events.reduce((latest, event) => (event && event !== except && event.time > latest.time ? event : latest), this.written(id, field));
  }

  // Those that the survey does not hold yet, and has no later word on.
  pending(kind) {
    return this.events.flatMap((events, index) => Object.entries(events[kind]).map(([key, event]) => {
      const [id, field] = key.split(" ");
      return { ...event, edition: this.editions[index], id: Number(id), field };
    })).filter(({ id, field, time }) => time > (this.written(id, field)?.time ?? Infinity));
  }

  idsOf(...kinds) {
    return [...new Set(kinds.flatMap((kind) => this.pending(kind)).map(({ id }) => id))];
  }

  // Going back to what stood before an unsaved event leaves no event, which could undo someone else's work.
  set(id, field, value) {
    const [{ unsaved }, key] = [this.events.at(-1), `${id} ${field}`];
    const before = this.standing(id, field, unsaved[key]);
    if (value === before.value) delete unsaved[key];
    else unsaved[key] = { value, time: Math.max(Date.now(), Math.floor(before.time) + 1) };
  }

  correct(id, field, value) {
    this.update(() => {
      const before = this.standing(id, field).value;
      if (value !== before) this.history.push([[id, field, before]]);
      this.set(id, field, value);
    });
  }

  // Gives the ids that it changed.
  undo() {
    const step = this.history.pop() ?? [];
    this.update(() => step.forEach((change) => this.set(...change)));
    return [...new Set(step.map(([id]) => id))];
  }

  save() {
    this.update(() => {
      this.events = this.events.map(({ saved, unsaved }) => ({ saved: { ...saved, ...unsaved }, unsaved: {} }));
    });
    const events = this.pending("saved").sort((first, second) => first.id - second.id || first.time - second.time);
    const row = ({ edition, id, field, value, time }) => [edition, id, ...FIELDS.map((name) => (name === field ? value : "")), new Date(time).toISOString()];
    return [[...CORRECTIONS_HEADER, "corrected_at"], ...events.map(row)];
  }

  // One without a time is dated now, but does not replace unsaved work. Gives the ids for which a later word stands.
  load(events) {
    const [step, kept, now] = [[], new Set(), Date.now()];
    this.update(() => {
      const unsaved = new Set(this.pending("unsaved").map(({ id, field }) => `${id} ${field}`));
      for (const { edition, id, field, value, time } of events) {
        const [{ saved }, key, before] = [this.events[this.editions.indexOf(edition)], `${id} ${field}`, this.standing(id, field)];
        const isNews = time ? time > (saved[key]?.time ?? 0) : value !== before.value && !unsaved.has(key);
        if (isNews) saved[key] = { value, time: time ?? Math.max(now, Math.floor(before.time) + 1) };
        if (this.standing(id, field).value !== value) kept.add(id);
        else if (value !== before.value) step.push([id, field, before.value]);
      }
    });
    if (step.length) this.history.push(step);
    return [...kept];
  }
}

// The fields that a row changes, by the rules of `rdd review`.
function changesOf(status, kind, revision, isList, defect, survey) {
  const [detected, written] = [survey.classByName.get(defect.detected_class), /^r([0-3])(\w{8})-/i.exec(revision)];
  if (revision && !written) throw new Error(`defect ${defect.id} has the revision "${revision}": leave that column as it was written.`);
  const isBlank = !status && !kind && !isList;
  const changes = {
    status: written ? status === "open" || (status || "open") !== ["open", ...STATUSES][written[1]] : status || isBlank,
    class: written ? (kind ?? detected).code !== written[2] : (kind && !(isList && kind === detected)) || isBlank,
  };
  return FIELDS.filter((field) => changes[field]).map((field) => [field, field === "status" ? status || "open" : (kind ?? detected).name]);
}

// The events in a file of corrections. One bad row refuses the whole file.
function parseCorrections(text, survey) {
  const cells = Papa.parse(text, { skipEmptyLines: "greedy" }).data.map((row) => row.map((cell) => cell.trim()));
  const start = cells.findIndex((row) => CORRECTIONS_HEADER.every((name) => row.map(folded).includes(name)));
  if (start < 0) throw new Error(`it has no row with the headings ${CORRECTIONS_HEADER.join(", ")}. Save it as CSV in UTF-8.`);
  const columns = [...CORRECTIONS_HEADER, "corrected_at", "revision", "detected_class"].map((name) => cells[start].map(folded).indexOf(name));
  const events = new Map();
  for (const row of cells.slice(start + 1)) {
    const [edition, id, status, className, when, revision, detected] = columns.map((column) => (row[column] ?? "").replace(/^'/, ""));
    const [defect, time] = [survey.defectById.get(Number(id)), when ? Date.parse(when) : undefined];
    const kind = survey.classByName.get(className) ?? survey.classes.find(({ name }) => folded(name) === folded(className));
    if (!survey.editions.includes(edition)) throw new Error(`the row of defect ${id} is for the survey "${edition}", and this is "${survey.id}". Give it to “rdd review”.`);
    if (!defect) throw new Error(`this survey has no defect "${id}".`);
    if (status && !["open", ...STATUSES].includes(folded(status))) throw new Error(`defect ${id} has the status "${status}": write open, ${STATUSES.join(", ")} or nothing.`);
    if (className && !kind) throw new Error(`defect ${id} has the class "${className}": write one of ${[...survey.classByName.keys()].join(", ")}.`);
    if (Number.isNaN(time)) throw new Error(`defect ${id} has the time "${when}": write it like 2025-03-14T08:00:00Z.`);
    for (const [field, value] of changesOf(folded(status), kind, revision, Boolean(detected), defect, survey)) {
      const key = [edition, defect.id, field, time].join();
      if ((events.get(key)?.value ?? value) !== value) throw new Error(`defect ${id} has two rows that differ: delete one.`);
      events.set(key, { edition, id: defect.id, field, value, time });
    }
  }
  return [...events.values()];
}
