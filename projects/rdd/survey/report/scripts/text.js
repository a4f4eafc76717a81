// Building the page's parts. Names reach it as text nodes only, never as markup.

const find = (selector, within = document) => within.querySelector(selector);

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

const dot = (colour) => element("span", { className: "dot", style: `background: ${colour}` });
const small = (text) => element("small", {}, text);
const figure = (value, ...words) => element("li", {}, ...words, " ", element("strong", {}, value));

// Clean is blue, not green, for those who cannot tell green from red.
const CONDITION_COLOURS = { clean: "#3b8fc2", light: "#f2c744", moderate: "#ee7d23", heavy: "#b0202a" };

// A bar of coloured parts, from pairs of a condition and its metres.
function conditionBar(lengths) {
  const parts = Object.keys(CONDITION_COLOURS).flatMap((name) => lengths.filter(([each, metres]) => each === name && metres));
  const part = ([name, metres]) => element("span", { title: `${name}: ${formatLength(metres)}`, style: `flex: ${metres}; background: ${CONDITION_COLOURS[name]}` });
  return element("div", { className: "condition-bar" }, ...parts.map(part));
}

// Pairs without a value are left out.
function terms(pairs) {
  return pairs.filter(([, value]) => value).map(([term, value]) => element("div", {}, element("dt", {}, term), element("dd", {}, value)));
}

// A column has a `heading`, and makes a `cell` of a row.
function tableParts(columns, rows) {
  const line = (tag, content) => element("tr", {}, ...columns.map((column) => element(tag, column.properties, ...[content(column)].flat())));
  const body = element("tbody", {});
  for (const row of rows) body.append(line("td", (column) => column.cell(row)));
  return [element("thead", {}, line("th", (column) => column.heading)), body];
}

const COUNTS = new Intl.NumberFormat("en");
const formatCount = (count) => COUNTS.format(count);
const counted = (count, one, many = `${one}s`) => `${formatCount(count)} ${count === 1 ? one : many}`;
const formatLength = (metres) => (metres < 1000 ? `${Math.round(metres)} m` : `${(metres / 1000).toFixed(1)} km`);
const formatTime = (time) => time?.slice(0, 19).replace("T", " ") ?? "unknown";
const DAYS = new Intl.DateTimeFormat("en-GB", { dateStyle: "long", timeZone: "UTC" });
const formatDay = (time) => (time ? DAYS.format(new Date(time)) : "an unknown day");
const formatDays = (days) => (days.length ? DAYS.formatRange(new Date(days[0]), new Date(days.at(-1))) : "");
const formatPosition = ([longitude, latitude]) => `${latitude.toFixed(5)}, ${longitude.toFixed(5)}`;
const joined = (...parts) => parts.filter(Boolean).join(" · ");
const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);
// So that a name is found without its accents and capitals.
const folded = (text) => text.normalize("NFKD").replace(/\p{Diacritic}/gu, "").toLowerCase().trim();

function formatSource({ source, video_time: seconds }) {
  if (seconds === null) return source;
  const tenths = Math.round(10 * seconds);
  return `${Math.floor(tenths / 600)}:${((tenths % 600) / 10).toFixed(1).padStart(4, "0")} in ${source}`;
}

// `area` is "localStorage" or "sessionStorage". Even naming one throws where the browser has them switched off.
function readStored(area, key) {
  try {
    return JSON.parse(window[area].getItem(key));
  } catch {
    return null;
  }
}

function store(area, key, value) {
  try {
    window[area].setItem(key, JSON.stringify(value));
    return true;
  } catch {
    return false;
  }
}

function download(name, content) {
  const link = element("a", { download: name, href: URL.createObjectURL(new Blob([content])) });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
}

// Enables or disables a button with ARIA, because a really disabled button would lose the focus.
function allow(button, allowed) {
  button.ariaDisabled = !allowed;
}

// Makes a long list one stop for Tab. Only the current item's controls can be reached, and the arrows change items.
class RovingFocus {
  constructor(container, itemSelector) {
    Object.assign(this, { container, itemSelector });
    container.addEventListener("focusin", ({ target }) => {
      const item = target.closest(itemSelector);
      if (item) this.enter(item);
    });
    container.addEventListener("keydown", (event) => this.move(event));
  }

  get items() {
    return [...this.container.querySelectorAll(this.itemSelector)];
  }

  enter(current = this.items[0]) {
    for (const item of this.items) {
      for (const control of item.querySelectorAll("a, button, input, select")) control.tabIndex = item === current ? 0 : -1;
    }
  }

  focus(item, options) {
    if (item) find("button, input", item).focus(options);
  }

  move(event) {
    const items = this.items;
    const index = items.indexOf(event.target.closest(this.itemSelector));
    if (index < 0 || event.target.matches("select") || event.altKey || event.metaKey || !/^(Arrow|Home|End)/.test(event.key)) return;
    const across = items.filter((item) => item.offsetTop === items[0].offsetTop).length;
    const steps = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -across, ArrowDown: across, Home: -index, End: items.length - 1 - index };
    event.preventDefault();
    if (items[index + steps[event.key]]) this.focus(items[index + steps[event.key]]);
    else this.onLeave?.(Math.sign(steps[event.key]));
  }
}
