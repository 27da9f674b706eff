// Building elements and words. Text only ever enters the page as text nodes, never as markup.
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const channelNames = data.config.channel_order ?? ["image"];
const clusteringMethod = data.config.clustering.method ?? "som_ward";
const channelKeys = data.config.channel_order?.map((name) => data.config.channels[name]) ?? [data.config];
const isRelative = !data.described && (data.config.scaling?.per_case || channelKeys.some((keys) => keys.scaling?.center_cases));
// Whether a habitat's number means the same in all cases.
const comparable = Boolean(data.model || data.described) || data.labelled === 1;

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else element.setAttribute(name, value);
  }
  element.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

const html = (tag, attributes, ...children) =>
  filled(document.createElement(tag), attributes, children);

const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function show(id, ...children) {
  byId(id).replaceChildren();
  filled(byId(id), {}, children);
}

const isKnown = (value) => value !== null && value !== undefined && !Number.isNaN(value);
const range = (count) => Array.from({ length: count }, (_, index) => index);
const sum = (values) => values.reduce((total, value) => total + value, 0);
const least = (items, measure) => items.reduce((best, item) => (measure(item) < measure(best) ? item : best));
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const listed = (items) => (items.length < 2 ? `${items}` : `${items.slice(0, -1).join(", ")} and ${items.at(-1)}`);
const percent = (share, digits = 1) => `${(100 * share).toFixed(digits)}%`;
const fixed = (value) => (isKnown(value) ? value.toFixed(2) : "–");
const spaced = (name) => name.replaceAll("__", ", ").replaceAll("_", " ");
const inUnit = (text, unit) => (unit ? `${text} ${unit}` : `${text}`);
const channelTitle = (channel) => channelNames[channel] + (data.units[channel] ? ` (${data.units[channel]})` : "");
const shareOf = (entry, index) => (entry.habitats[index]?.voxels ?? 0) / Math.max(entry.voxels, 1);
const voxelMl = (entry) => entry.unscaled ? NaN : entry.spacing.reduce((a, b) => a * b) / 1000;

function shortened(text, most) {
  const letters = [...text];
  return letters.length > most ? [...letters.slice(0, (most - 1) >> 1), "…", ...letters.slice(-(most >> 1))].join("") : text;
}

function median(values) {
  const sorted = values.filter(isKnown).sort((a, b) => a - b);
  return sorted.length === 0 ? null : (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

function short(value) {
  if (!isKnown(value)) return "–";
  const size = Math.abs(value);
  if (size !== 0 && (size < 1e-3 || size >= 1e6)) return value.toExponential(1);
  const rounded = size < 100 ? Number(value.toPrecision(3)) : Math.round(value);
  return (rounded + 0).toLocaleString("en", { maximumFractionDigits: 5 }).replace("-", "−");
}

// A long id loses what all ids start with, and then its middle. Those that look alike get their number.
function giveShortIds(cases) {
  const ids = cases.map((entry) => entry.id);
  let common = 0;
  while (ids.length > 1 && ids.every((id) => common + 1 < id.length && id[common] === ids[0][common])) ++common;
  const cut = ids.map((id) => shortened(id.length > 20 && common > 8 ? `…${id.slice(common - 4)}` : id, 20));
  const doubled = new Set(cut).size < cut.length;
  cases.forEach((entry, index) => {
    entry.index = index;
    entry.shortId = doubled ? `${index + 1}: ${shortened(cut[index], 16)}` : cut[index];
  });
}
giveShortIds(data.cases);

function habitatTitle(habitat) {
  const name = data.config.clustering.names?.[habitat - 1];
  return { 254: "No features", 255: "Small pieces" }[habitat] ?? `Habitat ${habitat}${name ? ` (${name})` : ""}`;
}

const habitatName = (habitat) => [html("span", { class: "swatch", style: `background:${data.palette[habitat]}` }), habitatTitle(habitat)];

const caseLink = (entry, title = entry.id) =>
  html("a", { href: "#cases", title, onclick: () => void showCase(entry) }, entry.shortId);

const table = (header, rows) => html("table", {},
  html("tr", {}, header.map((cell) => html("th", { scope: "col" }, cell))),
  rows.map((row) => html("tr", {}, row.map((cell) => html("td", {}, cell)))));

const note = (...text) => html("p", { class: "note" }, text);

