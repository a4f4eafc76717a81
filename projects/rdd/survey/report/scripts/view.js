// What the engineer has chosen to see. The controls, the list and the map are all set from this one place.

const NO_FILTERS = { hiddenClasses: [], status: "open", size: "", change: "", least: 0, search: "", street: null, stretch: null };
const STATUS_FILTERS = { open: isOpen, waiting: (defect) => !defect.status, "": () => true };
const ORDERS = {
  heaviest: (first, second) => second.weight - first.weight,
  surest: (first, second) => second.score - first.score,
  doubtful: (first, second) => first.score - second.score,
};
const CHANGES = {
  new: "new",
  still: "still there",
  none: "not compared",
  "earlier gone": "not found again",
  "earlier still": "now seen only faintly",
  "earlier not seen": "on road not surveyed again",
};

class View {
  constructor(survey) {
    Object.assign(this, { survey, key: `rdd-choices-${survey.id}` });
    this.streetNames = new Set([survey.streets, survey.defects, survey.missing].flatMap((rows) => rows.map((row) => row.street)));
    this.streetNames.delete(null);
    const ranking = survey.worstStreets.length ? "streets" : "stretches";
    const defaults = { ...NO_FILTERS, order: "time", page: 0, colour: "condition", ranking };
    // A tab keeps its choices, unless the survey was written anew with other stretches, streets or comparisons.
    this.shape = joined(survey.stretches.length, survey.streets.length, survey.isCompared, survey.hasSizes);
    const stored = readStored("sessionStorage", this.key);
    this.chosen = stored?.shape === this.shape ? stored.chosen : defaults;
    this.relist();
  }

  choose(choices) {
    Object.assign(this.chosen, choices);
    store("sessionStorage", this.key, { shape: this.shape, chosen: this.chosen });
  }

  get isFiltered() {
    return Object.entries(NO_FILTERS).some(([name, value]) => String(this.chosen[name]) !== String(value));
  }

  get showsEarlier() {
    return this.chosen.change.startsWith("earlier");
  }

  // `mapped` pass the filters, and `matching` also lie on the chosen street or stretch.
  match() {
    const { hiddenClasses, status, size, change, least, search, street, stretch } = this.chosen;
    const hasStatus = STATUS_FILTERS[status] ?? ((defect) => defect.status === status);
    const wanted = folded(search);
    this.found = wanted ? new Set([...this.streetNames].filter((name) => folded(name).includes(wanted))) : null;
    this.classCounts = new Map(this.survey.classes.map(({ name }) => [name, 0]));
    [this.mapped, this.matching] = [[], []];
    for (const defect of this.showsEarlier ? this.survey.missing : this.survey.defects) {
      if (defect.score < least || !hasStatus(defect) || (size && defect.size !== size) || (change && defect.comparison !== change)) continue;
      if (!this.isFound(defect)) continue;
      const isHere = (street === null || defect.street_id === street) && (stretch === null || defect.stretch === stretch);
      if (isHere) this.classCounts.set(defect.class, this.classCounts.get(defect.class) + 1);
      if (hiddenClasses.includes(defect.class)) continue;
      if (defect.position) this.mapped.push(defect);
      if (isHere) this.matching.push(defect);
    }
  }

  isFound(row) {
    return !this.found || this.found.has(row.street);
  }

  ordered(defects) {
    const order = ORDERS[this.chosen.order];
    return order ? [...defects].sort(order) : defects;
  }

  // `listed` changes only with the filters, so that a card does not vanish under the hand that reviews it.
  relist() {
    this.match();
    this.listed = this.ordered(this.matching);
  }

  // Such as "12 open defects on Mill Lane".
  describe(count, status = this.chosen.status) {
    const { hiddenClasses, size, change, least, search, street, stretch } = this.chosen;
    const chosen = this.survey.stretchById.get(stretch);
    const adjective = { waiting: "unreviewed" }[status] ?? status;
    const place = chosen ? ` on ${nameStretch(chosen)}${chosen.score === null ? ", which was not seen" : ""}` : street ? ` on ${this.survey.streetById.get(street)?.street}` : "";
    const classes = this.survey.classes.filter(({ name }) => !hiddenClasses.includes(name)).map(({ description }) => description);
    return joined(
      counted(count, this.showsEarlier ? "earlier defect" : `${adjective} defect`.trim()) + place,
      search.trim() && `streets with “${search.trim()}”`,
      hiddenClasses.length && (classes.join(", ") || "no class"),
      size,
      CHANGES[change],
      least && `detector score from ${least.toFixed(2)}`,
    );
  }
}

// The two sides of a road have a stretch each, so the metres are given in the order in which they were driven.
function stretchSpan({ from_m: from, to_m: to, direction }) {
  return direction === "backward" ? `${Math.round(to)} back to ${Math.round(from)} m` : `${Math.round(from)} to ${Math.round(to)} m`;
}

const nameStretch = (stretch) => (stretch.street ? `${stretch.street}, ${stretchSpan(stretch)}` : `stretch ${stretch.id}`);
