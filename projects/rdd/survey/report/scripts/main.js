// Puts the parts together. A choice or a correction changes the state, and the page is then shown from it.

const CONTROLS = ["status", "size", "change", "least", "order", "search", "ranking", "colour"];
const survey = new Survey(DATA);
const ledger = new Ledger();
const hasPositions = survey.stretches.length > 0 || survey.defects.some((defect) => defect.position);
// Show the summary before the browser's own corrections apply: a report file's figures do not include them.
if (!ledger.isLive) showSummary();
ledger.apply();
const view = new View(survey);
find("#overview").hidden = !hasPositions;
find("#no-map").hidden = hasPositions;
if (!hasPositions) find("#filters").append(find("#search"));
showLegend();
const pickStretch = (stretch) => (stretch || view.chosen.stretch !== null) && choose({ stretch: stretch?.id ?? null, street: null });
const map = hasPositions ? new SurveyMap(survey, view, { pickStretch, openDefect: (defect) => detail.open(defect) }) : null;
const [ranking, list, detail, walk] = [new Ranking(), new DefectList(), new Detail(), new Walk()];

function showControls() {
  for (const name of CONTROLS) find(`#${name}`).value = view.chosen[name];
  find("#least-text").textContent = view.chosen.least.toFixed(2);
  for (const box of document.querySelectorAll("#class-filters input")) {
    box.checked = !view.chosen.hiddenClasses.includes(box.value);
    find("small", box.parentNode).textContent = formatCount(view.classCounts.get(box.value));
  }
  find("#clear-filters").hidden = !view.isFiltered;
  find("#shown").textContent = survey.defects.length || view.isFiltered ? view.describe(view.matching.length) : "No defects were detected";
}

function showPlaces() {
  if (!map) return;
  const { street, stretch } = view.chosen;
  const onStreet = () => (street === null ? [] : survey.roads.filter((road) => road.street_id === street));
  map.selected = survey.stretchById.has(stretch) ? [survey.stretchById.get(stretch)] : onStreet();
  ranking.show();
  showLegend();
  walk.offer();
  map.refresh();
}

function choose(choices) {
  view.choose({ at: null, ...choices });
  view.relist();
  showControls();
  list.show();
  showPlaces();
  if (choices.search && view.numbered?.position) map.fit([view.numbered]);
}

function showCorrected(relist = false) {
  if (relist) {
    view.relist();
    list.show();
  } else {
    view.match();
    list.update();
  }
  detail.update();
  walk.update();
  showState();
}

function showState() {
  for (const button of document.querySelectorAll(".undo")) allow(button, steps.length > 0);
  showControls();
  ledger.showState();
  if (ledger.isLive) showSummary();
  showPlaces();
}

function setUpControls() {
  for (const kind of survey.classes) {
    const onchange = () => choose({ hiddenClasses: [...document.querySelectorAll("#class-filters input:not(:checked)")].map((box) => box.value) });
    const box = element("input", { type: "checkbox", value: kind.name, autocomplete: "off", onchange });
    const name = kind.description === kind.name ? kind.name : `${kind.name} ${kind.description}`;
    find("#class-filters").append(element("label", {}, box, " ", dot(kind.colour), name, " ", small("")));
  }
  for (const [change, words] of Object.entries(CHANGES)) find("#change").append(new Option(words, change));
  for (const name of CONTROLS) {
    const alsoClears = name === "search" ? { street: null, stretch: null } : {};
    find(`#${name}`).oninput = ({ target }) => choose({ [name]: name === "least" ? target.valueAsNumber : target.value, ...alsoClears });
  }
  find("#size").parentNode.hidden = !survey.hasSizes;
  find("#change").parentNode.hidden = find("#colour").hidden = !survey.isCompared;
  find("#filters").hidden = !survey.defects.length && !survey.missing.length;
  find("#clear-filters").onclick = () => {
    choose(NO_FILTERS);
    find("#status").focus();
  };
  find("#zoom-all").onclick = () => map.fit();
  // Going back, a browser may put old values into the controls.
  for (const name of ["pageshow", "popstate"]) addEventListener(name, () => setTimeout(showControls));
}

setUpControls();
setUpReview();
setUpPrint();
showDays(DATA);
showGaps();
list.show();
showState();
if (map) {
  setUpTiles(map.leaflet);
  map.fit(map.selected);
}
// After a reload, the engineer goes on from the same place.
if (performance.getEntriesByType("navigation")[0]?.type === "reload") list.focus(view.reached);
for (const enlarged of [detail, walk]) enlarged.follow();
