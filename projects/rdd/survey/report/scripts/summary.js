// The figures for the whole survey, which no filter changes.

const metresOf = (rows) => sum(rows, (row) => row.length_m);

function tally(rows, field, counts = new Map()) {
  for (const row of rows) counts.set(row[field], (counts.get(row[field]) ?? 0) + 1);
  return counts;
}

const figure = (value, ...words) => element("li", {}, ...words, " ", element("strong", {}, value));

function showTotals() {
  const ifAny = (count) => count && formatCount(count);
  const statuses = tally(survey.defects, "status");
  const withStatus = (status) => ifAny(statuses.get(status));
  const unseen = sum(survey.stretches, (stretch) => (stretch.score === null ? stretch.length_m - stretch.seen_m : 0));
  const [network, driven] = [metresOf(survey.roads), sum(survey.roads, (road) => road.driven_m)];
  const totals = [
    ["Open defects", formatCount(survey.open.length)],
    ["Confirmed", withStatus("confirmed")],
    ["Rejected", withStatus("rejected")],
    ["Repaired", withStatus("repaired")],
    ["Without a position", map && ifAny(survey.open.filter((defect) => !defect.position).length)],
    ["Surveyed", survey.seen.length && formatLength(sum(survey.stretches, (stretch) => stretch.seen_m))],
    ["Not seen", unseen && formatLength(unseen)],
    ["Of the roads shown", network && `${Math.round((100 * driven) / network)}% driven`],
    ["GPS gaps", survey.gaps.length && element("a", { href: "#gaps" }, formatCount(survey.gaps.length))],
  ];
  find("#totals").replaceChildren(...terms(totals));
}

function showFigures(selector, figures) {
  find(selector).hidden = !figures.length;
  find(`${selector} ul`).replaceChildren(...figures);
}

function showConditions() {
  const lengths = survey.conditions.map(([name]) => [name, metresOf(survey.seen.filter((stretch) => stretch.condition === name))]);
  const present = lengths.filter(([, metres]) => metres);
  find("#condition-bar").replaceChildren(...present.map(([name, metres]) => element("span", { style: `flex: ${metres}; background: ${LINES[name].color}` })));
  showFigures("#conditions", present.map(([name, metres]) => figure(formatLength(metres), dot(LINES[name].color), name)));
}

function showChange() {
  if (!survey.isCompared) return showFigures("#since", []);
  const counts = tally(survey.missing.filter(isOpen), "comparison", tally(survey.open, "comparison"));
  const trend = (name) => figure(formatLength(metresOf(survey.seen.filter((stretch) => trendOf(stretch) === name))), name);
  const changes = Object.entries(CHANGES).filter(([change]) => change === "new" || counts.has(change));
  showFigures("#since", [...changes.map(([change, words]) => figure(formatCount(counts.get(change) ?? 0), words)), trend("worse"), trend("better")]);
}

function showSummary() {
  showTotals();
  showConditions();
  showChange();
  const counts = tally(survey.open, "class");
  const present = survey.classes.filter(({ name }) => counts.has(name));
  showFigures("#by-class", present.map((kind) => figure(formatCount(counts.get(kind.name)), dot(kind.colour), kind.description)));
  find("#summary").hidden = !find("#summary > :not([hidden])");
}

function showGaps() {
  const where = (gap) => {
    const [from, to] = gap.ends.map((end) => end && formatPosition(end));
    const onclick = () => {
      map.show([gap]);
      map.point(gap.ends.find(Boolean), `No GPS for ${gap.length}, from ${formatTime(gap.time)} UTC`);
    };
    return element("button", { className: "link", onclick }, from && to ? `${from} to ${to}` : from ? `after ${from}` : `before ${to}`);
  };
  const columns = [
    { heading: "From (UTC)", cell: (gap) => formatTime(gap.time) },
    { heading: "Length", cell: (gap) => gap.length },
    { heading: "Where", cell: where },
    { heading: "Footage", cell: formatSource },
  ];
  find("#gaps").hidden = !survey.gaps.length;
  find("#gaps table").replaceChildren(...tableParts(columns, survey.gaps));
  new RovingFocus(find("#gaps"), "tbody tr").enter();
}
