// Reviewing: the buttons, the keys and undo. The `ledger` keeps the corrections: in the browser, or in the app's store.

const STATUS_KEYS = { c: "confirmed", r: "rejected", f: "repaired" };
const ZOOM_KEYS = { "+": 1, "=": 1, "-": -1 };
const MAX_UNDO = 500;
// Each tab undoes its own steps, also after a reload. A step has the `id` of its defect, and what its ledger needs.
const steps = readStored("sessionStorage", `rdd-steps-${location.pathname}`)?.filter((step) => DATA.editions.includes(step.edition)) ?? [];
const storeSteps = () => store("sessionStorage", `rdd-steps-${location.pathname}`, steps.slice(-MAX_UNDO));
let queue = Promise.resolve();

function tell(text) {
  for (const line of document.querySelectorAll(".told")) line.textContent = text;
}

// Queues `work`, so that each key acts on the result of the one before. `work` may return a step to undo.
function review(work) {
  const run = async () => {
    tell("");
    const step = await work();
    if (step) steps.push({ ...step, edition: survey.id });
    storeSteps();
    showCorrected();
  };
  return (queue = queue.then(run).catch(({ message }) => {
    showCorrected();
    tell(`Nothing was changed. ${message}`);
  }));
}

const toggleStatus = (defect, status) => review(() => ledger.correct(defect, "status", defect.status === status ? "open" : status));
const setClass = (defect, name) => review(() => ledger.correct(defect, "class", name));

const undo = () => review(async () => {
  if (!steps.length) return;
  const isUndone = await ledger.undo(steps.at(-1));
  const { id, isMany } = steps.pop();
  const defect = survey.defectById.get(id);
  if (!isUndone) tell("That step was not undone, because someone has changed the same thing since.");
  if (isMany || (defect && !view.listed.includes(defect))) showCorrected(true);
  if (!defect || walk.dialog.open) return;
  if (detail.dialog.open) detail.open(defect);
  else if (find("#cards").contains(document.activeElement) || document.activeElement === document.body) list.focus(defect);
});

function onReviewKey(event) {
  if (event.altKey || event.target.closest("#search, dialog:not(.full)")) return;
  const key = event.key.toLowerCase();
  const isCommand = event.ctrlKey || event.metaKey;
  const enlarged = !isCommand && [detail, walk].find(({ dialog }) => dialog.open);
  const defect = detail.dialog.open ? detail.defect : list.defectOf.get(event.target.closest(".card"));
  const step = enlarged && !event.target.matches("select, [type=range]") && { arrowleft: -1, arrowright: 1 }[key];
  const kind = /^[1-9]$/.test(key) && survey.classes[key - 1];
  const canJudge = defect && isCurrent(defect) && !isCommand;
  // A held Enter would press a button on and on.
  if (event.repeat && key === "enter") event.preventDefault();
  let action;
  if (step) action = () => enlarged.step(step);
  else if (enlarged && ZOOM_KEYS[key]) action = () => enlarged.viewer.zoom(ZOOM_KEYS[key]);
  else if (key === (isCommand ? "z" : "u") && !(isCommand && event.shiftKey)) action = undo;
  else if (canJudge && STATUS_KEYS[key]) action = () => toggleStatus(defect, STATUS_KEYS[key]);
  else if (canJudge && kind) action = () => setClass(defect, kind.name);
  if (!action) return;
  event.preventDefault();
  if (step || !event.repeat) action();
}

function setUpReview() {
  for (const button of document.querySelectorAll(".undo")) button.onclick = undo;
  find("#load-corrections").onclick = () => find("#corrections-file").click();
  find("#corrections-file").onchange = async ({ target }) => {
    const [file] = target.files;
    if (!file) return;
    await review(() => ledger.load(file));
    showCorrected(true);
    target.value = "";
  };
  addEventListener("keydown", onReviewKey);
}

function tellLoaded(file, count, kept) {
  const later = kept.length ? ` It differs on ${counted(kept.length, "defect")}, such as #${kept[0]}, where later work was kept.` : "";
  tell(`Loaded ${counted(count, "correction")} from ${file.name}.${later}`);
}

// What the page's data says of a field, and when that was decided.
function writtenCorrections() {
  const { defects, correctedAt, editions, changedIn } = DATA;
  let indices;
  const written = (id, field) => {
    const index = (indices ??= new Map(defects.id?.map((each, at) => [each, at]))).get(id);
    if (index === undefined) return undefined;
    return { value: defects[field][index] ?? "open", time: Math.round(1000 * (correctedAt[id]?.[field] ?? 0)), detected: defects.detected_class[index] };
  };
  return new Corrections(editions, changedIn, written);
}
