// Printing: a page for the survey or the chosen place, then every listed defect. It is built on demand.

const PRINTED_RANKS = 10;
const MAX_PRINTED_PICTURES = 1000;

function printedDefects() {
  const { status } = view.chosen;
  const defects = view.ordered(view.matching.filter((defect) => status === "rejected" || defect.status !== "rejected"));
  const picture = { heading: "Picture", cell: (defect) => boxedPicture(defect.picture, defect.picture_box) };
  const columns = [
    { heading: "No.", cell: numberOf },
    ...(defects.length <= MAX_PRINTED_PICTURES ? [picture] : []),
    { heading: "Defect", cell: (defect) => [kindOf(defect).title, small(joined(formatSize(defect), CHANGES[defect.comparison], defect.status))] },
    { heading: "Where", cell: (defect) => [formatWhere(defect), small(formatSource(defect))] },
    { heading: "Latitude, longitude", properties: { className: "position" }, cell: ({ position }) => (position ? formatPosition(position) : "no position") },
  ];
  const heading = element("h2", {}, view.describe(defects.length));
  return defects.length ? [heading, element("table", {}, ...tableParts(columns, defects))] : [heading];
}

function printedRanking() {
  const { street, stretch } = view.chosen;
  const isHere = (row) => (stretch === null ? street === null || row.street_id === street : row.id === stretch);
  const [title, rows] = survey.worstStreets.length && !view.placeName ? ["Worst streets", survey.worstStreets] : ["Worst stretches", survey.worstStretches.filter(isHere)];
  const worst = rows.filter((row) => row.score).slice(0, PRINTED_RANKS);
  return worst.length ? [element("h2", {}, title), element("table", { className: "ranking" }, ...tableParts(rankingColumns(false), worst))] : [];
}

function setUpPrint() {
  let onScreen = null;
  const resizeMap = (isPrinting) => {
    document.body.classList.toggle("printing", isPrinting);
    map?.leaflet.invalidateSize({ pan: false });
  };
  const prepare = () => {
    if (onScreen) return;
    onScreen = map ? [map.leaflet.getCenter(), map.leaflet.getZoom()] : [];
    document.body.classList.toggle("one-place", Boolean(view.placeName));
    find("#printed-place").textContent = view.placeName ? `: ${view.placeName}` : "";
    find("#printed-ranking").replaceChildren(...printedRanking());
    if (!find("#printed-list").hasChildNodes()) find("#printed-list").replaceChildren(...printedDefects());
    resizeMap(true);
    map?.fit(view.placeName ? map.selected : undefined);
  };
  addEventListener("beforeprint", prepare);
  addEventListener("afterprint", () => {
    if (!onScreen) return;
    resizeMap(false);
    map?.leaflet.setView(...onScreen, { animate: false });
    for (const part of ["#printed-ranking", "#printed-list"]) find(part).replaceChildren();
    onScreen = null;
  });
  find("#print").onclick = async () => {
    // Not every browser waits for pictures that are added as it begins to print.
    find("#printed-list").replaceChildren(...printedDefects());
    await Promise.allSettled([...find("#printed-list").querySelectorAll("img")].map((picture) => picture.decode()));
    setTimeout(print); // once the boxes are drawn
  };
}
