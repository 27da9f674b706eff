// Fills the page, and answers its controls.

function showSummary() {
  const [fewest, most] = extentOf(data.cases.map((entry) => entry.habitats.length));
  const habitats = fewest === most ? counted(most, "habitat") : `${fewest} to ${most} habitats`;
  let model = data.model ? ` All cases share one model${isRelative ? "" : ", so their habitats compare"}.` : " Each case has its own model.";
  model = data.applied ? " The labels come from a model that was trained before." : data.labelled > 1 ? model : "";
  if (isRelative) model += " Each habitat is relative to its own lesion: it marks the brighter, darker or rougher parts of that lesion, whatever their values. So a share does not say how much of a tissue a patient has, and can stay the same after a treatment.";
  const tests = data.cases.filter((entry) => entry.test).length;
  if (tests > 0) model += ` It was not trained on the ${counted(tests, "test case")}.`;
  show("lead", html("strong", {}, `${habitats} in ${counted(data.labelled, "case")}`),
    data.described ? ", from label images that were made elsewhere."
      : clusteringMethod === "thresholds" ? `, from cuts in ${listed(data.cut_channels.map((channel) => channelNames[channel].replace(/^image$/, "the image")))}. A habitat is a part of the lesion whose values lie between the same cuts.${model}`
      : `, from ${counted(data.feature_names.length, "feature")} at each voxel. A habitat is a part of the lesion whose texture differs from the rest.${model}`);
}

// The page is busy until what was asked for is unpacked and drawn.
let unfinished = 0;
async function whileBusy(...work) {
  document.body.ariaBusy = ++unfinished > 0;
  await Promise.all(work);
  document.body.ariaBusy = --unfinished > 0;
}

function showCase(entry) {
  view.entry = entry;
  byId("case").selectedIndex = entry.index;
  [...byId("gallery").children].forEach((button, at) => button.setAttribute("aria-pressed", at === entry.index));
  showNumbers(entry);
  if (byId("map").open && !data.model) showModel(entry);
  whileBusy(showPictures(entry), comparable || showHabitats([entry]));
}

showSummary();
showVerdict();
showWarnings();
showStability();
showPatients();
showVisits();
show("methods-text", data.methods.map((text) => html("p", {}, text)));
show("references", data.references.map((text) => html("li", {}, text)));
show("case", data.cases.map((entry) => html("option", {}, entry.id + (entry.test ? " (test)" : entry.trained_on ? " (trained on)" : ""))));
byId("case").onchange = () => showCase(data.cases[byId("case").selectedIndex]);
byId("overlay").onchange = byId("opacity").oninput = byId("crosshair").onchange = drawView;
byId("layer").onchange = () => whileBusy(showLayers());
byId("map").hidden = data.described || clusteringMethod === "thresholds";
byId("map").ontoggle = () => byId("map").open && showModel(view.entry);
if (data.cases.length > 1) showGallery();
showCase(data.cases[0]);
if (comparable) whileBusy(showHabitats(data.cases));

// Paper cannot unfold.
const foldedWarnings = () => document.querySelectorAll("#warnings > details, #stability > details");
addEventListener("beforeprint", () => foldedWarnings().forEach((details) => (details.open = true)));
