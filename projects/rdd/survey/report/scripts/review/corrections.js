// The engineer's corrections. Each is an event: one field of one defect, its value and its time. They are kept in the
// browser's storage, which all tabs share, and travel in the file that `rdd review` takes.

const STATUSES = ["confirmed", "rejected", "repaired"];
const FIELDS = ["status", "class"];
const CORRECTIONS_HEADER = ["survey", "id", ...FIELDS];

// An event belongs to the edition of the survey whose page made it, since a number may stand for more sightings later.
// Each edition has `saved` and `unsaved` events, under "12 status" and the like. `written(id, field)` gives the value
// and the time that came with the page.
class Corrections {
  constructor(editions, changedIn, written) {
    Object.assign(this, { editions, changedIn, written, isStored: true });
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

  // The event that applies: the latest one, except that a status does not apply to a later sighting.
  standing(id, field, except) {
    const editions = this.events.slice(field === "status" ? (this.changedIn[id] ?? 0) : 0);
    const events = editions.flatMap(({ saved, unsaved }) => [saved[`${id} ${field}`], unsaved[`${id} ${field}`]]);
    return events.reduce((latest, event) => (event && event !== except && event.time > latest.time ? event : latest), this.written(id, field));
  }

  // The events that are newer than what the survey holds.
  pending(kind) {
    return this.events.flatMap((events, index) => Object.entries(events[kind]).map(([key, event]) => {
      const [id, field] = key.split(" ");
      return { ...event, edition: this.editions[index], id: Number(id), field };
    })).filter(({ id, field, time }) => time > (this.written(id, field)?.time ?? Infinity));
  }

  idsOf(...kinds) {
    return [...new Set(kinds.flatMap((kind) => this.pending(kind)).map(({ id }) => id))];
  }

  // Records a value. Returning to the earlier value removes an unsent event, so that it cannot undo others' work.
  set(id, field, value) {
    const [{ unsaved }, key] = [this.events.at(-1), `${id} ${field}`];
    const mayBeInFile = unsaved[key]?.isSent || unsaved[key]?.followsSent;
    const before = this.standing(id, field, mayBeInFile ? null : unsaved[key]);
    if (value !== before.value) unsaved[key] = { value, time: Math.max(Date.now(), Math.floor(before.time) + 1), followsSent: mayBeInFile };
    else if (!mayBeInFile) delete unsaved[key];
  }

  // Returns the changes that it made, for `undo`.
  correct(id, field, value) {
    let before;
    this.update(() => {
      before = this.standing(id, field).value;
      this.set(id, field, value);
    });
    return value === before ? [] : [{ id, field, value, before }];
  }

  // Undoes changes, except where someone has changed the value since. Returns how many were undone.
  undo(changes) {
    let own;
    this.update(() => {
      own = changes.filter(({ id, field, value }) => this.standing(id, field)?.value === value);
      for (const { id, field, before } of own) this.set(id, field, before);
    });
    return own.length;
  }

  // A page cannot tell whether its download arrived, so these stay unsaved until `markSaved`.
  // The byte-order mark makes Excel read UTF-8.
  toFile(formula) {
    let events;
    this.update(() => {
      for (const { unsaved } of this.events) for (const event of Object.values(unsaved)) event.isSent = true;
      events = [...this.pending("saved"), ...this.pending("unsaved")].sort((first, second) => first.id - second.id || first.time - second.time);
    });
    const latest = new Map(events.map((event) => [[event.edition, event.id, event.field].join(), event]));
    const row = ({ edition, id, field, value, time }) => [edition, id, ...FIELDS.map((name) => (name === field ? value : "")), new Date(time).toISOString()];
    const rows = [[...CORRECTIONS_HEADER, "corrected_at"], ...[...latest.values()].map(row)];
    return `\ufeff${Papa.unparse(rows, { escapeFormulae: new RegExp(`^(?:${formula})`) })}\r\n`;
  }

  markSaved() {
    this.update(() => {
      for (const { saved, unsaved } of this.events) {
        for (const [key, { value, time }] of Object.entries(unsaved).filter(([, event]) => event.isSent)) {
          saved[key] = { value, time };
          delete unsaved[key];
        }
      }
    });
  }

  // Loads a file's events. One without a time is dated now, but does not replace unsaved work. Returns the changes, and
  // the ids for which a later correction wins.
  load(events) {
    const [changes, kept, now] = [[], new Set(), Date.now()];
    this.update(() => {
      const unsaved = new Set(this.pending("unsaved").map(({ id, field }) => `${id} ${field}`));
      for (const { edition, id, field, value, time } of events) {
        const [{ saved }, key, before] = [this.events[this.editions.indexOf(edition)], `${id} ${field}`, this.standing(id, field)];
        const isNews = time ? time > (saved[key]?.time ?? 0) : value !== before.value && !unsaved.has(key);
        if (isNews) saved[key] = { value, time: time ?? Math.max(now, Math.floor(before.time) + 1) };
        if (this.standing(id, field).value !== value) kept.add(id);
        else if (value !== before.value) changes.push({ id, field, value, before: before.value });
      }
    });
    return { changes, kept: [...kept] };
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
