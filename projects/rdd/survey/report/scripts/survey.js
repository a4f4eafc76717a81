// The survey's data with the corrections applied, and the scores that follow.

const isOpen = (defect) => defect.status !== "rejected" && defect.status !== "repaired";
const lineParts = ({ type, coordinates }) => (type === "LineString" ? [coordinates] : coordinates);

// Tables come as columns, which is half the size and quicker to parse. A copied blank keeps all rows of one shape.
function toRows(columns, ...extraNames) {
  const names = Object.keys(columns);
  const blank = Object.fromEntries([...names, ...extraNames].map((name) => [name, null]));
  const rows = (columns[names[0]] ?? []).map(() => ({ ...blank }));
  for (const name of names) columns[name].forEach((value, index) => (rows[index][name] = value));
  return rows;
}

// Equal scores share a rank.
function ranked(rows) {
  const worstFirst = rows.filter((row) => row.score !== null).sort((first, second) => second.score - first.score);
  worstFirst.forEach((row, index) => {
    row.rank = row.score === worstFirst[index - 1]?.score ? worstFirst[index - 1].rank : index + 1;
  });
  return worstFirst;
}

class Survey {
  constructor(data) {
    const { classes, conditions, gaps, csv, editions } = data;
    Object.assign(this, { id: data.key, classes, conditions, gaps, csv, editions });
    this.classByName = new Map(classes.map((kind) => [kind.name, kind]));
    this.fields = { defects: Object.keys(data.defects), stretches: Object.keys(data.stretches) };
    this.defects = toRows(data.defects, "sizeFactor", "index", "comparison");
    this.defects.forEach((defect, index) => (defect.index = index));
    this.missing = toRows(data.missing);
    // A `comparison` is a key of CHANGES.
    for (const defect of this.missing) defect.comparison = `earlier ${defect.change}`;
    if (data.isCompared) for (const defect of this.defects) defect.comparison = defect.change ?? "none";
    this.stretches = toRows(data.stretches, "scoredLength", "points");
    this.roads = toRows(data.roads);
    this.streets = data.streets;
    this.defectById = new Map(this.defects.map((defect) => [defect.id, defect]));
    this.stretchById = new Map(this.stretches.map((stretch) => [stretch.id, stretch]));
    this.stretches.forEach((stretch, index) => (stretch.scoredLength = data.scoredLengths[index]));
    this.seen = this.stretches.filter((stretch) => stretch.score !== null);
    this.stretchesOf = new Map(this.streets.map((street) => [street.street_id, []]));
    this.streetById = new Map(this.streets.map((street) => [street.street_id, street]));
    for (const stretch of this.seen) this.stretchesOf.get(stretch.street_id)?.push(stretch);
    for (const kind of classes) kind.countField = `count_${kind.name}`;
    this.isCompared = data.isCompared;
    this.hasSizes = this.defects.some((defect) => defect.size);

    for (const defect of this.defects) {
      const { points } = this.classByName.get(defect.class);
      defect.sizeFactor = points ? defect.weight / points : 1;
    }
    const written = (id, field) => {
      const index = this.defectById.get(id)?.index;
      const [value, time] = [data.defects[field]?.[index] ?? "open", Math.round(1000 * (data.correctedAt[id]?.[field] ?? 0))];
      return index === undefined ? undefined : { value, time, detected: data.defects.detected_class[index] };
    };
    this.corrections = new Corrections(editions, data.changedIn, written);
    this.applyCorrections();
  }

  applyCorrections() {
    // Those that were corrected until now may have lost their events, as when the storage is cleared.
    const ids = this.corrections.idsOf("saved", "unsaved");
    const candidates = [...ids, ...(this.correctedIds ?? [])].map((id) => this.defectById.get(id));
    this.correctedIds = ids;
    for (const defect of candidates) {
      const [status, className] = FIELDS.map((field) => this.corrections.standing(defect.id, field).value);
      const { name, description, points } = this.classByName.get(className) ?? this.classByName.get(defect.detected_class);
      Object.assign(defect, { status: status === "open" ? null : status, class: name, description, weight: points * defect.sizeFactor });
    }
    this.open = this.defects.filter(isOpen);
    this.rescore();
  }

  // As the survey scores them; a test holds the two together.
  rescore() {
    const perHundredMetres = (points, metres) => Math.round((1000 * points) / metres) / 10;
    const tallies = ["defects", "points", ...this.classes.map((kind) => kind.countField)];
    for (const name of tallies) for (const stretch of this.seen) stretch[name] = 0;
    for (const defect of this.open) {
      const stretch = this.stretchById.get(defect.stretch);
      if (!stretch) continue;
      stretch.defects += 1;
      stretch.points += defect.weight;
      stretch[this.classByName.get(defect.class).countField] += 1;
    }
    for (const stretch of this.seen) {
      stretch.score = perHundredMetres(stretch.points, stretch.scoredLength);
      stretch.condition = this.conditionOf(stretch.score);
    }
    for (const street of this.streets) {
      const stretches = this.stretchesOf.get(street.street_id);
      if (!stretches.length) continue;
      for (const name of tallies) street[name] = sum(stretches, (stretch) => stretch[name]);
      street.score = perHundredMetres(street.points, sum(stretches, (stretch) => stretch.scoredLength));
      const compared = stretches.filter((stretch) => stretch.earlier_score !== null);
      if (!compared.length || !this.correctedIds.length) continue;
      street.score_change = sum(compared, (each) => (each.score - each.earlier_score) * each.scoredLength) / sum(compared, (each) => each.scoredLength);
    }
    this.worstStretches = ranked(this.seen);
    this.worstStreets = ranked(this.streets);
  }

  conditionOf(score) {
    return this.conditions.find(([, top]) => top === null || score <= top)[0];
  }

  // `table` is "defects" or "stretches".
  geojson(table, rows) {
    const names = this.fields[table].filter((name) => name !== "position" && name !== "geometry");
    const features = rows.map((row) => ({
      type: "Feature",
      geometry: row.position ? { type: "Point", coordinates: row.position } : (row.geometry ?? null),
      properties: Object.fromEntries(names.map((name) => [name, row[name]])),
    }));
    return JSON.stringify({ type: "FeatureCollection", features });
  }
}
