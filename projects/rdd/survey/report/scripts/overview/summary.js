// The figures for the whole survey, which no filter changes.

const metresOf = (rows) => sum(rows, (row) => row.length_m);

function tally(rows, field, counts = new Map()) {
  for (const row of rows) counts.set(row[field], (counts.get(row[field]) ?? 0) + 1);
  return counts;
}

function showTotals(open) {
  const ifAny = (count) => count && formatCount(count);
  const statuses = tally(survey.defects, "status");
  const withStatus = (status) => ifAny(statuses.get(status));
  const [network, driven] = [metresOf(survey.roads), sum(survey.roads, (road) => road.driven_m)];
  const { score, condition, rated_m: rated, not_seen_m: unseen } = survey.network;
  const totals = [
    ["Network score", score !== null && element("span", {}, score.toFixed(1), " ", small(condition))],
    ["Open defects", formatCount(open.length)],
    ["Confirmed", withStatus("confirmed")],
    ["Rejected", withStatus("rejected")],
    ["Repaired", withStatus("repaired")],
    ["Without a position", hasPositions && ifAny(open.filter((defect) => !defect.position).length)],
    ["Surveyed", rated && formatLength(rated)],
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
  const { shares, rated_m: rated } = survey.network;
  const present = survey.conditions.map(([name]) => name).filter((name) => shares[name]);
  find("#conditions .condition-bar").replaceWith(conditionBar(present.map((name) => [name, shares[name] * rated])));
  showFigures("#conditions", present.map((name) => figure(`${Math.round(100 * shares[name]) || "<1"}%`, dot(LINES[name].color), name)));
}

function showChange(open) {
  if (!survey.isCompared) return showFigures("#since", []);
  const counts = tally(survey.missing.filter(isOpen), "comparison", tally(open, "comparison"));
  const trend = (name) => figure(formatLength(metresOf(survey.seen.filter((stretch) => trendOf(stretch) === name))), `road ${name}`);
  const changes = Object.entries(CHANGES).filter(([change]) => change === "new" || counts.has(change));
  showFigures("#since", [...changes.map(([change, words]) => figure(formatCount(counts.get(change) ?? 0), words)), trend("worse"), trend("better")]);
}

function showSummary() {
  const open = survey.defects.filter(isOpen);
  showTotals(open);
  showConditions();
  showChange(open);
  find("#caution span").textContent = formatCount(tally(open, "status").get("confirmed") ?? 0);
  const counts = tally(open, "class");
  const present = survey.classes.filter(({ name }) => counts.has(name));
  showFigures("#by-class", present.map((kind) => figure(formatCount(counts.get(kind.name)), dot(kind.colour), kind.description)));
  find("#summary").hidden = !find("#summary > :not([hidden])");
}

function showDays({ days, earlierDays }) {
  const compared = survey.isCompared && `compared with ${formatDays(earlierDays) || "an earlier survey"}`;
  find("#days").textContent = [days.length ? `Driven ${formatDays(days)}` : "The footage has no date", compared].filter(Boolean).join(", ");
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
