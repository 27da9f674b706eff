// What each habitat is, over the cases that share a model, or in one case.

// Its median over the cases that have it, of each of their figures.
function habitatFacts(entries, index) {
  const having = entries.filter((entry) => entry.values && entry.habitats[index]?.voxels > 0);
  const middle = (measure) => median(having.map(measure));
  return {
    index,
    having,
    share: median(entries.map((entry) => shareOf(entry, index))),
    depth: middle((entry) => entry.depth_mm[index]),
    values: channelNames.map((_, channel) => range(3).map((part) => middle((entry) => entry.values[index][channel][part]))),
  };
}

function habitatSentence(own, all, cases) {
  if (own.having.length === 0) return "No pictured case has it.";
  const others = all.filter((other) => other !== own && other.having.length > 0);
  // Only a lead of a tenth of `spread` is worth a word.
  const rank = (measure, spread, lowest, highest) => {
    const leads = (way) => others.length > 0 && others.every((other) => way * (measure(own) - measure(other)) > spread / 10);
    return leads(1) ? highest : leads(-1) ? lowest : "";
  };
  const values = own.values.map(([low, middle, high], channel) =>
    `${inUnit(short(middle), data.units[channel])} in ${channelNames[channel].replace(/^image$/, "the image")}` +
    rank((facts) => facts.values[channel][1], high - low, " (the lowest of all)", " (the highest of all)"));
  return `It fills ${percent(own.share, 0)} of the ${cases > 1 ? "median case's " : ""}region${cases > 1 && own.having.length < cases ? `, and occurs in ${own.having.length} of ${cases} cases` : ""}. ` +
    `Its median is ${listed(values)}. It lies ${short(own.depth)} mm below the surface on average${rank((facts) => facts.depth, own.depth, ", the outermost of all", ", the deepest of all")}.` +
    (isRelative && cases > 1 ? " It is defined against each lesion's own median, so these values differ between patients." : "");
}

// `bar(facts)` gives the low end, the middle and the high end, and `dot(case, index)` a case's own value.
function distribution(all, name, bar, dot) {
  const shown = all.filter((own) => isKnown(bar(own)[1]));
  const dots = (own) => (own.having.length > 1 ? own.having.map((entry) => [entry, dot(entry, own.index)]).filter(([, value]) => isKnown(value)) : []);
  const x = scaleOf(...extentOf(shown.flatMap((own) => [...bar(own), ...dots(own).map(([, value]) => value)])), 74, 330);
  const bottom = 40 * shown.length + 6;
  return drawing(346, bottom + 38, axisAcross(x, 2, bottom, name), shown.map((own, row) => {
    const [[low, middle, high], y, fill] = [bar(own).map(x), 40 * row + 8, data.palette[own.index + 1]];
    return [label(66, y + 8, `Habitat ${own.index + 1}`, "end", INK), svg("rect", { x: low, y, width: Math.max(high - low, 1), height: 16, fill }),
      line(middle, y - 2, middle, y + 18, INK, { "stroke-width": 2 }),
      dots(own).map(([entry, value]) => svg("circle", { cx: x(value), cy: y + 25, r: 2.5, fill, opacity: 0.6 }, svg("title", {}, `${entry.id}: ${short(value)}`)))];
  }));
}

const TYPICAL_SLICES = channelNames.length > 1 ? 2 : 3;

// Of the cases with at least its usual share, those whose values are nearest to its own.
function typicalCases({ index, having, share, values }) {
  const apart = (entry) => sum(values.map(([low, middle, high], channel) => Math.abs(entry.values[index][channel][1] - middle) / (high - low || 1)));
  const lacks = (entry) => shareOf(entry, index) < share;
  return having.filter((entry) => entry.pictures).sort((a, b) => lacks(a) - lacks(b) || apart(a) - apart(b)).slice(0, TYPICAL_SLICES);
}

function fullestPlane(volume, axis, habitat) {
  const planes = volume.placesAlong(axis).map((place) => volume.plane(axis, place));
  const areas = planes.map(({ piece, width, height, index }) =>
    sum(range(height).map((y) => range(width).filter((x) => piece.labels[index(x, y)] === habitat).length)));
  return planes[areas.indexOf(Math.max(...areas))];
}

async function drawTypical(canvas, habitat, entries) {
  const [side, channels] = [156, Math.min(channelNames.length, 2)];
  // The first image shows the anatomy, and the second is one that the habitats were found in.
  const isUnused = ({ channel }) => channel > 0 && channelKeys[channel].features?.length === 0;
  const volumes = await Promise.all(entries.map(Volume.of));
  // A lone case fills the row with its other planes.
  const views = entries.length > 1
    ? volumes.map((volume, order) => [volume, volume.through, entries[order].shortId])
    : volumes[0].planes.slice(0, TYPICAL_SLICES).map((axis) => [volumes[0], axis, volumes[0].planeName(axis)]);
  const context = canvasContext(canvas, (side + 2) * views.length * channels - 2, side + 18);
  for (const [order, [volume, axis, name]] of views.entries()) {
    const plane = fullestPlane(volume, axis, habitat);
    volume.layers.sort((a, b) => isUnused(a) - isUnused(b)).slice(0, channels).forEach((layer, column) => {
      const frame = [(order * channels + column) * (side + 2), 0, side, side];
      drawPlane(context, volume, plane, layer, frame, layer.ramp === GRAY
        ? { opacity: 0.45, only: habitat, colorOf: (label) => label > 0 && "white" }
        : { colorOf: (label) => label === habitat && "white" });
      write(context, name + (channels > 1 ? `, ${shortened(channelNames[layer.channel], 8)}` : ""), frame[0] + side / 2, side + 9);
    });
  }
}

async function showHabitats(cases) {
  // What a habitat is, and so its name, should not depend on the test cases.
  const entries = cases.some((entry) => !entry.test) ? cases.filter((entry) => !entry.test) : cases;
  const all = range(Math.max(...entries.map((entry) => entry.habitats.length))).map((index) => habitatFacts(entries, index));
  const several = entries.length > 1;
  const figureOf = (title, name, bar, dot, caption) => all.some((own) => isKnown(bar(own)[1])) && figure(title, distribution(all, name, bar, dot), caption);
  show("habitats-note", !comparable && `Each case has its own model. These are the habitats of case ${entries[0].id}; choose another under "Where are they?".`,
    entries.length < cases.length && "These figures are of the training cases.");
  show("habitat-figures", curveFigures(entries, "Enhancement"), channelNames.map((name, channel) =>
    figureOf(`Values in ${name}`, channelTitle(channel), (own) => own.values[channel], (entry, index) => entry.values[index][channel][1],
      `The median, and the 10th to 90th percentile${several ? ", of the median case. Dots are the cases' medians" : ""}.`)),
  figureOf("Depth", "mean distance from the surface (mm)", (own) => [0, own.depth, own.depth], (entry, index) => entry.depth_mm[index], several && "The median case, and a dot for each."));
  const cards = all.map((own) => ({ own, typical: own.index < 12 ? typicalCases(own) : [], canvas: html("canvas", {}) }));
  show("habitat-cards", cards.map(({ own, typical, canvas }) => html("div", { class: "card" },
    html("div", {}, html("h3", {}, habitatName(own.index + 1)), html("p", {}, habitatSentence(own, all, entries.filter((entry) => entry.values).length)),
      several && note(typical.map((entry) => [caseLink(entry), " "]))),
    typical.length > 0 && figure(`Typical slices of habitat ${own.index + 1}`, canvas))));
  for (const { own, typical, canvas } of cards.filter((card) => card.typical.length > 0)) await drawTypical(canvas, own.index + 1, typical);
}

