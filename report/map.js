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
  const scale = side / Math.max(lattice.width, lattice.height);
  const height = Math.ceil(scale * lattice.height);
  return drawing(side, height + 26, unitShapes(model, lattice, scale, colorOf), key(height + 16));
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
  const step = 284 / leaves(model.tree);
  const y = scaleOf(0, model.tree.length === 2 ? 1 : model.tree[0], 186, 10);
  const shapes = [];
  let next = 52;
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
  return drawing(346, 224, rulesAcross(y, 48, 340), shapes, label(194, 215, "branches, by habitat", "middle"),
    line(48, y(model.cut), 340, y(model.cut), "#d55e00", { "stroke-dasharray": "5 3", "stroke-width": 1.5 }));
}

const clusteringMethod = data.config.clustering.method ?? "som_ward";

function mapFigures(model) {
  const figures = [];
  if (model.unit_habitats) {
    const habitats = bytesOf(model.unit_habitats);
    figures.push(
      figure("Hit counts", shadedView(model, model.root_hits, 346, model.hits), "Training voxels that each unit won, on a square-root scale."),
      figure("U-matrix", shadedView(model, model.u_matrix, 346), "Distance to adjacent units. Bright ridges separate unlike textures."),
      figure("Clustered units", unitView(model, 346, (unit) => data.palette[habitats[unit]], (y) => legend(model.habitats, 0, y, 346)), `A voxel takes the habitat of ${data.config.clustering.assign === "centroid" ? "the nearest of these clusters' centroids" : "its nearest unit"}.`));
  }
  if (clusteringMethod === "kmeans") figures.push(figure("Training", curve(model.errors, "round"), "Mean distance from a sample to its centre, in the last rounds, which take all samples."));
  if (clusteringMethod === "som_ward") figures.push(
    figure("Training", curve(model.errors, "epoch"), `Mean distance from a voxel to its unit. Topographic error: ${percent(model.topographic_error)}.`),
    figure("Dendrogram", dendrogram(model), `The top of Ward's tree. The dashed line cuts it into ${counted(model.habitats, "habitat")}${data.config.clustering.refine ? ", which are then refined" : ""}.`));
  if (model.count_scores.length > 0 && clusteringMethod !== "gmm") {
    const points = model.count_scores.map((score, index) => [index + 2, score]);
    figures.push(figure("Number of habitats", curve(points, "habitats", model.habitats), "How well the two closest habitats stand apart; the highest is taken. Under 2, they are parts of one continuum."));
  }
  return figures;
}

function showMap(model) {
  const planes = model?.planes ?? [];
  byId("map-figures").replaceChildren(...(model ? mapFigures(model) : []));
  if (clusteringMethod !== "som_ward" || data.described) {
    byId("map").hidden = document.querySelector('a[href="#map"]').hidden = byId("map-figures").children.length === 0;
    byId("map").querySelector("h2").textContent = document.querySelector('a[href="#map"]').textContent = "k-means";
    byId("map").querySelector(".note").hidden = true;
    return;
  }
  byId("planes").replaceChildren(...planes.map((plane, feature) => figure(shortened(spaced(data.feature_names[feature]), 25), shadedView(model, plane, 248))));
  byId("map-note").textContent = planes.length < data.feature_names.length
    ? `To keep this page small, it shows ${planes.length} of ${counted(data.feature_names.length, "component plane")}; model.h5 has all.`
    : "The small maps are component planes: each feature's scaled value in each unit.";
}

