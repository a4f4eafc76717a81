// The survey's data. Every score, rank, condition and trend comes with it: the page computes none.

const DATA = JSON.parse(find("#data").textContent);
const isOpen = (defect) => defect.status !== "rejected" && defect.status !== "repaired";
const lineParts = ({ type, coordinates }) => (type === "LineString" ? [coordinates] : coordinates);

// Tables come as columns, which is half the size and faster to parse. Copying one blank row keeps them fast.
function toRows(columns, ...extraNames) {
  const names = Object.keys(columns);
  const blank = Object.fromEntries([...names, ...extraNames].map((name) => [name, null]));
  const rows = (columns[names[0]] ?? []).map(() => ({ ...blank }));
  for (const name of names) columns[name].forEach((value, index) => (rows[index][name] = value));
  return rows;
}

const byRank = (rows) => rows.filter((row) => row.rank).sort((first, second) => first.rank - second.rank);

class Survey {
  constructor(data) {
    const { classes, conditions, gaps, editions, isCompared, network } = data;
    Object.assign(this, { id: editions.at(-1), classes, conditions, gaps, editions, isCompared, network });
    this.classByName = new Map(classes.map((kind) => [kind.name, kind]));
    [this.defects, this.missing] = [toRows(data.defects, "comparison"), toRows(data.missing, "comparison")];
    // A `comparison` is a key of CHANGES.
    for (const defect of this.missing) defect.comparison = `earlier ${defect.change}`;
    if (isCompared) for (const defect of this.defects) defect.comparison = defect.change ?? "none";
    [this.stretches, this.streets, this.roads] = [data.stretches, data.streets, data.roads].map((columns) => toRows(columns));
    this.defectById = new Map(this.defects.map((defect) => [defect.id, defect]));
    this.stretchById = new Map(this.stretches.map((stretch) => [stretch.id, stretch]));
    this.streetById = new Map(this.streets.map((street) => [street.street_id, street]));
    this.pothole = classes.find(({ description }) => description === "pothole");
    this.hasSizes = this.defects.some((defect) => defect.size);
    this.sortOut();
  }

  sortOut() {
    this.seen = this.stretches.filter((stretch) => stretch.score !== null);
    for (const street of this.streets) street.potholeCount = 0;
    for (const stretch of this.seen) {
      stretch.potholeCount = stretch[`count_${this.pothole?.name}`] ?? 0;
      if (this.streetById.has(stretch.street_id)) this.streetById.get(stretch.street_id).potholeCount += stretch.potholeCount;
    }
    [this.worstStretches, this.worstStreets] = [byRank(this.stretches), byRank(this.streets)];
  }

  // Applies the rows that the app has recomputed.
  take({ defects, stretches, streets, stretchRanks, streetRanks, network }) {
    for (const row of toRows(defects)) Object.assign(this.defectById.get(row.id), row);
    for (const row of toRows(stretches)) Object.assign(this.stretchById.get(row.id), row);
    for (const row of toRows(streets)) Object.assign(this.streetById.get(row.street_id), row);
    this.stretches.forEach((stretch, index) => (stretch.rank = stretchRanks[index]));
    for (const street of this.streets) street.rank = streetRanks[street.street_id];
    this.network = network;
    this.sortOut();
  }
}
