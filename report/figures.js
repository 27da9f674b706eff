// Framed figures that can be saved, and the parts that charts share.

const INK = "#1c2430";
const MUTED = "#5a6676";
const LINE = "#d9dee5";

// From the page's 96 pixels an inch to 300.
const PRINT_SCALE = 300 / 96;

function bytesOf(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; ++at) bytes[at] = text.charCodeAt(at);
  return bytes;
}

const rgbOf = (hex) => [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16));

const rampOf = (stops) => range(256).map((shade) => {
  const place = (shade / 255) * (stops.length - 1.001);
  const [low, high] = stops.slice(Math.floor(place));
  return low.map((part, index) => Math.round(part + (high[index] - part) * (place % 1)));
});
const GRAY = rampOf([[0, 0, 0], [255, 255, 255]]);
const HOT = rampOf([[0, 0, 0], [150, 0, 0], [255, 90, 0], [255, 210, 60], [255, 255, 255]]);
// Dark blue to yellow with rising lightness, which reads alike with any color vision.
const RAMP = rampOf([[0, 34, 78], [62, 74, 107], [124, 123, 120], [188, 175, 111], [254, 232, 56]]);
const rampColor = (shade) => `rgb(${RAMP[shade]})`;

const drawing = (width, height, ...children) =>
  svg("svg", { width, height, viewBox: `0 0 ${width} ${height}`, "font-family": "sans-serif", "font-size": 11 },
    svg("rect", { width, height, fill: "white" }), children);

const label = (x, y, text, anchor = "start", fill = MUTED) =>
  svg("text", { x, y, fill, "text-anchor": anchor, "dominant-baseline": "central" }, text);

const line = (x1, y1, x2, y2, stroke = LINE, more = {}) =>
  svg("line", { x1, y1, x2, y2, stroke, ...more });

function download(name, address) {
  html("a", { href: address, download: name.replace(/[^\w.-]+/g, "_") }).click();
}

function svgAddress(picture) {
  const [width, height] = [picture.width / PRINT_SCALE, picture.height / PRINT_SCALE];
  const element = picture.toDataURL
    ? drawing(width, height, svg("image", { width, height, href: picture.toDataURL() }))
    : picture;
  const text = new XMLSerializer().serializeToString(element);
  return URL.createObjectURL(new Blob([text], { type: "image/svg+xml" }));
}

async function savePng(name, picture) {
  let canvas = picture;
  if (!picture.toBlob) {
    const image = new Image();
    image.src = svgAddress(picture);
    await image.decode();
    canvas = html("canvas", { width: Math.round(PRINT_SCALE * image.width), height: Math.round(PRINT_SCALE * image.height) });
    canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  }
  const png = await new Promise((resolve) => canvas.toBlob(resolve));
  // A pHYs chunk for 11,811 pixels a metre, after the header's 33 bytes.
  const density = bytesOf("AAAACXBIWXMAAC4jAAAuIwF4pT92");
  download(name, URL.createObjectURL(new Blob([png.slice(0, 33), density, png.slice(33)], { type: "image/png" })));
}

// `picture` is an SVG element or a canvas.
function figure(title, picture, caption = null, ...controls) {
  filled(picture, { role: "img", "aria-label": title }, []);
  return html("figure", {},
    html("h3", {}, html("span", {}, title),
      html("button", { title: `Save ${title} as PNG at 300 dpi`, onclick: () => savePng(`${title}.png`, picture) }, "PNG"),
      html("button", { title: `Save ${title} as SVG`, onclick: () => download(`${title}.svg`, svgAddress(picture)) }, "SVG")),
    picture, controls, caption && html("figcaption", {}, caption));
}

// Maps low..high, widened to round ticks, onto from..to.
function scaleOf(low, high, from, to, leastStep = 0) {
  const rough = (high - low || Math.abs(high) || 1) / 5;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = Math.max(power * [1, 2, 5, 10].find((factor) => factor * power >= rough), leastStep);
  const first = Math.floor(low / step);
  const steps = Math.max(Math.ceil(high / step) - first, 1);
  const place = (value) => from + ((value / step - first) / steps) * (to - from);
  place.ticks = range(steps + 1).map((index) => (first + index) * step);
  return place;
}

const axisAcross = (x, top, bottom, name, format = short) => [
  x.ticks.map((tick) => [line(x(tick), top, x(tick), bottom), label(x(tick), bottom + 11, format(tick), "middle")]),
  label((x(x.ticks[0]) + x(x.ticks.at(-1))) / 2, bottom + 28, name, "middle", INK),
];

const axisUp = (y, left, right, name) => [
  y.ticks.map((tick) => [line(left, y(tick), right, y(tick)), label(left - 6, y(tick), short(tick), "end")]),
  svg("g", { transform: `translate(8 ${(y(y.ticks[0]) + y(y.ticks.at(-1))) / 2}) rotate(-90)` }, label(0, 0, name, "middle", INK)),
];

const extentOf = (values) => [least(values, (value) => value), least(values, (value) => -value)];

// `points` are [x, y]; the one at x = `marked` is ringed.
function curve(points, xName, yName, marked = null) {
  const x = scaleOf(...extentOf(points.map(([a]) => a)), 66, 330, 1);
  const y = scaleOf(...extentOf(points.map(([, b]) => b)), 186, 10);
  const dot = ([a, b]) =>
    svg("circle", { cx: x(a), cy: y(b), r: a === marked ? 6 : 2.5, fill: a === marked ? "white" : INK, stroke: INK, "stroke-width": a === marked ? 2.5 : 0 });
  return drawing(346, 224, axisUp(y, 66, 330, yName), axisAcross(x, 10, 186, xName),
    svg("polyline", { points: points.map(([a, b]) => [x(a), y(b)]).join(" "), fill: "none", stroke: INK, "stroke-width": 1.8 }),
    points.length <= 12 ? points.map(dot) : []);
}

function legend(habitats, x, y, width) {
  const perRow = Math.max(Math.floor(width / 44), 1);
  return range(Math.min(habitats, perRow - 1)).map((index) => [
    svg("rect", { x: x + 48 + index * 36, y: y - 5, width: 10, height: 10, fill: data.palette[index + 1] }),
    label(x + 62 + index * 36, y, String(index + 1)),
  ]).concat(label(x, y, "Habitat"));
}

