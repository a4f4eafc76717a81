// Paper: a summary page for the whole survey, then every listed defect. It is built when the browser asks for it.

const PRINTED_RANKS = 10;
const MAX_PRINTED_PICTURES = 1000;

function printedDefects() {
  const { status } = view.chosen;
  const defects = view.ordered(view.matching.filter((defect) => status === "rejected" || defect.status !== "rejected"));
  const picture = { heading: "Picture", cell: (defect) => element("img", { src: pictureOf(defect), alt: "" }) };
  const columns = [
    { heading: "No.", cell: (defect) => defect.earlier_id ?? defect.id },
    ...(defects.length <= MAX_PRINTED_PICTURES ? [picture] : []),
    { heading: "Defect", cell: (defect) => [kindOf(defect).title, small(joined(formatSize(defect), CHANGES[defect.comparison], defect.status))] },
    { heading: "Where", cell: (defect) => [formatWhere(defect), small(formatSource(defect))] },
    { heading: "Latitude, longitude", properties: { className: "position" }, cell: ({ position }) => (position ? formatPosition(position) : "no position") },
  ];
  const heading = element("h2", {}, view.describe(defects.length));
  return defects.length ? [heading, element("table", {}, ...tableParts(columns, defects))] : [heading];
}

function printedRanking() {
  const [title, rows] = survey.worstStreets.length ? ["Worst streets", survey.worstStreets] : ["Worst stretches", survey.worstStretches];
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
    const confirmed = tally(survey.open, "status").get("confirmed") ?? 0;
    find("#caution span").textContent = formatCount(confirmed);
    find("#printed-ranking").replaceChildren(...printedRanking());
    find("#printed-list").replaceChildren(...printedDefects());
    resizeMap(true);
    map?.fit();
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
    print();
  };
}
