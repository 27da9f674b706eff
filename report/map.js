// The views of a trained map.

// Each unit's outline in lattice units, and the lattice's size.
function latticeOf(model) {
  const hexagonal = data.config.som.lattice === "hexagonal";
  const radius = 1 / Math.sqrt(3);
  const corners = hexagonal
    ? range(6).map((corner) => [Math.sin, Math.cos].map((part) => radius * part((corner * Math.PI) / 3)))
    : [[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]];
  const [pitch, margin] = hexagonal ? [1.5 * radius, radius] : [1, 0.5];
  return {
    width: model.columns + (hexagonal ? 0.5 : 0),
    height: (model.rows - 1) * pitch + 2 * margin,
    outline(unit) {
      const row = Math.floor(unit / model.columns);
      const x = (unit % model.columns) + 0.5 + (hexagonal ? (row % 2) / 2 : 0);
      return corners.map(([across, down]) => [x + across, margin + row * pitch + down]);
    },
  };
}

function unitShapes(model, lattice, scale, colorOf) {
  const units = model.rows * model.columns;
  if (units <= 1600) {
    return range(units).map((unit) => svg("polygon", {
      points: lattice.outline(unit).flat().map((part) => (part * scale).toFixed(2)).join(" "),
      fill: colorOf(unit), stroke: colorOf(unit), "stroke-width": 0.5,
    }));
  }
  // So many shapes would make the page slow, so they become one picture.
  const canvas = html("canvas", { width: Math.ceil(3 * scale * lattice.width), height: Math.ceil(3 * scale * lattice.height) });
  const context = canvas.getContext("2d");
  for (let unit = 0; unit < units; ++unit) {
    context.beginPath();
    for (const [x, y] of lattice.outline(unit)) context.lineTo(3 * scale * x, 3 * scale * y);
    context.fillStyle = context.strokeStyle = colorOf(unit);
    context.fill();
    if (units < 40000) context.stroke();
  }
  return svg("image", { width: scale * lattice.width, height: scale * lattice.height, href: canvas.toDataURL() });
}

// `key(y)` draws the legend below the units.
function unitView(model, side, colorOf, key) {
  const lattice = latticeOf(model);
  const scale = (side - 18) / Math.max(lattice.width, lattice.height);
  const height = Math.ceil(scale * lattice.height);
  return drawing(side, height + 44, svg("g", { transform: "translate(18 0)" }, unitShapes(model, lattice, scale, colorOf)),
    svg("g", { transform: `translate(8 ${Math.max(height / 2, 22)}) rotate(-90)` }, label(0, 0, "map row", "middle")),
    label(18 + (scale * lattice.width) / 2, height + 10, "map column", "middle"), key(height + 32));
}

function shadedView(model, layer, side, [low, high] = [layer.low, layer.high]) {
  const shades = bytesOf(layer.shades);
  const step = (side - 110) / 32;
  return unitView(model, side, (unit) => rampColor(shades[unit]), (y) => [
    range(32).map((index) => svg("rect", { x: 55 + index * step, y: y - 4, width: step + 0.5, height: 8, fill: rampColor(1 + 8 * index) })),
    label(49, y, short(low), "end"), label(side - 49, y, short(high)),
  ]);
}

// A node of the tree is [height, first, second], or [habitat, units] for a branch left closed.
function dendrogram(model) {
  const leaves = (node) => (node.length === 2 ? 1 : leaves(node[1]) + leaves(node[2]));
  const step = 270 / leaves(model.tree);
  const y = scaleOf(0, model.tree.length === 2 ? 1 : model.tree[0], 186, 10);
  const shapes = [];
  let next = 68;
  function draw(node) {
    if (node.length === 2) {
      shapes.push(svg("rect", { x: next, y: 188, width: step, height: 12, fill: data.palette[node[0]] }));
      return [(next += step) - step / 2, y(0)];
    }
    const [[left, leftY], [right, rightY]] = [draw(node[1]), draw(node[2])];
    shapes.push(svg("path", { d: `M${left} ${leftY}V${y(node[0])}H${right}V${rightY}`, fill: "none", stroke: INK }));
    return [(left + right) / 2, y(node[0])];
  }
  draw(model.tree);
  return drawing(346, 224, axisUp(y, 66, 340, "Ward distance"), shapes, label(203, 215, "branches, by habitat", "middle", INK),
    line(66, y(model.cut), 340, y(model.cut), "#d55e00", { "stroke-dasharray": "5 3", "stroke-width": 1.5 }));
}

function profiles(model) {
  const names = data.feature_names.slice(0, model.centroids[0].length).map((name) => shortened(spaced(name), 64));
  const left = names.reduce((widest, name) => Math.max(widest, 14 + 6.3 * name.length), 120);
  const x = scaleOf(...extentOf([0, ...model.centroids.flat()]), left, left + 305);
  const y = (feature) => 12 + 19 * feature;
  const bottom = y(names.length - 0.5);
  return drawing(left + 321, bottom + 58, axisAcross(x, 2, bottom, "mean of the scaled feature"),
    names.map((name, feature) => [line(left, y(feature), left + 305, y(feature), "#f0f2f5"), label(left - 10, y(feature), name, "end", INK)]),
    model.centroids.map((centroid, index) => centroid.map((value, feature) =>
      svg("circle", { cx: x(value), cy: y(feature), r: 5, fill: data.palette[index + 1], stroke: "white", "stroke-width": 0.7 }))),
    legend(model.habitats, left, bottom + 48, 320));
}

function mapFigures(model) {
  const scale = { robust: "0 is average, and 1 is one deviation above it.", coherence: "Features that are mostly noise have little weight, and so stay near 0." };
  const figures = [figure("Feature profiles", profiles(model), scale[clusteringMethod === "adaptive" ? "coherence" : data.config.scaling.method.replace("zscore", "robust")])];
  if (model.unit_habitats) {
    const habitats = bytesOf(model.unit_habitats);
    figures.push(
      figure("Hit counts", shadedView(model, model.root_hits, 346, model.hits), "Training voxels that each unit won, on a square-root scale."),
      figure("U-matrix", shadedView(model, model.u_matrix, 346), "Distance to adjacent units. Bright ridges separate unlike textures."),
      figure("Clustered units", unitView(model, 346, (unit) => data.palette[habitats[unit]], (y) => legend(model.habitats, 0, y, 346)), `A voxel takes the habitat of ${data.config.clustering.assign === "centroid" ? "the nearest of these clusters' centroids" : "its nearest unit"}.`));
  }
  if (clusteringMethod === "kmeans") figures.push(figure("Training", curve(model.errors, "round", "quantization error"), "Mean distance from a sample to its centre, in the last rounds, which take all samples."));
  if (clusteringMethod === "som_ward") figures.push(
    figure("Training", curve(model.errors, "epoch", "quantization error"), `Mean distance from a voxel to its unit. Topographic error: ${percent(model.topographic_error)}.`),
    figure("Dendrogram", dendrogram(model), `The top of Ward's tree. The dashed line cuts it into ${counted(model.habitats, "habitat")}${data.config.clustering.refine ? ", which are then refined" : ""}.`));
  return figures;
}

function showModel(entry) {
  const model = data.model ?? entry.model;
  const planes = model?.planes ?? [];
  const omitted = planes.length < data.feature_names.length ? ` To keep this page small, it shows ${planes.length} of ${data.feature_names.length}; model.h5 has all.` : "";
  show("map-note", !data.model && `This is the model of case ${entry.id}. `, clusteringMethod === "som_ward" &&
    `Each cell of the self-organizing map is a unit: a typical texture that many voxels share. Neighboring units are alike, and clusters of units are the habitats. The small maps show each feature's scaled value in each unit.${omitted}`);
  show("map-figures", model && mapFigures(model));
  show("planes", planes.map((plane, feature) => figure(spaced(data.feature_names[feature]), shadedView(model, plane, 248))));
}

