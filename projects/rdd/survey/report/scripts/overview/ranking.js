// The table beside the map: streets and stretches, worst first.

const ROWS_AT_A_TIME = 50;
const SIGNED = new Intl.NumberFormat("en", { signDisplay: "exceptZero", minimumFractionDigits: 1, maximumFractionDigits: 1 });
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
    none: "No stretch has damage, or there are too few positions to form a stretch.",
  },
  worse: {
    title: "Got worse",
    exists: () => survey.isCompared,
    rows: () => survey.seen.filter(({ trend }) => trend === "worse").sort((first, second) => second.score_change - first.score_change),
    none: "No stretch is worse than before.",
  },
  unseen: {
    title: "To drive again",
    exists: () => survey.stretches.some(({ reason }) => reason),
    rows: () => survey.stretches.filter(({ reason }) => reason),
    none: "Every stretch that was driven could be seen.",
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
  const caveat = isStretch(row) && (row.reason ?? (row.basis !== "measured" && row.basis));
  return [asButton ? element("button", { className: "link" }, name) : name, small(joined(detail, caveat))];
}

const describeCondition = ({ condition, basis, reason }) => joined(condition, reason, basis !== "measured" && basis);

function scoreCell({ score, condition }) {
  if (score === null) return "–";
  const style = `background: ${LINES[condition].color}; color: ${condition === "heavy" ? "white" : "black"}`;
  return element("span", { className: "score", title: condition, style }, score.toFixed(1));
}

function rankingColumns(asButtons) {
  const count = (heading, field, properties) => ({ heading, properties, cell: (row) => row[field] || "–" });
  const change = (row) => (row.score_change === null ? "–" : SIGNED.format(row.score_change));
  return [
    { heading: "Rank", cell: (row) => row.rank ?? "–" },
    { heading: "Where", cell: (row) => placeCell(row, asButtons) },
    { heading: "Score", cell: scoreCell },
    ...(survey.isCompared ? [{ heading: "Change", cell: change }] : []),
    { heading: "Cracked", properties: { className: "minor" }, cell: ({ cracked_percent: percent }) => (percent === null ? "–" : `${Math.round(percent)}%`) },
    ...(survey.pothole ? [count("Potholes", "potholeCount")] : []),
    count("Defects", "defects", { className: "minor" }),
  ];
}

const noneFound = () => (view.found.size ? `No street of that name is under “${RANKINGS[view.chosen.ranking].title}”.` : "No street name or defect number matches.");

class Ranking {
  constructor() {
    Object.assign(this, { limit: ROWS_AT_A_TIME, rows: [], roving: new RovingFocus(find("#worst"), "tbody tr") });
    for (const [name, { title, exists }] of Object.entries(RANKINGS)) if (exists()) find("#ranking").append(new Option(title, name));
    if (!view.streetNames.size) Object.assign(find("#search"), { placeholder: "Defect number", ariaLabel: "Find a defect by its number" });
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
    const isOfNumbered = (row) => view.numbered && (isStretch(row) ? row.id === view.numbered.stretch : row.street_id === view.numbered.street_id);
    const all = rows().filter((row) => view.isFound(row) || isOfNumbered(row));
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
    find("#worst-note").textContent = all.length || view.numbered ? "" : view.found ? noneFound() : none;
    find("#more-rows").hidden = all.length <= this.limit;
  }

  pick(row, isChosen) {
    if (isChosen) return choose({ [isStretch(row) ? "stretch" : "street"]: null });
    const street = row.street_id === view.chosen.street ? row.street_id : null;
    choose(isStretch(row) ? { stretch: row.id, street } : { street: row.street_id, stretch: null });
    map.fit(map.selected);
  }
}
