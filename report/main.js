// Fills the page, and answers its controls.

const canvas = html("canvas", { id: "view" });
const legendText = html("span", {});
let slices = null;

function showSummary() {
  const counts = [...new Set(data.cases.map((entry) => entry.habitats.length))].sort((a, b) => a - b);
  const habitats = counts.length === 1 ? counted(counts[0], "habitat") : `${counts[0]} to ${counts.at(-1)} habitats`;
  let model = data.model ? " All cases share one model, so their habitats compare." : " Each case has its own model.";
  model = data.applied ? " The labels come from a model that was trained before." : data.labelled > 1 ? model : "";
  const tests = data.cases.filter((entry) => entry.test).length;
  if (tests > 0 && !data.described) model += ` It was not trained on the ${counted(tests, "test case")}.`;
  byId("lead").append(html("strong", {}, `${habitats} in ${counted(data.labelled, "case")}`),
    data.described ? ", from label images that were made elsewhere." : `, from ${counted(data.feature_names.length, "feature")} at each voxel. A habitat is a part of the lesion whose texture differs from the rest.${model}`);
  const notes = [
    ...data.failed.map(({ id, error }) => html("p", { class: "failure" }, `Case ${id} failed: ${error}`)),
    ...data.warnings.map((text) => html("p", { class: "warning" }, html("strong", {}, "Warning: "), text)),
  ];
  byId("warnings").append(...notes.slice(0, 6));
  if (notes.length > 6) byId("warnings").append(html("details", {}, html("summary", {}, `${notes.length - 6} more`), notes.slice(6)));
  if (notes.length === 0) byId("warnings").append(html("p", { class: "note" }, "The run raised no warnings."));
}

function drawSlice() {
  if (!slices) return;
  const layer = byId("layer").selectedIndex;
  const image = slices.images[layer] ?? slices.images[0];
  const map = slices.maps[layer - slices.images.length];
  const slice = Number(byId("slice").value);
  slices.annotate(canvas, slices.draw(canvas, 1200, { slice, image, map, opacity: byId("opacity").value / 100 }));
  canvas.style.width = `${canvas.width / 2}px`;
  byId("slice-number").value = slices.slices[slice];
  legendText.textContent = (map ? `The map runs from ${short(map.low)} (dark blue) to ${short(map.high)} (yellow). ` : "") +
    `Window ${short(image.high - image.low)}, level ${short((image.high + image.low) / 2)}. The white line is the region's outline.`;
}

function omissions(entry) {
  const pictures = entry.pictures;
  if (!pictures) return "This study is too large to picture every case here; use chasm export.";
  const parts = [
    pictures.slices.length < pictures.all_slices && `${pictures.slices.length} of ${pictures.all_slices} slices`,
    pictures.maps.length < pictures.all_maps && `${pictures.maps.length} of ${pictures.all_maps} feature maps`,
    pictures.step > 1 && `one in ${pictures.step} pixels each way`,
  ].filter(Boolean);
  return parts.length > 0 ? `To keep this page small, it shows ${listed(parts)}; chasm export writes all.` : "";
}

function showNumbers(entry) {
  const voxelMl = entry.spacing.reduce((a, b) => a * b) / 1000;
  const rows = entry.habitats.map((habitat, index) =>
    [habitatName(index + 1), percent(habitat.voxels / Math.max(entry.voxels, 1)), short(habitat.voxels * voxelMl), String(habitat.pieces), short(habitat.mean), short(habitat.sd)]);
  for (const [mark, voxels] of [[254, entry.voxels_without_features], [255, entry.voxels_in_small_pieces]]) {
    if (voxels > 0) rows.push([habitatName(mark), "–", short(voxels * voxelMl), "–", "–", "–"]);
  }
  byId("case-table").replaceChildren(...tableRows(["", "Share", "ml", "Pieces", "Mean", "SD"], rows));
  byId("case-note").textContent = `${counted(entry.voxels, "voxel")} in ${counted(entry.lesions, "lesion")}; ITH score ${short(entry.ith_score)}. Mean and SD are of ${data.config.channel_order?.[0] ?? "the intensity"}${data.units[0] ? `, in ${data.units[0]}` : ""}. ` +
    Object.entries(entry.registration ?? {}).map(([name, [mm, degrees]]) => `Registration moved ${name} by ${mm.toFixed(1)} mm and ${degrees.toFixed(1)}°. `).join("") +
    omissions(entry) + (data.cases.length < data.labelled ? ` Only the first ${data.cases.length} cases are listed; habitats.csv has all.` : "");
}

function showCase(index) {
  const entry = data.cases[index];
  byId("case").selectedIndex = index;
  [...byId("gallery").children].forEach((button, at) => button.setAttribute("aria-pressed", at === index));
  showNumbers(entry);
  slices = entry.pictures && new Slices(entry.pictures);
  byId("picture").hidden = !slices;
  if (slices) {
    const chosen = byId("layer").value;
    const names = [...(data.config.channel_order ?? ["image"]), ...slices.maps.map((map) => spaced(map.name))];
    byId("layer").replaceChildren(...names.map((name) => html("option", {}, name)));
    byId("layer").selectedIndex = Math.max(names.indexOf(chosen), 0);
    byId("slice").max = slices.slices.length - 1;
    byId("slice").value = slices.largest;
    byId("picture").replaceChildren(figure(shortened(entry.id, 50), canvas, legendText));
    drawSlice();
  }
  if (!data.model && !data.described) {
    showHabitats(entry.model, entry);
    showMap(entry.model);
  }
}

function showGallery() {
  // A thumbnail is drawn when it comes near the screen.
  const observer = new IntersectionObserver((changes) => {
    for (const { target } of changes.filter((change) => change.isIntersecting)) {
      observer.unobserve(target);
      new Slices(data.cases[target.dataset.index].pictures).draw(target, 288, {});
    }
  }, { rootMargin: "1000px" });
  data.cases.filter((entry) => entry.pictures).forEach((entry, index) => {
    const thumbnail = html("canvas", { "data-index": index, width: 1, height: 1 });
    byId("gallery").append(html("button", { onclick: () => showCase(index) }, thumbnail, shortened(entry.id, 20)));
    observer.observe(thumbnail);
  });
}

showSummary();
byId("case").append(...data.cases.map((entry) => html("option", {}, entry.id + (entry.test ? " (test)" : ""))));
byId("case").onchange = () => showCase(byId("case").selectedIndex);
byId("slice").oninput = byId("opacity").oninput = drawSlice;
byId("layer").onchange = () => {
  // The habitats' colors would hide a map's.
  if (slices) byId("opacity").value = byId("layer").selectedIndex < slices.images.length ? 45 : 0;
  drawSlice();
};
if (data.cases.length > 1) showGallery();
if (data.model || data.described) {
  showHabitats(data.model);
  showMap(data.model);
}
showCase(0);
showStability();
byId("methods-text").textContent = methodsText();
