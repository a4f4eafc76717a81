// The table beside the map: streets and stretches, worst first.

const ROWS_AT_A_TIME = 50;
const MAX_CLASS_COLUMNS = 4;
const SIGNED = new Intl.NumberFormat("en", { signDisplay: "exceptZero", minimumFractionDigits: 1, maximumFractionDigits: 1 });
const worsening = (row) => (trendOf(row) === "worse" ? row.score - row.earlier_score : 0);
const undriven = (street) => street.length_m - street.driven_m;
const isStretch = (row) => "id" in row;

// `exists` says whether this survey can have the ranking at all. A search also finds streets without damage.
const RANKINGS = {
  streets: {
    title: "Worst streets",
    exists: () => survey.streets.length,
    rows: () => (view.found ? [...survey.worstStreets, ...survey.streets.filter((street) => street.score === null)] : survey.worstStreets),
    none: "No street was driven.",
  },
  stretches: {
    title: "Worst stretches",
    exists: () => true,
    rows: () => survey.worstStretches.filter(({ score, street_id: street }) => score && (view.chosen.street === null || street === view.chosen.street)),
    none: "No stretch has damage, or the positions are too few to form one.",
  },
  worse: {
    title: "Got worse",
    exists: () => survey.isCompared,
    rows: () => survey.seen.filter(worsening).sort((first, second) => worsening(second) - worsening(first)),
    none: "No stretch has a higher score than before.",
  },
  undriven: {
    title: "Not driven",
    exists: () => survey.streets.length,
    rows: () => survey.streets.filter((street) => street.driven_m < 0.9 * street.length_m).sort((first, second) => undriven(second) - undriven(first)),
    none: "Every street was driven.",
  },
};

function placeCell(row, asButton) {
  const name = row.street ?? `Stretch ${row.id}`;
  const coverage = () => `${formatLength(row.length_m)}, ${row.driven_m ? `${Math.round((100 * row.driven_m) / row.length_m)}%` : "not"} driven`;
  const detail = !isStretch(row) ? coverage() : `${row.street || !row.route ? "" : `route ${row.route}, `}${stretchSpan(row)}`;
  return [asButton ? element("button", { className: "link" }, name) : name, small(detail)];
}

function scoreCell({ score }) {
  if (score === null) return "–";
  const condition = survey.conditionOf(score);
  const style = `background: ${LINES[condition].color}; color: ${condition === "heavy" ? "white" : "black"}`;
  return element("span", { className: "score", title: condition, style }, score.toFixed(1));
}

function rankingColumns(asButtons) {
  const heaviest = survey.classes.reduce((first, second) => (second.points > first.points ? second : first));
  const count = (heading, field, properties) => ({ heading, properties, cell: (row) => row[field] || "–" });
  const ofClass = (kind) => count([dot(kind.colour), kind.name], kind.countField, { title: kind.description, className: "minor" });
  const others = survey.classes.filter((kind) => kind !== heaviest);
  const isRoomy = survey.classes.length <= MAX_CLASS_COLUMNS && !survey.streets.length && !survey.isCompared;
  const change = (row) => (row.score === null || row.earlier_score === null ? "–" : SIGNED.format(row.score_change ?? row.score - row.earlier_score));
  return [
    { heading: "Rank", cell: (row) => row.rank ?? "–" },
    { heading: "Where", cell: (row) => placeCell(row, asButtons) },
    { heading: "Score", cell: scoreCell },
    ...(survey.isCompared ? [{ heading: "Change", cell: change }] : []),
    count(heaviest.description === "pothole" ? "Potholes" : heaviest.name, heaviest.countField),
    ...(isRoomy && asButtons ? others.map(ofClass) : [count("Defects", "defects", { className: "minor" })]),
  ];
}

class Ranking {
  constructor() {
    Object.assign(this, { limit: ROWS_AT_A_TIME, rows: [], roving: new RovingFocus(find("#worst"), "tbody tr") });
    for (const [name, { title, exists }] of Object.entries(RANKINGS)) if (exists()) find("#ranking").append(new Option(title, name));
    find("#search").hidden = !view.streetNames.size;
    find("#worst table").className = "ranking";
    find("#more-rows").onclick = () => {
      const first = this.limit;
      this.limit += ROWS_AT_A_TIME;
      this.show();
      this.roving.focus(this.roving.items[first]);
    };
  }

  show() {
    const { rows, none } = RANKINGS[view.chosen.ranking];
    const all = rows().filter((row) => view.isFound(row));
    const focused = this.rows[this.roving.items.findIndex((line) => line.contains(document.activeElement))];
    this.rows = all.slice(0, this.limit);
    find("#worst table").replaceChildren(...(all.length ? tableParts(rankingColumns(true), this.rows) : []));
    const lines = this.roving.items;
    this.rows.forEach((row, index) => {
      const isChosen = isStretch(row) ? row.id === view.chosen.stretch : row.street_id === view.chosen.street;
      lines[index].classList.toggle("selected", isChosen);
      find("button", lines[index]).ariaCurrent = isChosen;
      lines[index].onclick = () => this.pick(row, isChosen);
    });
    this.roving.enter(find("#worst .selected") ?? undefined);
    if (focused) this.roving.focus(lines[this.rows.indexOf(focused)] ?? lines[0], { preventScroll: true });
    find("#worst-note").textContent = all.length ? "" : view.found ? "No street here has that in its name." : none;
    find("#more-rows").hidden = all.length <= this.limit;
  }

  pick(row, isChosen) {
    if (isChosen) return choose({ [isStretch(row) ? "stretch" : "street"]: null });
    choose(isStretch(row) ? { stretch: row.id } : { street: row.street_id, stretch: null });
    map.fit(map.selected);
  }
}
