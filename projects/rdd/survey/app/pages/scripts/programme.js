// The programme: its rules in a form, and the sections that the server makes of them.

const RULE_HEADINGS = {
  ...{ rate: "Your rate", unit: "For each", cracked_percent: "From cracked %", potholes_per_100m: "Or potholes in 100\u00a0m" },
  ...{ least_length_m: "Least length, m", greatest_length_m: "Greatest length, m", longest_gap_m: "Longest gap, m", score_removed_percent: "Score removed, %" },
};
const CLASS_HEADINGS = { width_m: "Width, m", weight: "Weight" };
const TREATMENT_COLOURS = { "crack sealing": "#1b8a6b", patching: "#e0a100", resurfacing: "#17578c", reconstruction: "#8a2d8f" };
const LISTED_SECTIONS = 200;
const capitalised = (text) => text[0].toUpperCase() + text.slice(1);
const formatAmount = (amount) => (amount === null ? "–" : formatCount(Math.round(amount)));

class Programme {
  constructor() {
    Object.assign(this, { form: find("#programme form"), rules: null });
    find("#plan").onclick = async () => {
      await attempt(this.form, async () => this.showRules(this.rules ?? (await ask("api/rules"))));
      find("#programme").showModal();
    };
    find("#load-rules").onclick = () => find("#rules-file").click();
    find("#rules-file").onchange = ({ target }) => attempt(this.form, async () => {
      const file = await attached(target.files[0]).finally(() => (target.value = ""));
      if (file) this.showRules(await ask("api/rules", file));
    });
    find("#save-rules").onclick = () => attempt(this.form, () => fetchFile("rules.xlsx", "api/rules.xlsx", { rules: this.rules }, this.form));
    // Hide the result when the form changes, so that it always matches the form.
    this.form.oninput = () => (find("#planned").hidden = true);
    onSubmit(this.form, async (button) => {
      const { budget, years } = this.form.elements;
      const terms = { rules: this.rules, budget: budget.value.trim() || null, years: years.value };
      if (button?.value) await fetchFile(`programme.${button.value}`, `api/plan.${button.value}`, terms, this.form);
      else this.show(await ask("api/plan", terms), terms.budget !== null);
    });
  }

  showRules(rules) {
    this.rules = rules;
    const column = (key) => ([name, heading]) => ({
      heading,
      cell: (row) => {
        const oninput = ({ target }) => (row[name] = target.value);
        const field = element("input", { value: row[name] ?? "", ariaLabel: `${row[key]}: ${heading}`, inputMode: name === "unit" ? "text" : "decimal", oninput });
        field.dataset.column = name;
        return field;
      },
    });
    for (const [table, key, heading, headings] of [["#treatment-rules", "treatment", "Treatment", RULE_HEADINGS], ["#class-rules", "road_class", "Road class", CLASS_HEADINGS]]) {
      const columns = [{ heading, cell: (row) => capitalised(row[key]) }, ...Object.entries(headings).map(column(key))];
      find(table).replaceChildren(...tableParts(columns, rules.filter((row) => row[key])));
    }
    find("#planned").hidden = true;
  }

  show({ sections, not_seen: unseen, totals, condition, notes }, hasBudget) {
    const total = ({ sections: count, length_m: metres, cost }) => {
      return element("span", {}, cost === null ? formatLength(metres) : formatAmount(cost), small(joined(counted(count, "section"), cost !== null && formatLength(metres))));
    };
    const [today, after] = [condition[0], condition.at(hasBudget ? -2 : -1)];
    find("#plan-totals").replaceChildren(...terms([
      ["Backlog", total(totals.backlog)],
      ["Funded", hasBudget && total(totals.funded)],
      ["Put off", hasBudget && total(totals.put_off)],
      ["Network score", today.score !== null && element("span", {}, `${today.score.toFixed(1)} → ${after.score.toFixed(1)}`, small(`today, and ${after.when}`))],
      ["Not seen, so not planned", unseen.length && formatLength(sum(unseen, ({ properties }) => properties.length_m))],
    ]));
    const more = sections.length > LISTED_SECTIONS ? [`The first ${LISTED_SECTIONS} sections are listed: the files have all.`] : [];
    find("#plan-notes").textContent = [...more, ...notes].join(" ");
    [find("#planned").hidden, find("#rules").open] = [false, false];
    find("#plan-parts").hidden = !sections.length;
    if (!sections.length) return;
    this.draw(sections, hasBudget);
    const place = ({ properties: { section, street, from_m: from, to_m: to }, geometry }) => {
      const onclick = () => this.leaflet.fitBounds(L.polyline(this.lines([{ geometry }])).getBounds(), { maxZoom: FIT_ZOOM, padding: [40, 40] });
      return [element("button", { type: "button", className: "link", onclick }, street ?? `Section ${section}`), small(`${Math.round(from)} to ${Math.round(to)} m`)];
    };
    const columns = [
      { heading: "Where", cell: place },
      { heading: "Treatment", cell: ({ properties: { treatment } }) => [dot(TREATMENT_COLOURS[treatment]), treatment] },
      { heading: "Quantity", cell: ({ properties: { quantity, unit } }) => `${formatAmount(quantity)} ${unit.replace("m2", "m²")}` },
      totals.backlog.cost !== null && { heading: "Cost", cell: ({ properties }) => formatAmount(properties.cost) },
      hasBudget && { heading: "Year", cell: ({ properties }) => properties.year ?? "put off" },
    ];
    find("#sections").replaceChildren(...tableParts(columns.filter(Boolean), sections.slice(0, LISTED_SECTIONS)));
    (this.roving ??= new RovingFocus(find("#sections"), "tbody tr")).enter();
  }

  lines(rows) {
    return rows.flatMap(({ geometry }) => lineParts(geometry)).map((part) => part.map((position) => map.latLng(position)));
  }

  draw(sections, hasBudget) {
    this.leaflet ??= L.map("plan-map", { zoomSnap: 0.25, maxZoom: MAX_ZOOM, zoomAnimation: false, scrollWheelZoom: false, attributionControl: false });
    this.leaflet.eachLayer((layer) => layer instanceof L.Polyline && layer.remove());
    this.leaflet.invalidateSize().fitBounds(map.whole, { maxZoom: FIT_ZOOM, padding: [24, 24], animate: false });
    const add = (rows, style) => rows.length && L.polyline(this.lines(rows), { interactive: false, ...style }).addTo(this.leaflet);
    add(survey.roads.length ? survey.roads : survey.stretches, { color: LINES["not driven"].color, weight: 2.5 });
    const isPutOff = ({ properties }) => hasBudget && !properties.year;
    const entries = Object.entries(TREATMENT_COLOURS).flatMap(([treatment, color]) => {
      const own = sections.filter(({ properties }) => properties.treatment === treatment);
      add(own.filter(isPutOff), { color, weight: 4, dashArray: "3 7" });
      add(own.filter((section) => !isPutOff(section)), { color, weight: 7 });
      return own.length ? [element("li", {}, dot(color), treatment)] : [];
    });
    find("#plan-legend").replaceChildren(...entries, ...(sections.some(isPutOff) ? [element("li", {}, "dashed: put off")] : []));
  }
}

find("#plan").hidden = !survey.stretches.length;
new Programme();
