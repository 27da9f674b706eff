// Where the habitats are: three planes through a cursor, in each channel.

const VIEW_WIDTH = channelNames.length <= 2 ? 480 : 340;
const view = { entry: null, volume: null, cursor: null, panels: [] };

function overlayFor(layer) {
  const mode = byId("overlay").value;
  if (mode === "hidden") return {};
  // A fill would hide a color scale.
  if (mode === "outlines" || layer.ramp !== GRAY) return { colorOf: (label) => data.palette[label] };
  return { opacity: byId("opacity").value / 100, colorOf: (label) => label > 0 && "white" };
}

function drawColorBar(context, layer, y) {
  const [left, width] = [60, VIEW_WIDTH - 120];
  layer.ramp.forEach((color, shade) => {
    context.fillStyle = `rgb(${color})`;
    context.fillRect(left + (shade * width) / 256, y + 6, width / 256 + 0.5, 8);
  });
  write(context, short(layer.window[0]), left - 6, y + 10, "right");
  write(context, short(layer.window[1]), left + width + 6, y + 10, "left");
  write(context, shortened(layer.title, 55), VIEW_WIDTH / 2, y + 25);
}

function drawPanel(panel) {
  const { volume, cursor } = view;
  const heightFor = (axis, width) => {
    const [across, down] = volume.sidesOf(axis).map((side) => volume.size[side] * volume.mm[side]);
    return width * Math.min(Math.max(down / across, 0.3), 1);
  };
  const [main, ...others] = volume.planes;
  const [upper, half] = [heightFor(main, VIEW_WIDTH), VIEW_WIDTH / 2 - 2];
  const lower = Math.max(0, ...others.map((axis) => heightFor(axis, half)));
  const context = canvasContext(panel.canvas, VIEW_WIDTH, upper + lower + 40);
  panel.frames = volume.planes.map((axis, order) => {
    const frame = order === 0 ? [0, 0, VIEW_WIDTH, upper] : [(order - 1) * (half + 4), upper + 4, half, lower];
    const plane = volume.plane(axis, cursor[axis]);
    const place = drawPlane(context, volume, plane, panel.layer, frame, overlayFor(panel.layer));
    drawBearings(context, volume, plane, frame, place[2] / volume.mm[plane.across]);
    const [x, y] = plane.pixel(cursor).map((at, side) => place[side] + (at + 0.5) * place[2 + side]);
    context.fillStyle = "#7fffd4";
    if (byId("crosshair").checked) [[-9, -0.5, 6, 1], [3, -0.5, 6, 1], [-0.5, -9, 1, 6], [-0.5, 3, 1, 6]].forEach(([dx, dy, ...size]) => context.fillRect(x + dx, y + dy, ...size));
    return { plane, place };
  });
  drawColorBar(context, panel.layer, upper + lower + 4);
}

function showReadout(plane, pixel) {
  const { volume } = view;
  const at = plane.index(...pixel);
  const voxel = plane.voxel(...pixel).map((place, axis) => volume.start[axis] + place * volume.step[axis]);
  const label = plane.piece.labels[at];
  const values = view.panels.map(({ layer }) => `${channelNames[layer.channel] ?? layer.title} ${inUnit(short(layer.valuesIn(plane.piece)[at]), layer.unit)}`);
  show("readout", label ? habitatName(label) : "Outside the region", ` · ${values.join(" · ")} · voxel ${voxel.join(", ")}`);
}

function drawView() {
  const { volume, cursor } = view;
  if (!volume) return;
  view.panels.forEach(drawPanel);
  for (const axis of volume.planes) {
    byId(`slice-${axis}`).value = volume.placesAlong(axis).indexOf(cursor[axis]);
    byId(`place-${axis}`).value = volume.start[axis] + cursor[axis] * volume.step[axis];
  }
  const plane = volume.plane(volume.through, cursor[volume.through]);
  showReadout(plane, plane.pixel(cursor));
}

function moveCursor(voxel) {
  const { volume } = view;
  view.cursor = voxel.map((place, axis) => (volume.planes.includes(axis) ? least(volume.placesAlong(axis), (own) => Math.abs(own - place)) : place));
  drawView();
}

function panelFor(layer) {
  const panel = { layer, canvas: html("canvas", {}), frames: [] };
  panel.canvas.onpointermove = panel.canvas.onpointerdown = (event) => {
    const box = panel.canvas.getBoundingClientRect();
    const point = [event.clientX - box.left, event.clientY - box.top].map((at) => (at * VIEW_WIDTH) / box.width);
    for (const { plane, place } of panel.frames) {
      const [x, y] = point.map((at, side) => Math.floor((at - place[side]) / place[2 + side]));
      if (x < 0 || y < 0 || x >= plane.width || y >= plane.height) continue;
      if (event.buttons === 1) moveCursor(plane.voxel(x, y));
      showReadout(plane, [x, y]);
    }
  };
  const [low, high] = layer.window;
  const [width, level] = [high - low, (low + high) / 2].map((value) => html("input", { type: "number", step: "any", value: Number(value.toPrecision(4)) }));
  width.oninput = level.oninput = () => {
    if (!(width.valueAsNumber > 0) || Number.isNaN(level.valueAsNumber)) return;
    layer.window = [-0.5, 0.5].map((way) => level.valueAsNumber + way * width.valueAsNumber);
    drawPanel(panel);
  };
  panel.figure = figure(`${view.entry.shortId}, ${layer.title}`, panel.canvas, null,
    html("div", { class: "controls" }, html("label", {}, "Window", width), html("label", {}, "Level", level)));
  return panel;
}

async function showLayers() {
  const { volume } = view;
  const map = byId("layer").selectedIndex - 1;
  const layers = [...volume.layers, ...(map < 0 ? [] : [await volume.mapLayer(map)])];
  if (volume !== view.volume) return;
  view.panels = layers.map(panelFor);
  show("panels", view.panels.map((panel) => panel.figure));
  drawView();
}

function omissions({ pictures, withheld }) {
  if (withheld) return 'It is not pictured, since a scan without a mask, or with text or a face in it, could identify a patient. To see it, set "report": {"pictures": "wide"}.';
  if (!pictures) return "This study is too large to picture every case here; use chasm export.";
  const maps = pictures.maps.filter(({ name }) => name !== "confidence").length;
  const parts = [
    pictures.pieces[0].size[pictures.through] < pictures.size[pictures.through] && "some of the slices",
    maps < pictures.all_maps && `${maps} of ${pictures.all_maps} feature maps`,
    Math.max(...pictures.step) > 1 && `one in ${Math.max(...pictures.step)} pixels each way`,
  ].filter(Boolean);
  return parts.length > 0 ? `To keep this page small, it shows ${listed(parts)}; chasm export writes all.` : "";
}

function showNumbers(entry) {
  const rows = entry.habitats.map((habitat, index) => [habitatName(index + 1), percent(shareOf(entry, index)), short(habitat.voxels * voxelMl(entry)),
    String(habitat.pieces), short(entry.depth_mm?.[index]), ...channelNames.map((_, channel) => short(entry.values?.[index][channel][1]))]);
  for (const [mark, voxels] of [[254, entry.voxels_without_features], [255, entry.voxels_in_small_pieces]]) {
    if (voxels > 0) rows.push([habitatName(mark), "–", short(voxels * voxelMl(entry)), "–", "–", ...channelNames.map(() => "–")]);
  }
  show("case-table", table(["", "Share", "Volume (ml)", "Pieces", "Depth (mm)", ...channelNames.map((_, channel) => `Median ${channelTitle(channel)}`)], rows));
  show("case-note", `Case ${entry.id}${entry.test ? ", a test case," : entry.trained_on ? ", which the model was trained on," : ""} has ${counted(entry.voxels, "voxel")} of ${entry.unscaled ? "unknown size" : `${entry.spacing.map(short).join(" × ")} mm`} in ${counted(entry.lesions, "lesion")}, and an ITH score of ${short(entry.ith_score)}. `,
    Object.entries(entry.registration ?? {}).map(([name, [mm, degrees]]) => `Registration moved ${name} by ${mm.toFixed(1)} mm and ${degrees.toFixed(1)}°. `),
    data.numbered && "Cases go by their rows in habitats.csv, since their ids are the names of files. ",
    entry.pictures?.resampled && "Its pictures show the resampled image. ", omissions(entry), data.cases.length < data.labelled && ` Only the first ${data.cases.length} cases are listed; habitats.csv has all.`);
  show("case-curves", comparable && data.cases.length > 1 && curveFigures([entry], `Enhancement of ${entry.shortId}`));
  show("case-warnings", warnings.filter((own) => own.entry === entry).map(({ text }) => html("p", { class: "warning" }, text)));
}

async function showPictures(entry) {
  const volume = entry.pictures && await Volume.of(entry);
  if (entry !== view.entry) return;
  Object.assign(view, { volume, cursor: volume?.centre });
  byId("viewer").hidden = !volume;
  if (!volume) return;
  const chosen = byId("layer").value;
  const names = ["none", ...volume.maps.map(({ name }) => spaced(name))];
  show("layer", names.map((name) => html("option", {}, name)));
  byId("layer").selectedIndex = Math.max(names.indexOf(chosen), 0);
  show("sliders", volume.planes.map((axis) => {
    const places = volume.placesAlong(axis);
    const oninput = ({ target }) => moveCursor(Object.assign([...view.cursor], { [axis]: places[target.value] }));
    return html("label", { for: `slice-${axis}` }, html("span", {}, `${volume.planeName(axis)} `, html("output", { id: `place-${axis}` })),
      html("input", { id: `slice-${axis}`, type: "range", max: places.length - 1, oninput }));
  }));
  await showLayers();
}

function showGallery() {
  // A thumbnail is drawn when it comes near the screen.
  const observer = new IntersectionObserver((changes) => {
    changes.filter((change) => change.isIntersecting).forEach(async ({ target }) => {
      observer.unobserve(target);
      const volume = await Volume.of(data.cases[target.dataset.index]);
      drawPlane(canvasContext(target, 116, 116, 2), volume, volume.plane(volume.through, volume.centre[volume.through]), volume.layers[0], [0, 0, 116, 116], { opacity: 0.45 });
    });
  }, { rootMargin: "1500px" });
  show("gallery", data.cases.filter((entry) => entry.pictures).map((entry) => {
    const thumbnail = html("canvas", { "data-index": entry.index, width: 1, height: 1 });
    observer.observe(thumbnail);
    // The list of cases is the keyboard's way.
    return html("button", { title: entry.id, tabindex: -1, onclick: () => showCase(entry) }, thumbnail, entry.shortId);
  }));
}

