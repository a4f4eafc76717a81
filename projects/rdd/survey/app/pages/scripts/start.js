// The start screen.

const JOB_WORDS = { waiting: "Waiting", running: "Working", stopped: "Stopped: go on", asking: "Has a question", failed: "Did not finish" };
let [surveys, shown] = [[], ""];

function surveyRow({ name, facts, job }) {
  const words = job && JOB_WORDS[job.state];
  const progress = `/progress/${pathOf(name)}`;
  const seen = Object.entries(facts?.metres ?? {}).filter(([condition]) => condition !== "not seen");
  const metres = sum(seen, ([, length]) => length);
  const figures = joined(formatDays(facts?.days ?? []), metres && formatLength(metres), facts?.defects !== undefined && counted(facts.defects, "open defect"));
  const title = element("a", { href: facts ? `/surveys/${pathOf(name)}/` : progress }, element("strong", {}, name), small(figures));
  const share = job?.state === "running" && job.share ? `: ${Math.floor(100 * job.share)}%` : "";
  return element("li", {}, title, words ? element("a", { className: "badge", href: progress }, words + share) : "", conditionBar(seen));
}

async function showSurveys() {
  surveys = await ask("/api/surveys");
  if (shown === (shown = JSON.stringify(surveys))) return;
  const focused = [...find("#surveys").querySelectorAll("a")].indexOf(document.activeElement);
  find("#surveys").replaceChildren(...surveys.map(surveyRow));
  find("#surveys").querySelectorAll("a")[focused]?.focus();
  [find("#surveys").hidden, find("#none").hidden] = [!surveys.length, surveys.length > 0];
  find("#merge").hidden = !surveys.some(({ facts }) => facts);
}

find("#example").onclick = () => attempt(find("main"), async () => {
  find("#example span").textContent = "Generating its streets and pictures…";
  location.assign(`/surveys/${pathOf(await ask("/api/example", {}))}/`);
});
find("#quit").onclick = () => attempt(find("main"), async () => {
  await ask("/api/quit", {});
  surveys = [];
  find("#quit").remove();
  find("main").replaceChildren(element("p", { className: "empty", role: "status" }, "The app has stopped, and your work is saved. You can close this tab."));
});
find("#merge").onclick = () => {
  offerSurveys(find("#merging form"), surveys.filter(({ facts }) => facts), "checkbox");
  find("#merging").showModal();
};
onSubmit(find("#merging form"), () => {
  const answers = new FormData(find("#merging form"));
  const [name, sources] = [answers.get("name").trim(), answers.getAll("survey")];
  if (!sources.length) throw new Error("Tick the surveys to merge.");
  if (surveys.some((each) => folded(each.name) === folded(name) && !sources.includes(each.path))) {
    throw new Error(`There is a survey called ${name}. Tick it to merge the others into it, or choose another name.`);
  }
  return startJob({ name, sources });
});
addEventListener("pageshow", () => attempt(find("main"), showSurveys));
repeat(() => surveys.some(({ job }) => ["waiting", "running"].includes(job?.state)) && showSurveys().catch(() => {}), 2000);
