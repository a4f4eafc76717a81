// Reviewing: the buttons and keys, undo, and the files that carry the work elsewhere.

const STATUS_KEYS = { c: "confirmed", r: "rejected", f: "repaired" };

function toggleStatus(defect, status) {
  survey.corrections.correct(defect.id, "status", defect.status === status ? "open" : status);
  showCorrected();
}

function setClass(defect, name) {
  survey.corrections.correct(defect.id, "class", name);
  showCorrected();
}

function undo() {
  const ids = survey.corrections.undo();
  if (!ids.length) return;
  const defect = survey.defectById.get(ids[0]);
  showCorrected(ids.length > 1 || !view.listed.includes(defect));
  if (detail.dialog.open) detail.open(defect);
  else if (find("#cards").contains(document.activeElement) || document.activeElement === document.body) list.focus(defect);
}

function showUnsaved() {
  const { corrections } = survey;
  const count = corrections.idsOf("unsaved").length;
  const kept = corrections.isStored ? "only in this browser" : "lost when this page closes, since the browser does not store them";
  find("#unsaved").textContent = count
    ? `${counted(count, "unsaved correction")}, ${kept}. Save to pass the work on.`
    : "No unsaved corrections. “rdd review” applies a saved file to the survey's folder.";
  find("#review-bar").classList.toggle("unsaved", count > 0);
  find("#save-corrections").classList.toggle("primary", count > 0);
  document.title = document.title.replace(/^(• )?/, count ? "• " : "");
  for (const button of ["#undo", "#detail-undo"]) allow(find(button), corrections.history.length > 0);
}

function download(name, text) {
  const link = element("a", { download: name, href: URL.createObjectURL(new Blob([text])) });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
}

// The byte-order mark makes Excel read UTF-8.
function downloadCsv(name, rows) {
  download(name, `\ufeff${Papa.unparse(rows, { escapeFormulae: new RegExp(`^(?:${survey.csv.formula})`) })}\r\n`);
}

async function loadCorrections(file) {
  let result;
  try {
    const events = parseCorrections(await file.text(), survey);
    const kept = survey.corrections.load(events);
    result = `Loaded ${counted(new Set(events.map(({ id }) => id)).size - kept.length, "correction")} from ${file.name}.`;
    if (kept.length) result += ` It differs on ${counted(kept.length, "defect")}, such as #${kept[0]}, where later work was kept.`;
  } catch (error) {
    result = `Nothing was loaded from ${file.name}: ${error.message}`;
  }
  showCorrected(true);
  find("#load-result").textContent = result;
}

function onReviewKey(event) {
  if (event.altKey || event.target.closest("#search, #tiles")) return;
  const key = event.key.toLowerCase();
  const isCommand = event.ctrlKey || event.metaKey;
  const defect = detail.dialog.open ? detail.defect : list.defectOf.get(event.target.closest(".card"));
  const step = detail.dialog.open && !isCommand && !event.target.matches("select") && { arrowleft: -1, arrowright: 1 }[key];
  const kind = /^[1-9]$/.test(key) && survey.classes[key - 1];
  const canJudge = defect && isCurrent(defect) && !isCommand;
  // A held Enter would press a button on and on.
  if (event.repeat && key === "enter") event.preventDefault();
  let action;
  if (step) action = () => detail.step(step);
  else if (key === (isCommand ? "z" : "u") && !(isCommand && event.shiftKey)) action = undo;
  else if (canJudge && STATUS_KEYS[key]) action = () => toggleStatus(defect, STATUS_KEYS[key]);
  else if (canJudge && kind) action = () => setClass(defect, kind.name);
  if (!action) return;
  event.preventDefault();
  if (step || !event.repeat) action();
}

function setUpReview() {
  const { corrections, csv } = survey;
  find("#undo").onclick = find("#detail-undo").onclick = undo;
  find("#save-corrections").onclick = () => {
    downloadCsv("corrections.csv", corrections.save());
    showCorrected();
  };
  find("#load-corrections").onclick = () => find("#corrections-file").click();
  find("#corrections-file").onchange = async ({ target }) => {
    if (target.files.length) await loadCorrections(target.files[0]);
    target.value = "";
  };
  const csvRow = (defect) => {
    const more = { latitude: defect.position?.[1], longitude: defect.position?.[0], survey: survey.id };
    return csv.columns.map((name) => more[name] ?? defect[name]);
  };
  find("#save-csv").onclick = () => downloadCsv("defects-corrected.csv", [csv.columns, ...survey.open.map(csvRow)]);
  find("#save-stretches").hidden = !survey.stretches.length;
  find("#save-defects").onclick = () => download("defects-corrected.geojson", survey.geojson("defects", survey.open));
  find("#save-stretches").onclick = () => download("stretches-corrected.geojson", survey.geojson("stretches", survey.stretches));
  addEventListener("keydown", onReviewKey);
  const catchUp = () => {
    corrections.read();
    showCorrected();
  };
  addEventListener("storage", ({ key }) => (key === null || key.startsWith("rdd-events-")) && catchUp());
  // A page that was left and comes back has missed those events.
  addEventListener("pageshow", ({ persisted }) => persisted && catchUp());
  addEventListener("beforeunload", (event) => !corrections.isStored && corrections.idsOf("unsaved").length && event.preventDefault());
}
