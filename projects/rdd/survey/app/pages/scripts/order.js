// The form for a new survey, or another day of one.

const data = JSON.parse(find("#data").textContent);
const [form, found, wayMap] = [find("#order"), find("#begin").closest("section"), new WayMap()];
const KINDS = { sources: "footage", tracks: "track", roads: "roads" };
const paths = Object.fromEntries(Object.keys(KINDS).map((field) => [field, [data.order?.[field] ?? []].flat()]));
let latestLook = 0;

function readOrder() {
  const typed = Object.fromEntries([...new FormData(form)].map(([name, value]) => [name, value.trim() || null]));
  const start = typed.start && new Date(typed.start).toISOString();
  return { ...typed, name: typed.name ?? "", start, ...paths, roads: paths.roads[0] ?? null };
}

async function look() {
  const [ticket, line] = [++latestLook, find(".mistake", found)];
  const tell = (text) => (find("#looking").textContent = text);
  line.textContent = "";
  tell(paths.sources.length ? "Reading…" : "Choose footage to see its times and its way here, before anything starts.");
  const nothing = { recordings: [], unreadable: [], way: [] };
  const answer = { ...nothing, ...(paths.sources.length ? await ask("/api/preview", readOrder()).catch(({ message }) => ({ message })) : {}) };
  if (ticket !== latestLook) return;
  if (paths.sources.length) tell("");
  line.textContent = answer.message ?? "";
  showRecordings(answer);
  wayMap.show(answer.way);
  wayMap.fill(1);
  askClock(answer.question, (seconds) => {
    [form.elements.offset.value, form.elements.start.value, find("details").open] = [seconds, "", true];
    find("#begin").focus();
    return look();
  });
}

function showPaths(field) {
  const row = (path) => {
    const onclick = () => {
      paths[field] = paths[field].filter((each) => each !== path);
      showPaths(field);
      find(`#${field} > button`).focus();
      look();
    };
    return element("li", { title: path }, element("span", {}, lastPart(path)), element("button", { type: "button", ariaLabel: `Remove ${lastPart(path)}`, onclick }, "×"));
  };
  find(`#${field} ul`).replaceChildren(...paths[field].map(row));
}

for (const [field, kind] of Object.entries(KINDS)) {
  showPaths(field);
  find(`#${field} > button`).onclick = async () => {
    const chosen = await choosePaths(kind);
    if (!chosen.length) return;
    paths[field] = kind === "roads" ? chosen : [...new Set([...paths[field], ...chosen])];
    showPaths(field);
    look();
  };
}
for (const [name, value] of Object.entries({ ...data.order, name: data.name })) {
  const localTime = (time) => new Date(time - 60000 * time.getTimezoneOffset()).toISOString().slice(0, 19);
  if (form.elements[name] && value !== null) form.elements[name].value = name === "start" ? localTime(new Date(value)) : value;
}
find("details").open = [...find("details").querySelectorAll("input")].some(({ value }) => value);
find("details").onchange = look;
onSubmit(form, () => {
  const order = readOrder();
  if (order.name !== data.name && data.taken.some((name) => folded(name) === folded(order.name))) {
    throw new Error(`There is a survey called ${order.name}. Choose another name, or open it and press “Add a day”.`);
  }
  if (!order.sources.length && !data.taken.includes(order.name)) throw new Error("Choose footage first.");
  return startJob(order);
}, found);
look();
