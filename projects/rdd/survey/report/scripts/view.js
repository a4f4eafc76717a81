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

const LETTERS = { ß: "ss", æ: "ae", œ: "oe", ø: "o", ł: "l", đ: "d", ı: "i" };
// So that a name is found in any order of its words, and whatever its hyphens and apostrophes.
const wordsOf = (text) => folded(text).replace(/[ßæœøłđı]/g, (letter) => LETTERS[letter]).match(/[\p{L}\p{N}]+/gu) ?? [];

class View {
  constructor(survey) {
    Object.assign(this, { survey, key: `rdd-choices-${location.pathname}` });
    this.streetNames = new Set([survey.streets, survey.defects, survey.missing].flatMap((rows) => rows.map((row) => row.street)));
    this.streetNames.delete(null);
    const ranking = survey.worstStreets.length ? "streets" : "stretches";
    const defaults = { ...NO_FILTERS, order: "time", at: null, colour: "condition", ranking };
    // A tab keeps its choices, unless the survey was written anew with other stretches, streets or comparisons.
    this.shape = joined(survey.editions[0], survey.stretches.length, survey.streets.length, survey.isCompared, survey.hasSizes);
    const stored = readStored("sessionStorage", this.key);
    this.chosen = stored?.shape === this.shape ? { ...defaults, ...stored.chosen } : defaults;
    this.relist();
  }

  // `at` is the id of the defect that the engineer has reached.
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

  get isUndriven() {
    return this.survey.streetById.get(this.chosen.street)?.driven_m === 0;
  }

  // A defect that is asked for by its number is shown whatever the filters say.
  match() {
    const { hiddenClasses, status, size, change, least, search, street, stretch } = this.chosen;
    const hasStatus = STATUS_FILTERS[status] ?? ((defect) => defect.status === status);
    const wanted = wordsOf(search);
    const hasWords = (name) => wanted.every((word) => name.includes(word));
    this.found = wanted.length ? new Set([...this.streetNames].filter((name) => hasWords(wordsOf(name).join("")))) : null;
    this.numbered = /^\s*#?\d+\s*$/.test(search) && this.survey.defectById.get(Number(wanted[0]));
    if (this.numbered && search.includes("#")) this.found.clear();
    this.classCounts = new Map(this.survey.classes.map(({ name }) => [name, 0]));
    this.matching = this.numbered ? [this.numbered] : [];
    for (const defect of this.showsEarlier ? this.survey.missing : this.survey.defects) {
      if (defect.score < least || !hasStatus(defect) || (size && defect.size !== size) || (change && defect.comparison !== change)) continue;
      if (!this.isFound(defect) || defect === this.numbered) continue;
      if (stretch === null ? street !== null && defect.street_id !== street : defect.stretch !== stretch) continue;
      this.classCounts.set(defect.class, this.classCounts.get(defect.class) + 1);
      if (!hiddenClasses.includes(defect.class)) this.matching.push(defect);
    }
  }

  isFound(row) {
    return !this.found || this.found.has(row.street);
  }

  ordered(defects) {
    const order = ORDERS[this.chosen.order];
    return order ? [...defects].sort(order) : defects;
  }

  // `listed` changes only with the filters, so that a card does not vanish while it is being reviewed.
  relist() {
    this.match();
    this.listed = this.ordered(this.matching);
  }

  // Where in the list the engineer was. If that defect has left it, the one that followed.
  get reached() {
    const all = this.chosen.at === null ? [] : this.ordered(this.showsEarlier ? this.survey.missing : this.survey.defects);
    const from = all.findIndex(({ id }) => id === this.chosen.at);
    if (from < 0) return undefined;
    const listed = new Set(this.listed);
    return all.slice(from).find((defect) => listed.has(defect)) ?? this.listed.at(-1);
  }

  get placeName() {
    const stretch = this.survey.stretchById.get(this.chosen.stretch);
    return stretch ? nameStretch(stretch) : this.survey.streetById.get(this.chosen.street)?.street;
  }

  // Such as "12 open defects on Mill Lane".
  describe(count, status = this.chosen.status) {
    const { hiddenClasses, size, change, least, search, stretch } = this.chosen;
    const chosen = this.survey.stretchById.get(stretch);
    if (this.isUndriven && !count) return `Not driven: ${this.placeName}. Its condition is not known`;
    if (chosen?.score === null && !count) return `Not seen: ${this.placeName}. Its condition is not known`;
    if (this.numbered && count === 1) return `Defect #${this.numbered.id}`;
    const adjective = { waiting: "unreviewed" }[status] ?? status;
    const place = this.placeName ? ` on ${this.placeName}${chosen?.score === null ? ", which was not seen" : ""}` : "";
    const classes = this.survey.classes.filter(({ name }) => !hiddenClasses.includes(name)).map(({ description }) => description);
    return joined(
      counted(count, this.showsEarlier ? "earlier defect" : `${adjective} defect`.trim()) + place,
      search.trim() && `${this.numbered ? `#${this.numbered.id} and ` : ""}streets with “${search.trim()}”`,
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
