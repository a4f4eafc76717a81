// The buttons above a survey: merging, comparing, the crew's list and the downloads.

const EXPORTS = {
  "report.html": ["Report as one file", "With its pictures inside, to send by mail or to a phone"],
  "defects.csv": ["Defects (CSV)", "The open defects, for a spreadsheet"],
  "stretches.csv": ["Stretches (CSV)", "Each piece of road with its score"],
  "streets.csv": ["Streets (CSV)", "Each street with its score", survey.streets.length],
  "drive_again.csv": ["To drive again (CSV)", "Road that could not be seen, and why", survey.stretches.some(({ reason }) => reason)],
  "survey.gpkg": ["GeoPackage", "The whole survey with its layers and styles, for QGIS"],
  "defects.geojson": ["Defects (GeoJSON)", "Points, for a web map"],
  "stretches.geojson": ["Stretches (GeoJSON)", "Lines, for a web map"],
  "changes.geojson": ["Changes (GeoJSON)", "What is new, still there or not found again", survey.isCompared],
};

async function fetchFile(name, address, body, form) {
  const line = find(".outcome", form) ?? {};
  line.textContent = "Making the file…";
  const answer = await request(address, body).finally(() => (line.textContent = ""));
  download(`${LIVE.name} ${name}`, await answer.blob());
  line.textContent = `${decodeURIComponent(answer.headers.get("Rdd-Outcome") ?? "")} Look for “${LIVE.name} ${name}” among your downloads.`.trim();
}

// A small file of the user's, to go inside a request.
async function attached(file) {
  if (!file?.name) return null;
  const address = await new Promise((resolve, reject) => {
    Object.assign(new FileReader(), { onload: ({ target }) => resolve(target.result), onerror: () => reject(new Error(`${file.name} cannot be read: choose it again.`)) }).readAsDataURL(file);
  });
  return { name: file.name, content: address.split(",")[1] ?? "" };
}

function setUpAmongSurveys(button, selector, type, toOrder) {
  const form = find(`${selector} form`);
  find(button).onclick = async () => {
    await attempt(form, async () => offerSurveys(form, (await ask("/api/surveys")).filter(({ name, facts }) => facts && name !== LIVE.name), type));
    find(selector).showModal();
  };
  onSubmit(form, () => {
    const paths = new FormData(form).getAll("survey");
    if (!paths.length) throw new Error("Choose a survey first.");
    return startJob({ name: LIVE.name, ...toOrder(paths) });
  });
}

if (find("#merge")) {
  setUpAmongSurveys("#merge", "#merging", "checkbox", (sources) => ({ sources }));
  setUpAmongSurveys("#compare", "#comparing", "radio", ([since]) => ({ since }));
}

find("#crew").onclick = () => find("#listing").showModal();
onSubmit(find("#listing form"), async () => {
  const { order, format, top, budget, rates } = Object.fromEntries(new FormData(find("#listing form")));
  const wanted = { order, top: top || null, budget: budget.trim() || null, rates: await attached(rates) };
  await fetchFile(`crew list.${format}`, `api/worklist.${format}`, wanted, find("#listing form"));
});

find("#export").onclick = () => find("#exporting").showModal();
for (const [name, [title, hint]] of Object.entries(EXPORTS).filter(([, [, , exists = true]]) => exists)) {
  find("#exporting ul").append(element("li", {}, element("button", { value: name }, element("strong", {}, title), small(hint))));
}
onSubmit(find("#exporting form"), ({ value }) => fetchFile(value, `api/exports/${value}`, undefined, find("#exporting form")));

tell(readStored("sessionStorage", "rdd-told") ?? "");
store("sessionStorage", "rdd-told", null);
