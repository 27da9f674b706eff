// Building elements. Text only ever enters the page as text nodes, never as markup.

const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else element.setAttribute(name, value);
  }
  element.append(...children.flat(Infinity).filter((child) => child !== null));
  return element;
}

const html = (tag, attributes, ...children) =>
  filled(document.createElement(tag), attributes, children);

const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const range = (count) => Array.from({ length: count }, (_, index) => index);
const sum = (values) => values.reduce((total, value) => total + value, 0);
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const percent = (share) => `${(100 * share).toFixed(1)}%`;
const spaced = (name) => name.replaceAll("__", ", ").replaceAll("_", " ");
const shortened = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

function short(value) {
  if (value === null || value === undefined) return "–";
  const size = Math.abs(value);
  if (size !== 0 && (size < 1e-3 || size >= 1e6)) return value.toExponential(1);
  return Number(value.toPrecision(3)).toLocaleString("en", { maximumFractionDigits: 5 });
}

function bytesOf(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; ++at) bytes[at] = text.charCodeAt(at);
  return bytes;
}

const habitatName = (habitat) => [
  html("span", { class: "swatch", style: `background:${data.palette[habitat]}` }),
  { 254: "No features", 255: "Small pieces" }[habitat] ?? `Habitat ${habitat}${data.config.clustering.names ? ` (${data.config.clustering.names[habitat - 1]})` : ""}`,
];

const tableRows = (header, rows) => [
  html("tr", {}, header.map((cell) => html("th", {}, cell))),
  ...rows.map((row) => html("tr", {}, row.map((cell) => html("td", {}, cell)))),
];

