// The base map: the only thing that the page fetches from elsewhere, and only when asked.

const OSM_CREDIT = '© <a href="https://www.openstreetmap.org/copyright" target="_blank" rel="noreferrer">OpenStreetMap</a> contributors';
const ROADS_CREDIT = `Roads: their owner, or ${OSM_CREDIT}`;
const isOpenStreetMap = (address) => /^https?:\/\/([^/]*\.)?openstreetmap\.org\//i.test(address);

function faultOfTileAddress(address) {
  const blanks = address.match(/\{.*?\}/g) ?? [];
  const isWhole = ["{z}", "{x}"].every((blank) => blanks.includes(blank)) && /\{-?y\}/.test(address);
  if (!/^https?:\/\//i.test(address) || !isWhole || blanks.some((blank) => !/^\{([zxysr]|-y)\}$/.test(blank))) {
    return "Give an address like https://example.org/{z}/{x}/{y}.png, with any key filled in.";
  }
  if (isOpenStreetMap(address) && !location.protocol.startsWith("http")) {
    return "OpenStreetMap refuses a page that is opened from disk. Open the survey in “rdd app” or with “rdd report FOLDER --serve”, or name another server.";
  }
  return "";
}

function setUpTiles(leaflet) {
  const [dialog, problem] = [find("#tiles"), find("#tile-problem")];
  let layer = null;
  const tell = (text) => {
    Object.assign(problem, { textContent: text, hidden: !text });
    leaflet.invalidateSize({ pan: false });
  };
  const hide = () => {
    layer?.off("tileerror tileload").remove();
    tell("");
  };
  find("#base-map").onclick = () => dialog.showModal();
  find("#hide-tiles").onclick = hide;
  find("#show-tiles").onclick = (event) => {
    const address = find("input", dialog).value.trim();
    const fault = faultOfTileAddress(address);
    Object.assign(find(".warning", dialog), { textContent: fault, hidden: !fault });
    if (fault) return event.preventDefault();
    hide();
    const refused = () => tell(`${address.split("/")[2]} refused some tiles or cannot be reached. Choose another server under Base map.`);
    layer = L.tileLayer(address, { maxZoom: MAX_ZOOM, maxNativeZoom: 19, opacity: 0.75, attribution: isOpenStreetMap(address) ? OSM_CREDIT : "" });
    layer.on("tileerror", refused);
    // A refusal may come as a picture, so fetch one tile to see its status. If that fetch is blocked, assume success.
    layer.once("tileload", ({ tile }) => fetch(tile.src).then((answer) => answer.ok || refused(), () => {}));
    layer.addTo(leaflet);
  };
}
