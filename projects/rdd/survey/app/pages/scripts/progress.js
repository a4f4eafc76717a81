// A job's progress, and what the user can do about it.

const { name, classes } = JSON.parse(find("#data").textContent);
const [address, panel, wayMap, counts] = [`/api/jobs/${pathOf(name)}`, find("section"), new WayMap(), new Map()];
const STATES = {
  waiting: ["Waiting to start", "Surveys are searched one at a time."],
  running: ["Working", "You can close this tab. The work continues as long as the app runs."],
  stopped: ["Stopped", "The work so far is kept, and will not be repeated."],
  asking: ["One question", "Your answer corrects the defects' positions. Nothing is searched twice."],
  failed: ["This did not finish", ""],
  done: ["Done", ""],
};
let [job, foundSoFar] = [null, 0];

function formatLeft(seconds) {
  if (seconds < 50) return `about ${10 * Math.ceil(seconds / 10)} s left`;
  const minutes = Math.round(seconds / 60);
  return `about ${minutes < 90 ? `${minutes} min` : `${(minutes / 60).toFixed(1)} h`} left`;
}

function showFound() {
  foundSoFar += job.found.length;
  for (const [className, position] of job.found) {
    counts.set(className, (counts.get(className) ?? 0) + 1);
    if (position && !find("#way").hidden) wayMap.mark(position, classes.find((kind) => kind.name === className)?.colour ?? "white");
  }
  const present = classes.filter((kind) => counts.has(kind.name));
  const figures = present.map((kind) => figure(formatCount(counts.get(kind.name)), dot(kind.colour), kind.description));
  find("#tally").replaceChildren(...(figures.length ? [element("li", { className: "muted" }, "Seen so far, some of them twice:"), ...figures] : []));
}

const restart = async (changes) => {
  await ask("/api/jobs", { ...job.order, ...changes });
  location.reload();
};

async function showJob() {
  job = await ask(`${address}?found=${foundSoFar}`);
  const { state, share, footage, messages } = job;
  if (state === "done" && !messages.length) return location.replace(find("#open").href);
  const isActive = state === "waiting" || state === "running";
  const step = state === "running" && footage ? (share < 0.995 ? "Searching the pictures" : "Working out the results") : null;
  const heading = job.isStopping ? "Stopping" : (step ?? STATES[state][0]);
  if (find("#state").textContent !== heading) find("#state").textContent = heading;
  find("#advice").textContent = STATES[state][1];
  find("#figures").textContent = isActive || state === "stopped" ? joined(share && `${Math.floor(100 * share)}%`, job.secondsLeft && formatLeft(job.secondsLeft)) : "";
  find("progress").hidden = !isActive && !(state === "stopped" && share);
  if (share) find("progress").value = share;
  find("#messages").hidden = !messages.length;
  find("#messages").replaceChildren(...messages.map((message) => element("li", {}, message)));
  const offered = { open: job.canOpen && !isActive, "go-on": state === "stopped" || state === "failed", stop: isActive };
  Object.assign(offered, { change: !isActive && state !== "done" && !job.order.since, dismiss: !isActive && state !== "done" });
  for (const [id, isOffered] of Object.entries(offered)) find(`#${id}`).hidden = !isOffered;
  find("#open").classList.toggle("primary", state === "done");
  find("#go-on").textContent = state === "failed" ? "Try again" : "Go on";
  askClock(job.question, (offset) => restart({ offset, start: null }));
  if (footage) {
    showRecordings(footage);
    wayMap.show(footage.way);
    wayMap.fill(share);
  }
  showFound();
}

find("#stop").onclick = () => attempt(panel, () => ask(`${address}/stop`, {}));
find("#go-on").onclick = () => attempt(panel, restart);
find("#dismiss").onclick = () => attempt(panel, async () => {
  await ask(`${address}/dismiss`, {});
  location.assign("/");
});
repeat(async () => {
  if (job && !["waiting", "running"].includes(job.state)) return;
  await showJob().catch(({ message }) => (find(".mistake", panel).textContent = message));
}, 700);
