// Whether the habitats can be trusted. The limits are those of chasm's warnings and of chasm stability.

const STATES = { poor: "Poor", caution: "Caution", unknown: "Not measured", good: "Good" };
const NO_STRUCTURE = /no spatial structure/;
const TELLS_CASES = /tell cases apart/;
const RIM = /mask's rim/;
const ONE_HABITAT = /takes nearly everything/;
// The gravest first. Others are folded.
const GRAVE = [/\(accepted: /, TELLS_CASES, ONE_HABITAT, /tests nothing/, /follow noise/, NO_STRUCTURE, /fat, air or bone/, /in scale/, /fits the map much worse/, RIM, /too small to tell/,
  /SUV/, /regist/, /check the (overlay|mask)/, /distinct clusters/, /spacing/, /habitats are empty/, /fixed cut/, /between visits/];

const casesById = new Map(data.cases.map((entry) => [entry.id, entry]));

const warnings = [...data.warnings, ...(data.stability?.warnings ?? [])].map((whole) => {
  // An id may hold a colon itself.
  const end = whole.startsWith("case ") && [...whole.matchAll(/: /g)].findLast(({ index }) => casesById.has(whole.slice(5, index)));
  return end ? { entry: casesById.get(whole.slice(5, end.index)), text: whole.slice(end.index + 2) } : { text: whole };
});
const warned = (pattern) => warnings.filter(({ text }) => pattern.test(text));
const trusts = data.trust ? [data.trust] : data.cases.map((entry) => entry.trust).filter(Boolean);
const runStability = data.described ? "chasm cannot repeat another tool's work." : "Run chasm stability on the study's table or config.";

function perturbationWords(kind) {
  const { noise, shift, contour_mm: contour } = data.stability.settings;
  const strengths = channelNames.map((name, channel) => inUnit(noise?.[name] ?? (typeof noise === "number" ? noise : 0), data.units[channel]));
  return {
    noise: `adding noise of ${noise === "auto" ? "a tenth of the images' own" : `deviation ${listed([...new Set(strengths)])}`}`,
    shift: `shifts of up to ${counted(shift, "voxel")}`,
    cases: `drawing the training ${data.config.study.patient ? "patients" : "cases"} with replacement`,
    contour: `growing, shrinking and warping the contours by ${contour} mm`,
  }[kind];
}

// Each check gives its state, its figure and what to do.
function checkStructure() {
  const known = data.cases.filter((entry) => isKnown(entry.coherence));
  if (known.length === 0) return ["unknown", "The regions are too small to tell tissue from noise."];
  const even = known.filter((entry) => entry.coherence < 0.1).length;
  const figures = `In ${known.length > 1 ? "the median" : "this"} case, voxels about six pixels apart resemble each other with a correlation of ${fixed(median(known.map((entry) => entry.coherence)))}, which is its coherence. Pure noise has under 0.1.`;
  return even === 0 ? ["good", figures] : [2 * even >= known.length ? "poor" : "caution", `${figures} It is lower than that in ${even} of ${counted(known.length, "case")}.`,
    "Treat those as homogeneous, or add a channel that shows more."];
}

function checkCount() {
  const states = trusts.map(({ verdict: { kind, counted: found }, rim_shares: habitats }) =>
    kind === "unknown" ? "unknown" : kind === "continuum" ? "caution" : found === habitats.length ? "good" : "poor");
  const texts = trusts.map(({ verdict: { text } }) => text);
  const figures = [...new Set(texts)].map((text) => `${data.trust ? "Here" : `In ${counted(texts.filter((own) => own === text).length, "case")},`} ${text}.`);
  return [Object.keys(STATES).find((state) => states.includes(state)), figures.join(" "),
    states.includes("caution") && "Report them as grades of one tissue, and not as kinds of tissue."];
}

function checkStability() {
  const results = Object.entries(data.stability?.perturbations ?? {}).map(([kind, own]) => [kind, own.median_adjusted_rand_index]).filter(([, index]) => isKnown(index));
  if (results.length === 0) return ["unknown", "Habitats can change under slight noise, a shift, other contours or other patients.", runStability];
  const figures = `The median case's adjusted Rand index is ${listed(results.map(([kind, index]) => `${fixed(index)} after ${perturbationWords(kind)}`))}; 0.75 counts as stable.`;
  const [, worst] = least(results, ([, index]) => index);
  return worst >= 0.75 ? ["good", figures] : [worst < 0.5 ? "poor" : "caution", figures, "Take fewer habitats or more smoothing, and keep to the columns with a high ICC in columns.csv."];
}

// The test that each run of the method adaptive makes, with one model for both halves.
function checkSlices() {
  const known = trusts.map((trust) => trust.split).filter(isKnown);
  if (known.length === 0) {
    return ["unknown", "Smoothed noise also gives habitats that look real. Comparing odd and even slices tells them apart.",
      trusts[0]?.verdict ? "That takes several slices with more than one habitat." : data.stability ? "That takes stability.split, and several slices." : runStability];
  }
  const own = median(known);
  const figures = `Odd and even slices, labelled apart, agree at ${fixed(own)}; noise that slices do not share gives about 0.`;
  if (own >= 0.4) return ["good", figures];
  return own >= 0.2 ? ["caution", figures, "Use the habitats' shares, and not their borders or pieces."] : ["poor", figures, "Do not read these habitats as tissue. Add a channel that shows more."];
}

function checkNoise() {
  const split = data.stability?.split;
  if (!split?.matched_noise) return checkSlices();
  const [own, noise] = [split.median_adjusted_rand_index, split.matched_noise.median_adjusted_rand_index];
  const figures = `Odd and even slices, fitted apart, agree at ${fixed(own)}. Simulated scans of the same noise, without any tissue, reach ${fixed(noise)}.`;
  if (own - noise >= 0.4) return ["good", figures];
  if (noise >= 0.3) return ["unknown", `${figures} These slices share too much of their noise for this test.`, "Compare with a repeat scan if you have one."];
  return own - noise >= 0.2 ? ["caution", figures, "Use the habitats' shares, and not their borders or pieces."] : ["poor", figures, "Do not read these habitats as tissue. Smooth more, as the recipe coherent does, or add a channel."];
}

function checkPatients() {
  if (!isKnown(data.trust?.explained)) return ["unknown", "That takes one model of several cases."];
  const figures = `Which case a voxel belongs to explains ${percent(data.trust.explained, 0)} of its habitat. From 50%, the habitats show differences between cases more than within them.`;
  return warned(TELLS_CASES).length === 0 ? ["good", figures] : ["poor", figures, `They may show scanners. Resample all cases alike, and ${["adaptive", "thresholds"].includes(clusteringMethod) ? "give each channel its modality" : "switch scaling.center_cases on"}.`];
}

function checkRim() {
  if (trusts.length === 0) return ["unknown", "This cannot be told for habitats that another tool has made."];
  const [low, high] = range(2).map((end) => percent(median(trusts.map((trust) => extentOf(trust.rim_shares.length > 0 ? trust.rim_shares : [0])[end])), 0));
  const figures = high === "0%" ? "No window reaches outside the region." :
    `Depending on the habitat, ${low} to ${high} of its voxels lie so near the outline that their texture window crosses it. A habitat counts as rim from 80%, if the others have under half as many.`;
  return warned(RIM).length === 0 ? ["good", figures] : ["caution", figures, "A habitat may show the outline. Switch haralick.masked, take a smaller window, or leave it out of conclusions."];
}

function checkShares() {
  if (trusts.length === 0) return ["unknown", "See the shares below."];
  const figures = `The largest habitat has ${percent(median(trusts.map((trust) => trust.largest_share)), 0)} of the voxels.`;
  if (warned(/some habitats are empty/).length > 0) return ["caution", figures, "A cut lies beyond all values. Check its unit."];
  return warned(ONE_HABITAT).length === 0 ? ["good", figures] : [data.trust ? "poor" : "caution", figures, "The others are outliers more than regions. Drop extreme voxels with preprocess.range, or ask for more habitats."];
}

function showVerdict() {
  const checks = [
    ["Structure in the images", checkStructure()], ...(trusts[0]?.verdict ? [["Distinct tissues", checkCount()]] : []),
    ["Stability", checkStability()], ["Independence of noise", checkNoise()],
    ["Independence of the patient", checkPatients()], ["Independence of the rim", checkRim()], ["Balance", checkShares()],
  ];
  const named = (state) => listed(checks.filter(([, [own]]) => own === state).map(([name]) => name.toLowerCase()));
  const state = Object.keys(STATES).find(named);
  const verdict = {
    poor: `Not as they are. These checks fail: ${named("poor")}.`,
    caution: `With care. These checks raise doubts: ${named("caution")}.`,
    unknown: checkNoise()[0] === "good" ? "They pass the checks that were made." : "Nothing here shows that yet. Odd and even slices have not been compared.",
    good: "They pass every check.",
  }[state];
  show("verdict", html("p", { class: `verdict ${state}` }, html("strong", {}, verdict), named("unknown") && ` Not measured: ${named("unknown")}.`, " No check shows that they matter for an outcome."),
    table(["Check", "Result", "Figure", "What to do"], checks.map(([name, [own, figures, advice]]) => [name, html("span", { class: `badge ${own}` }, STATES[own]), figures, advice])));
}

function warningBox(group) {
  const [{ text }] = group;
  const links = group.filter(({ entry }) => entry).map((own) => [caseLink(own.entry, `${own.entry.id}: ${own.text}`), " "]);
  const differ = group.some((own) => own.text !== text);
  const all = differ && html("details", {}, html("summary", {}, `All ${group.length} texts`),
    html("ul", {}, group.map((own) => html("li", {}, own.entry && [caseLink(own.entry), ": "], own.text))));
  return html("div", { class: "warning" }, links.length > 0 && html("strong", {}, `${counted(links.length, "case")}${differ ? ", such as" : ""}: `),
    text, html("div", {}, links.slice(0, 40), links.length > 40 && "…"), all);
}

function showWarnings() {
  const kinds = new Map();
  for (const warning of warnings) {
    const grave = GRAVE.findIndex((pattern) => pattern.test(warning.text));
    // Warnings of a kind differ in their files and numbers.
    const key = warning.text.replace(/\S+\.[a-z]\S*/gi, "").replace(/[-+.,\d ]+/g, "").slice(0, 44);
    if (!kinds.has(key)) kinds.set(key, { rank: grave < 0 ? GRAVE.length : grave, group: [] });
    kinds.get(key).group.push(warning);
  }
  const sorted = [...kinds.values()].sort((a, b) => a.rank - b.rank || b.group.length - a.group.length);
  const [grave, minor] = [true, false].map((first) => sorted.filter(({ rank }) => rank < GRAVE.length === first).map(({ group }) => warningBox(group)));
  const failures = data.failed.map(({ id, error }) => html("p", { class: "failure" }, `Case ${id} failed: ${error}`));
  const folded = (boxes, title) => boxes.length > 0 && html("details", {}, html("summary", {}, title), boxes);
  show("warnings", failures.slice(0, 3), folded(failures.slice(3), counted(failures.length - 3, "further failure")), grave,
    folded(minor, `${counted(minor.length, "kind")} of lesser warning`), failures.length + kinds.size === 0 && note("The run raised no warnings."));
}

function showStability() {
  const { stability } = data;
  if (!stability) return;
  const splits = stability.split?.matched_noise ? [["Odd against even slices", stability.split], ["The same on matched noise", stability.split.matched_noise]] : [];
  const kinds = Object.entries(stability.perturbations);
  const habitats = range(Math.min(stability.dice.length, 10));
  const withIcc = kinds.filter(([, result]) => result.icc);
  show("stability", html("details", {}, html("summary", {}, "Stability in detail"),
    html("ul", {}, (stability.verdict ?? []).map((text) => html("li", {}, text))),
    table(["", "Adjusted Rand index", "Median case", ...habitats.map((index) => `Dice ${index + 1}`)],
      [...splits, ...kinds.map(([kind, result]) => [`After ${perturbationWords(kind)}`, result])].map(([name, result]) =>
        [name, fixed(result.adjusted_rand_index), fixed(result.median_adjusted_rand_index), ...habitats.map((index) => fixed(result.dice?.[index]))])),
    note(`Means of ${counted(stability.settings.repeats, "repeat")}. The adjusted Rand index is 1 for the same habitats and 0 for unrelated ones. `,
      data.model && data.labelled > 1 && "Except for the slices, it is taken over all cases' voxels together, which flatters it when patients differ. The median case's figure is the stricter one."),
    withIcc.length > 0 && [table(["Feature", ...withIcc.map(([kind]) => `ICC, ${kind}`)],
      stability.feature_names.slice(0, 128).map((name, feature) => [spaced(name), ...withIcc.map(([, result]) => fixed(result.icc[feature]))])),
    note("Repeatability of each voxel's value; 1 is perfect.")]));
}

