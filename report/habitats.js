// What the habitats are, and how stable.

function profiles(model) {
  const names = data.feature_names.slice(0, model.centroids[0].length).map((name) => shortened(spaced(name), 64));
  const left = names.reduce((widest, name) => Math.max(widest, 14 + 6.3 * name.length), 215);
  const values = model.centroids.flat();
  const x = scaleOf(values.reduce((a, b) => Math.min(a, b), 0), values.reduce((a, b) => Math.max(a, b), 0), left, left + 305);
  const y = (feature) => 12 + 19 * feature;
  const bottom = y(names.length - 0.5);
  return drawing(left + 321, bottom + 44,
    x.ticks.map((tick) => [line(x(tick), 2, x(tick), bottom, tick === 0 ? MUTED : LINE), label(x(tick), bottom + 10, short(tick), "middle")]),
    names.map((name, feature) => [line(left, y(feature), left + 305, y(feature), "#f0f2f5"), label(left - 10, y(feature), name, "end", INK)]),
    model.centroids.map((centroid, index) => centroid.map((value, feature) =>
      svg("circle", { cx: x(value), cy: y(feature), r: 5, fill: data.palette[index + 1], stroke: "white", "stroke-width": 0.7 }))),
    legend(model.habitats, left, bottom + 34, 320));
}

function shares() {
  const pitch = Math.max(Math.min(24, 900 / data.cases.length), 1);
  const bars = data.cases.map((entry, row) => {
    let left = 130;
    return entry.habitats.map((habitat, index) => {
      const share = habitat.voxels / Math.max(entry.voxels, 1);
      return svg("rect", { x: (left += 390 * share) - 390 * share, y: row * pitch, width: 390 * share, height: pitch > 4 ? 0.85 * pitch : pitch, fill: data.palette[index + 1] },
        svg("title", {}, `${entry.id}: habitat ${index + 1}, ${percent(share)}`));
    }).concat(row % Math.ceil(12 / pitch) === 0 ? label(122, Math.max((row + 0.42) * pitch, 6), entry.test ? `${shortened(entry.id, 11)} (test)` : shortened(entry.id, 18), "end", INK) : null);
  });
  const bottom = Math.ceil(data.cases.length * pitch);
  const most = Math.max(...data.cases.map((entry) => entry.habitats.length));
  return drawing(540, bottom + 44, bars, [0, 25, 50, 75, 100].map((tick) => label(130 + 3.9 * tick, bottom + 10, `${tick}%`, "middle")), legend(most, 130, bottom + 34, 390));
}

const sharesFigure = figure("Share in each case", shares(),
  data.model || data.described || data.labelled === 1 ? null : "Each case has its own model, so equal colors do not mean equal textures.");

// Over the pictured cases that share the model, or for one case.
function valuesFigure(entries) {
  const known = entries.filter((entry) => entry.values);
  if (known.length === 0) return [];
  const middle = (values) => values.sort((a, b) => a - b).length === 0 ? null : (values[(values.length - 1) >> 1] + values[values.length >> 1]) / 2;
  const cell = (habitat, channel) => {
    const [low, median, high] = range(3).map((part) => middle(known.map((entry) => entry.values[habitat][channel][part]).filter((value) => value !== null)));
    return median === null ? "–" : `${short(median)} (${short(low)} to ${short(high)})`;
  };
  const header = (data.config.channel_order ?? ["Image"]).map((name, channel) => name + (data.units[channel] ? `, ${data.units[channel]}` : ""));
  const rows = known[0].values.map((channels, habitat) => [habitatName(habitat + 1), ...channels.map((_, channel) => cell(habitat, channel))]);
  return [html("figure", {}, html("h3", {}, "Values in each habitat"), html("table", {}, tableRows(["", ...header], rows)),
    html("figcaption", {}, `The median, and the 10th to 90th percentile${known.length > 1 ? "; each is the median over the cases" : ""}.`))];
}

function showHabitats(model, entry) {
  const caption = "Each habitat's mean of the scaled features. " +
    (["robust", "zscore"].includes(data.config.scaling.method) ? "0 is average, and 1 is one deviation above it." : "") +
    (data.config.scaling.method === "coherence" ? "Features that are mostly noise have little weight, and so stay near 0." : "");
  const profile = model ? [figure("Feature profiles", profiles(model), caption)] : [];
  byId("habitat-figures").replaceChildren(...valuesFigure(entry ? [entry] : data.cases), ...profile, sharesFigure);
  byId("habitats-note").textContent = data.model || data.described || data.labelled === 1 ? "" : `The profiles and the map are those of case ${entry.id}.`;
}

function showStability() {
  const stability = data.stability;
  if (!stability) {
    byId("stability-results").append(html("p", { class: "note" },
      data.described ? "Not measured: these habitats were made elsewhere." : "Not measured for these results. Habitats can change under slight noise: run chasm stability on the study's config before relying on them."));
    return;
  }
  const { noise } = stability.settings;
  const splits = stability.split?.matched_noise ? [["Odd against even slices", stability.split], ["The same on matched noise", stability.split.matched_noise]] : [];
  const names = { noise: noise === "auto" ? "A tenth more noise" : `Noise of deviation ${typeof noise === "number" ? noise : listed(Object.values(noise))}`, shift: `Shifts up to ${stability.settings.shift} voxels`, cases: "Resampled cases" };
  const fixed = (value) => (value === null || value === undefined ? "–" : value.toFixed(2));
  const kinds = Object.entries(stability.perturbations);
  const habitats = range(Math.min(stability.dice.length, 10));
  const framed = (title, rows, caption) => html("figure", { style: "flex:1 1 520px" }, html("h3", {}, title), html("table", {}, rows), html("figcaption", {}, caption));
  const withIcc = kinds.filter(([, result]) => result.icc);
  byId("stability-results").append(...(stability.warnings ?? []).map((text) => html("p", { class: "warning" }, text)),
    html("ul", {}, (stability.verdict ?? []).map((text) => html("li", {}, text))), html("div", { class: "figures" },
    framed("Labels", tableRows(["", "Rand index", "Median case", ...habitats.map((index) => `Dice ${index + 1}`)],
      [...splits, ...kinds.map(([kind, result]) => [names[kind], result])].map(([name, result]) =>
        [name, fixed(result.adjusted_rand_index), fixed(result.median_adjusted_rand_index), ...habitats.map((index) => fixed(result.dice?.[index]))])),
      `Means of ${counted(stability.settings.repeats, "repeat")}. The adjusted Rand index is 1 for the same habitats and 0 for unrelated ones. ` +
      (data.model && data.labelled > 1 ? "But for the slices, it pools all cases' voxels, so differences between patients raise it; the median case does not. " : "") +
      `The largest habitat holds ${percent(stability.largest_share)} of a case on average; one that takes nearly everything only looks stable.`),
    withIcc.length === 0 ? null : framed("Features", tableRows(["", ...withIcc.map(([kind]) => `ICC, ${kind}`)],
      stability.feature_names.slice(0, 128).map((name, feature) => [spaced(name), ...withIcc.map(([, result]) => fixed(result.icc[feature]))])),
      "Repeatability of each voxel's value; 1 is perfect.")));
}

