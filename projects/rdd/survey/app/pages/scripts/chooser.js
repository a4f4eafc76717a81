// Choosing files and folders of this computer, as the server lists them.

const CHOICES = {
  footage: { title: "Choose footage", files: ["video or photo", "videos or photos"], takesFolder: () => true, isMany: true },
  track: { title: "Choose a GPS track", files: ["track", "tracks"], takesFolder: () => false, isMany: true },
  roads: { title: "Choose roads", files: ["file of roads", "files of roads"], takesFolder: ({ path }) => /\.gdb$/i.test(path) },
  survey: { title: "Choose a survey's folder", takesFolder: ({ isSurvey }) => isSurvey },
};
const formatBytes = (bytes) => (bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} kB` : bytes < 1e9 ? `${Math.round(bytes / 1e6)} MB` : `${(bytes / 1e9).toFixed(1)} GB`);
const lastPart = (path) => path.split(/[\\/]/).filter(Boolean).at(-1) ?? path;

// Gives the paths, or none if the user cancels.
function choosePaths(kind) {
  const [dialog, entries, use, choice] = [find("#chooser"), find("#entries"), find("#use-chosen"), CHOICES[kind]];
  let [listing, chosen] = [null, []];
  const ticked = () => [...entries.querySelectorAll(":checked")].map((box) => box.value);
  const offered = () => (ticked().length ? ticked() : listing && choice.takesFolder(listing) ? [listing.path] : []);

  function showOffer() {
    const count = ticked().length;
    use.textContent = count > 1 ? `Use these ${count} files` : count || !(offered().length || kind === "survey") ? "Use this file" : "Use this folder";
    allow(use, offered().length > 0);
  }

  function show() {
    const goTo = ({ name, path }, className) => element("button", { className, onclick: () => open(path, true) }, name);
    const file = ({ name, path, bytes }) => {
      const box = element("input", { type: choice.isMany ? "checkbox" : "radio", name: "file", value: path, checked: path === listing.file, onchange: showOffer });
      return element("label", {}, box, element("span", {}, name), small(formatBytes(bytes)));
    };
    const rows = [...listing.folders.map((folder) => goTo(folder, "folder")), ...listing.files.map(file)];
    entries.replaceChildren(...rows.map((row) => element("li", {}, row)));
    entries.scrollTop = 0;
    find("#places").replaceChildren(...listing.places.map((place) => goTo(place, "chip")));
    find("#folder-path").value = listing.path;
    allow(find("#folder-up"), Boolean(listing.parent));
    const more = listing.fileCount > listing.files.length ? `; the first ${listing.files.length} are listed` : "";
    find("#entries-note").textContent = choice.files ? `${counted(listing.fileCount, ...choice.files)} here${more}` : listing.isSurvey ? "This is a survey" : "This is not a survey";
    showOffer();
    roving.enter();
  }

  const open = (path, takesFocus) => attempt(dialog, async () => {
    listing = await ask(`/api/files?${new URLSearchParams({ kind, path })}`);
    store("sessionStorage", "rdd-folder", listing.path);
    show();
    if (takesFocus) (find("button, input", entries) ?? use).focus();
  });

  const roving = (choosePaths.roving ??= new RovingFocus(entries, "li"));
  find("#chooser-heading").textContent = choice.title;
  find("#folder-up").onclick = () => listing?.parent && open(listing.parent);
  find("form", dialog).onsubmit = (event) => {
    event.preventDefault();
    open(find("#folder-path").value.trim().replace(/^"(.*)"$/, "$1")); // Windows copies a path with quotes
  };
  use.onclick = () => (chosen = offered()).length && dialog.close();
  entries.replaceChildren();
  showOffer();
  // The card that was there last time may have been taken out.
  open(readStored("sessionStorage", "rdd-folder") ?? "").then(() => listing || open("")).then(() => dialog.showModal());
  return new Promise((resolve) => (dialog.onclose = () => resolve(chosen)));
}

// Fills a form's list with the surveys at hand, and lets the user add one from another folder.
function offerSurveys(form, surveys, type) {
  const row = ({ name, path, facts }, checked) => {
    const box = element("input", { type, name: "survey", value: path, checked, required: type === "radio" });
    return element("label", {}, box, element("span", {}, name), small(formatDays(facts?.days ?? [])));
  };
  find(".choices div", form).replaceChildren(...surveys.map((survey) => row(survey, false)));
  find(".elsewhere", form).onclick = async () => {
    for (const path of await choosePaths("survey")) find(".choices div", form).append(row({ name: lastPart(path), path }, true));
  };
}
