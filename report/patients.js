// How patients differ, and how many habitats there are.

const mostHabitats = Math.max(...data.cases.map((entry) => entry.habitats.length));
const orders = [
  ["id", (entry) => entry.index],
  ["volume", (entry) => -entry.voxels * voxelMl(entry)],
  ...range(Math.min(mostHabitats, 20)).map((index) => [`share of habitat ${index + 1}`, (entry) => -shareOf(entry, index)]),
];

// As [title, cases], with the training cases' first.
function caseGroups() {
  const column = Object.keys(data.groups)[byId("group").selectedIndex - 1];
  const split = data.cases.some((entry) => entry.test);
  const [, measure] = orders[byId("order").selectedIndex];
  const groups = new Map();
  for (const entry of [...data.cases].sort((a, b) => measure(a) - measure(b))) {
    const title = [split && (entry.test ? "Test" : "Training"), column && `${column}: ${data.groups[column][entry.index] || "not given"}`].filter(Boolean).join(", ") || "All";
    if (!groups.has(title)) groups.set(title, []);
    groups.get(title).push(entry);
  }
  return [...groups].sort(([a, [first]], [b, [second]]) => first.test - second.test || a.localeCompare(b, "en", { numeric: true }));
}

function showShares() {
  const x = scaleOf(0, 1, 160, 720);
  const pitch = Math.max(Math.min(18, 800 / data.cases.length), 0.8);
  const bar = (shares, y, height, title) => {
    let start = 0;
    return shares.map((share, index) => svg("rect", { x: x((start += share) - share), y, width: x(share) - x(0), height, fill: data.palette[index + 1] },
      svg("title", {}, `${title}: habitat ${index + 1}, ${percent(share)}`)));
  };
  let y = 0;
  const rows = caseGroups().map(([title, entries]) => {
    const means = range(mostHabitats).map((index) => sum(entries.map((entry) => shareOf(entry, index))) / entries.length);
    const heading = svg("g", { "font-weight": "bold" }, label(4, y + 14, `${shortened(title, 80)} (${counted(entries.length, "case")})`, "start", INK),
      comparable && entries.length > 1 && [label(152, y + 34, "mean", "end", INK), bar(means, y + 26, 16, "mean")]);
    y += comparable && entries.length > 1 ? 48 : 26;
    const cases = entries.map((entry, row) => svg("g", { class: "row", onclick: () => caseLink(entry).click() },
      bar(entry.habitats.map((_, index) => shareOf(entry, index)), y + row * pitch, pitch > 4 ? 0.85 * pitch : pitch, entry.id),
      pitch >= 11 && label(152, y + (row + 0.42) * pitch, entry.shortId, "end", INK)));
    y += entries.length * pitch + 4;
    return [heading, cases];
  });
  show("shares", figure("Share in each case", drawing(740, Math.ceil(y) + 58, axisAcross(x, 24, y, "share of the labelled voxels", (tick) => percent(tick, 0)), rows, legend(mostHabitats, 160, y + 48, 560)),
    comparable ? "Click a case to see it." : "Each case has its own model, so equal colors do not mean equal textures."));
}

function showCounts() {
  const meanings = {
    split_ari: ["Odd against even slices", "adjusted Rand index", "Higher is better: the habitats are in the tissue."],
    bic: ["Bayesian information criterion", "BIC", "Lower is better. On real images it often keeps falling."],
    eigenvalue: ["Eigenvalue", "eigenvalue", "With distinct tissues, it drops to chance, about 0.05, just after their number. In a continuum it falls slowly."],
    separation: ["Separation", "separation", "Higher is better. Under 2, the two closest habitats are parts of one continuum."],
    silhouette: ["Silhouette", "silhouette", "Higher is better. It favors few habitats."],
    calinski_harabasz: ["Calinski-Harabasz", "index", "Higher is better."],
    davies_bouldin: ["Davies-Bouldin", "index", "Lower is better."],
  };
  if (clusteringMethod === "thresholds") return show("counts", note("The cuts decide their number. Any cut divides a lesion, also one of a single tissue, so give a reason for yours."));
  if (!data.counts) return show("counts", note("Not measured. ", data.described ? "The number is the other tool's." : "chasm stability gives the evidence for 2 to 10 habitats."));
  const [header, ...rows] = data.counts.trim().split("\n").map((row) => row.split(","));
  const figures = Object.entries(meanings).map(([column, [title, axis, caption]]) => {
    const points = rows.map((row) => [Number(row[0]), parseFloat(row[header.indexOf(column)])]).filter(([, value]) => Number.isFinite(value));
    return points.length > 0 && figure(title, curve(points, "number of habitats", axis, data.model?.habitats ?? data.config.clustering.habitats), caption);
  });
  show("counts", note("The ring marks this study's number. ", clusteringMethod !== "adaptive" && "No rule finds the true one reliably, so prefer a number that several support and that you can explain."), html("div", { class: "figures" }, figures));
}

function showPatients() {
  show("order", orders.map(([name]) => html("option", {}, name)));
  show("group", ["nothing", ...Object.keys(data.groups)].map((name) => html("option", {}, name)));
  byId("order").onchange = byId("group").onchange = showShares;
  byId("order").parentElement.parentElement.hidden = data.cases.length === 1;
  showShares();
  showCounts();
}

