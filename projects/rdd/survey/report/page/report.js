// The page around the map. Names reach it as text nodes only, never as markup.

const CARDS_PER_PAGE = 60;
const WORST_LISTED = 100;
const MAX_CLASS_COLUMNS = 4;
const find = (selector, within = document) => within.querySelector(selector);
const survey = new Survey(JSON.parse(find("#data").textContent));
const map = new SurveyMap(find("#map canvas"), survey, pick);
const view = { hiddenClasses: new Set(), stretch: null, page: 0, filtered: [], listed: [], opened: null };
const countColumns =
  survey.classes.length > MAX_CLASS_COLUMNS
    ? [{ key: "defects", heading: ["Defects"], title: "" }]
    : survey.classes.map((kind) => ({ key: `count_${kind.name}`, heading: [dot(kind), kind.name], title: kind.description }));

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function dot(kind) {
  return element("span", { className: "dot", style: `background: rgb(${kind.colour})` });
}

function terms(pairs) {
  return pairs.map(([term, value]) => element("div", {}, element("dt", {}, term), element("dd", {}, value)));
}

const formatCount = (count) => count.toLocaleString("en");
const formatLength = (metres) => (metres < 1000 ? `${Math.round(metres)} m` : `${(metres / 1000).toFixed(1)} km`);
const capitalised = (kind) => (kind.description === kind.name ? kind.name : kind.description.replace(/^./, (first) => first.toUpperCase()));

function formatSource({ source, video_time: seconds }) {
  if (seconds === null) return source;
  const tenths = Math.round(10 * seconds);
  return `${Math.floor(tenths / 600)}:${((tenths % 600) / 10).toFixed(1).padStart(4, "0")} in ${source}`;
}

function showTotals() {
  const metres = (stretches) => formatLength(stretches.reduce((sum, stretch) => sum + stretch.length_m, 0));
  const unseen = survey.stretches.map((stretch) => stretch.properties).filter((stretch) => stretch.score === null);
  const kept = survey.kept();
  const unplaced = kept.filter((defect) => !defect.geometry).length;
  const totals = [
    ["Defects", formatCount(kept.length), true],
    ["Without a position", formatCount(unplaced), unplaced && map.shapes.size],
    ["Rejected", formatCount(survey.rejected.size), survey.rejected.size],
    ["Surveyed", metres(survey.worstFirst), survey.stretches.length],
    ["Clean", metres(survey.worstFirst.filter((stretch) => !stretch.score)), survey.stretches.length],
    ["Not seen", metres(unseen), unseen.length],
  ];
  find("#totals").replaceChildren(...terms(totals.filter(([, , shown]) => shown)));
}

function stretchRow(stretch) {
  const counts = countColumns.map(({ key }) => [stretch[key] || "–"]);
  const where = element("small", {}, `route ${stretch.route}, ${Math.round(stretch.from_m)}–${Math.round(stretch.to_m)} m`);
  const style = `background: ${CONDITION_COLOURS[stretch.condition]}; color: ${stretch.condition === "heavy" ? "white" : "black"}`;
  const score = element("span", { className: "score", title: stretch.condition, style }, stretch.score.toFixed(1));
  const cells = [[stretch.rank], [`No. ${stretch.id}`, where], ...counts, [score]].map((parts) => element("td", {}, ...parts));
  const feature = survey.stretches[stretch.id - 1];
  const onclick = () => {
    pick(feature);
    map.fit([feature]);
  };
  const onkeydown = (event) => event.key === "Enter" && onclick();
  return element("tr", { tabIndex: 0, className: feature === view.stretch ? "selected" : "", onclick, onkeydown }, ...cells);
}

function showWorst() {
  const damaged = survey.worstFirst.filter((stretch) => stretch.score);
  find("#worst tbody").replaceChildren(...damaged.slice(0, WORST_LISTED).map(stretchRow));
  const more = damaged.length - WORST_LISTED;
  const none = survey.worstFirst.length ? "No damage on the surveyed stretches." : "The positions are too few to form a stretch.";
  find("#worst-note").textContent = more > 0 ? `${formatCount(more)} more are on the map and in stretches.geojson.` : damaged.length ? "" : none;
}

function showDefect(defect, container, heading) {
  const { id, class: name, picture } = defect.properties;
  const kind = survey.classByName.get(name);
  find(heading, container).replaceChildren(dot(kind), `${capitalised(kind)} #${id}`);
  Object.assign(find("img", container), { src: picture, alt: kind.description });
  const reject = find(".reject", container);
  const showVerdict = () => {
    container.classList.toggle("rejected", survey.isRejected(defect));
    reject.textContent = survey.isRejected(defect) ? "Restore" : "Reject";
  };
  reject.onclick = () => {
    survey.toggle(defect);
    showVerdict();
    showScores();
  };
  showVerdict();
}

function card(defect) {
  const article = find("#card").content.firstElementChild.cloneNode(true);
  const { score, stretch } = defect.properties;
  showDefect(defect, article, "h3");
  const where = !defect.geometry ? " · no position" : stretch === null ? "" : ` · stretch ${stretch}`;
  find(".facts", article).textContent = `Detector score ${score.toFixed(2)}${where}`;
  Object.assign(find(".source", article), { textContent: formatSource(defect.properties), title: defect.properties.source });
  find(".photo", article).onclick = () => openDefect(defect);
  return article;
}

function openDefect(defect) {
  const { properties } = defect;
  const dialog = find("#detail");
  view.opened = defect;
  showDefect(defect, dialog, "h2");
  const position = defect.geometry ? `${properties.camera_latitude.toFixed(6)}, ${properties.camera_longitude.toFixed(6)}` : "unknown";
  const facts = [
    ["Class", properties.class],
    ["Detector score", `${properties.score.toFixed(2)}, seen ${properties.sightings === 1 ? "once" : `${properties.sightings} times`}`],
    ["Camera position", position],
    ["Stretch", properties.stretch ?? "none"],
    ["Time (UTC)", properties.time?.slice(0, 19).replace("T", " ") ?? "unknown"],
    ["Footage", formatSource(properties)],
  ];
  find("dl", dialog).replaceChildren(...terms(facts));
  find("#detail-map").disabled = !defect.geometry;
  if (!dialog.open) dialog.showModal();
}

function openNeighbour(step) {
  const index = view.listed.indexOf(view.opened) + step;
  if (!view.listed[index]) return;
  view.page = Math.floor(index / CARDS_PER_PAGE);
  openDefect(view.listed[index]);
}

function showCards() {
  const pages = Math.ceil(view.listed.length / CARDS_PER_PAGE);
  find("#cards").replaceChildren(...view.listed.slice(view.page * CARDS_PER_PAGE, (view.page + 1) * CARDS_PER_PAGE).map(card));
  find("#pages").hidden = pages < 2;
  find("#pages span").textContent = `Page ${view.page + 1} of ${pages}`;
  find("#previous-page").disabled = view.page === 0;
  find("#next-page").disabled = view.page === pages - 1;
}

function showScores() {
  showTotals();
  showWorst();
  map.defects = view.filtered.filter((defect) => !survey.isRejected(defect));
  map.redraw();
}

function applyFilters() {
  const least = find("#least-score").valueAsNumber;
  const stretch = view.stretch?.properties;
  const direction = { id: 0, surest: -1, doubtful: 1 }[find("#order").value];
  find("#least-score-text").textContent = least.toFixed(2);
  view.filtered = survey.defects.filter(({ properties }) => properties.score >= least && !view.hiddenClasses.has(properties.class));
  view.listed = view.filtered.filter(({ properties }) => !stretch || properties.stretch === stretch.id);
  view.listed.sort((first, second) => direction * (first.properties.score - second.properties.score));
  view.page = 0;
  const where = !stretch ? "" : ` on stretch ${stretch.id}${stretch.score === null ? ", which was not seen" : ""}`;
  const count = `${formatCount(view.listed.length)} of ${formatCount(survey.defects.length)} defects${where}`;
  find("#shown").textContent = survey.defects.length || stretch ? count : "No defects were detected";
  find("#all-stretches").hidden = !stretch;
  showCards();
  showScores();
}

function pick(feature) {
  map.selected = feature;
  const isDefect = feature?.geometry.type === "Point";
  if (!isDefect || feature.properties.stretch !== view.stretch?.properties.id) {
    view.stretch = isDefect ? null : feature;
    applyFilters();
  }
  if (isDefect) openDefect(feature);
  map.redraw();
}

function download(name, text) {
  const link = element("a", { download: name, href: URL.createObjectURL(new Blob([text])) });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
}

function downloadFeatures(name, features) {
  download(name, JSON.stringify({ type: "FeatureCollection", features }));
}

function showBaseMap() {
  const wanted = find("#base-map").ariaPressed === "true";
  map.tileAddress = wanted ? find("#tiles input").value.trim() : null;
  find("#tiles").hidden = !wanted;
  find("#credit").hidden = !map.tileAddress?.includes("openstreetmap");
  map.redraw();
}

function turnPage(step) {
  view.page += step;
  showCards();
}

function setUpMap() {
  find("#overview").hidden = !map.shapes.size;
  find("#no-map").hidden = map.shapes.size || !survey.defects.length;
  const entries = survey.conditions.map(([name, top], index) => {
    const range = top === 0 ? "" : top === null ? `, over ${survey.conditions[index - 1][1]}` : `, up to ${top}`;
    return [`border-color: ${CONDITION_COLOURS[name]}`, name + range];
  });
  entries.push([`border-top: 3px dashed ${CONDITION_COLOURS["not seen"]}`, "not seen"]);
  find("#legend").append(...entries.map(([style, text]) => element("li", {}, element("span", { style }), text)));
  find("#worst th:last-child").before(...countColumns.map(({ heading, title }) => element("th", { title }, ...heading)));
  find("#zoom-in").onclick = () => map.zoom(2);
  find("#zoom-out").onclick = () => map.zoom(0.5);
  find("#zoom-all").onclick = () => map.fit();
  find("#base-map").onclick = ({ target }) => {
    target.ariaPressed = target.ariaPressed !== "true";
    showBaseMap();
  };
  find("#tiles input").onchange = showBaseMap;
  map.fit();
}

function setUpList() {
  for (const kind of survey.classes) {
    const onchange = ({ target }) => {
      view.hiddenClasses[target.checked ? "delete" : "add"](kind.name);
      applyFilters();
    };
    const count = survey.defects.filter((defect) => defect.properties.class === kind.name).length;
    const name = kind.description === kind.name ? kind.name : `${kind.name} ${kind.description}`;
    const box = element("input", { type: "checkbox", checked: true, onchange });
    find("#class-filters").append(element("label", {}, box, " ", dot(kind), name, element("small", {}, ` ${formatCount(count)}`)));
  }
  find("#least-score").oninput = find("#order").onchange = applyFilters;
  find("#all-stretches").onclick = () => pick(null);
  find("#previous-page").onclick = () => turnPage(-1);
  find("#next-page").onclick = () => turnPage(1);
  find("#save-csv").onclick = () => download("defects-corrected.csv", survey.correctedCsv());
  find("#save-defects").onclick = () => downloadFeatures("defects-corrected.geojson", survey.kept());
  find("#save-stretches").onclick = () => downloadFeatures("stretches-corrected.geojson", survey.stretches);
  applyFilters();
}

function setUpDetail() {
  const dialog = find("#detail");
  find("#detail-previous").onclick = () => openNeighbour(-1);
  find("#detail-next").onclick = () => openNeighbour(1);
  find("#detail-close").onclick = () => dialog.close();
  find("#detail-map").onclick = () => {
    dialog.close();
    map.selected = view.opened;
    map.fit([view.opened]);
    scrollTo(0, 0);
  };
  dialog.onclose = showCards;
  dialog.onkeydown = (event) => {
    const button = { ArrowLeft: "#detail-previous", ArrowRight: "#detail-next", r: "#detail-reject" }[event.key];
    if (button && !event.ctrlKey && !event.metaKey) find(button).click();
  };
}

setUpMap();
setUpList();
setUpDetail();
