// The methods, from the resolved settings.

// By how the text cites them.
const REFERENCES = {
  "Achanta et al. 2012": "Achanta R, Shaji A, Smith K, Lucchi A, Fua P, Süsstrunk S. SLIC superpixels compared to state-of-the-art superpixel methods. IEEE Trans Pattern Anal Mach Intell 2012;34:2274–2282.",
  "Arthur and Vassilvitskii 2007": "Arthur D, Vassilvitskii S. k-means++: the advantages of careful seeding. Proc ACM-SIAM Symp Discrete Algorithms 2007:1027–1035.",
  "Dempster et al. 1977": "Dempster AP, Laird NM, Rubin DB. Maximum likelihood from incomplete data via the EM algorithm. J R Stat Soc Series B 1977;39:1–38.",
  "Haralick et al. 1973": "Haralick RM, Shanmugam K, Dinstein I. Textural features for image classification. IEEE Trans Syst Man Cybern 1973;SMC-3:610–621.",
  "van Griethuysen et al. 2017": "van Griethuysen JJM, Fedorov A, Parmar C, et al. Computational radiomics system to decode the radiographic phenotype. Cancer Res 2017;77:e104–e107.",
  "Hubert and Arabie 1985": "Hubert L, Arabie P. Comparing partitions. J Classif 1985;2:193–218.",
  "Kohonen 1990": "Kohonen T. The self-organizing map. Proc IEEE 1990;78:1464–1480.",
  "Mattes et al. 2003": "Mattes D, Haynor DR, Vesselle H, Lewellen TK, Eubank W. PET-CT image registration in the chest using free-form deformations. IEEE Trans Med Imaging 2003;22:120–128.",
  "Otsu 1979": "Otsu N. A threshold selection method from gray-level histograms. IEEE Trans Syst Man Cybern 1979;9:62–66.",
  "Rundo et al. 2021": "Rundo L, Tangherloni A, Cazzaniga P, et al. A CUDA-powered method for the feature extraction and unsupervised analysis of medical images. J Supercomput 2021;77:8514–8531.",
  "Tustison et al. 2010": "Tustison NJ, Avants BB, Cook PA, et al. N4ITK: improved N3 bias correction. IEEE Trans Med Imaging 2010;29:1310–1320.",
  "Ward 1963": "Ward JH. Hierarchical grouping to optimize an objective function. J Am Stat Assoc 1963;58:236–244.",
  "Whybra et al. 2024": "Whybra P, Zwanenburg A, Andrearczyk V, et al. The Image Biomarker Standardization Initiative: standardized convolutional filters for reproducible radiomics and enhanced clinical insights. Radiology 2024;310:e231319.",
  "Zwanenburg et al. 2020": "Zwanenburg A, Vallières M, Abdalah MA, et al. The Image Biomarker Standardization Initiative: standardized quantitative radiomics for high-throughput image-based phenotyping. Radiology 2020;295:328–338.",
};

function correctionSentences({ formula, filter, preprocess: { bias_correction: bias, register: motion } }, first) {
  return [
    formula && `It was computed at each voxel as ${formula}, and voxels where that is undefined were excluded.`,
    filter && `It was computed from ${filter.of ?? first}, after its preprocessing, with ${filterWords(filter)}.`,
    bias && `The bias field was removed with N4 (Tustison et al. 2010), fitted to the foreground around the region.`,
    (motion ?? "none") !== "none" && `It was registered onto ${first} with ${motion === "rigid" ? "a rigid" : "an affine"} transform, by mutual information (Mattes et al. 2003) within 30 mm of the region.`,
  ];
}

const KINETIC_WORDS = {
  peak_enhancement: "the highest enhancement",
  time_to_peak: "the time from the arrival to the highest enhancement",
  wash_in: "the highest enhancement divided by its time from the arrival",
  wash_out: "the fall in enhancement from the peak to the last volume, divided by the time between them",
  area: "the area under the enhancement curve from the arrival on, by the trapezoidal rule",
  early_enhancement: "the enhancement of the first volume after the baseline",
  signal_enhancement_ratio: "the enhancement of the first volume after the baseline, divided by that of the last",
};

function kineticSentences({ kinetic }, channel) {
  if (kinetic) return [`It was ${KINETIC_WORDS[kinetic.map]}, in each voxel of ${kinetic.of ?? channelNames[0]}.`];
  const series = data.cases.flatMap((entry) => entry.curves ?? []).filter((own) => own.channel === channel);
  if (series.length === 0) return [];
  const span = (measure) => [...new Set(extentOf(series.map(measure)).map(short))].join(" to ");
  const isFound = channelKeys.every((keys) => typeof keys.kinetic?.baseline !== "number");
  return [
    `It was a series of ${span((own) => own.volumes)} volumes, of which the first ${span((own) => own.baseline)} formed the baseline${isFound ? " (where a case did not state that, as the region's mean signal showed it)" : ""}.`,
    `The contrast's arrival was taken as the time of the last baseline volume, and the series went on for ${span((own) => own.times.at(-1))} s after it.`,
    "Enhancement was the signal divided by its mean over the baseline, less 1.",
    series.some((own) => own.volumes > 15) && "Curves of over 15 volumes were smoothed by local linear regression, with a biweight kernel that reached 15 s, and at least 2.5 intervals, either way.",
  ];
}

function spacingText(spacing) {
  const steps = [spacing].flat();
  if (steps.length === 1) return `isotropic voxels of ${steps[0]} mm`;
  return steps.includes(null) ? listed(steps.flatMap((step, axis) => (step === null ? [] : `${step} mm along ${"xyz"[axis]}`))) : `${steps.join(" × ")} mm`;
}

function preprocessingSentences({ resample_mm: spacing, interpolation, range: limits, range_mode: mode, outlier_sigma: sigma, normalize, normalize_over: over, clip_percentiles: clip }, derived, unit) {
  const baseline = { region: "the region", foreground: "the image's foreground", image: "the whole image", reference: "a reference tissue" }[over ?? "region"];
  const common = data.common_spacing?.slice(0, channelKeys.some((keys) => keys.haralick.dimensions === 3) ? 3 : 2).map((step) => fixed(step)).join(" × ");
  const method = { linear: "linear", nearest: "nearest-neighbor", bspline: "cubic B-spline" }[interpolation];
  const bound = (limit) => ({ relative: `${limit} times the region's maximum`, sigma: `${limit} standard deviations from the region's mean` })[mode] ?? inUnit(limit, unit);
  const bounds = Array.isArray(limits) ? [limits[0] !== null && `below ${bound(limits[0])}`, limits[1] !== null && `above ${bound(limits[1])}`].filter(Boolean) : [];
  return [
    Array.isArray(spacing) && !derived && `Images were resampled to ${spacingText(spacing)} by ${method} interpolation.`,
    common && !derived && `Since the cases differed in spacing, images were resampled to the median ${common} mm by ${method} interpolation.`,
    limits === "auto" && "Fat, air and bone (under −45 or over 200 HU in 3 × 3 pixels) and the pixels around them were excluded, unless they were over a third of the region.",
    bounds.length > 0 && `Voxels with values ${bounds.join(" or ")} were excluded.`,
    sigma && `Voxels more than ${sigma} standard deviations from the region's mean were excluded.`,
    clip && `Intensities were clipped to the percentiles ${listed(clip)} of ${baseline}.`,
    normalize === "zscore" && (baseline === "the region" ? "Intensities were standardized within the region." : `Intensities were standardized by the mean and standard deviation of ${baseline}.`),
    normalize === "relative" && "Intensities were scaled so that the image's background (its 2nd percentile) was 0 and the mean of its foreground 1.",
    normalize === "mean" && `Intensities were divided by the mean of ${baseline}.`,
  ];
}

const FAMILY_WORDS = { firstorder: "first-order", glrlm: "GLRLM", glszm: "GLSZM", gldm: "GLDM", ngtdm: "NGTDM" };
const featureWords = (name) => spaced(name).replace(/^\w+/, (word) => FAMILY_WORDS[word] ?? word);

function featureSentences({ features, haralick }, unit) {
  const sets = {
    chasm: "the 16 Haralick features of the CHASM method",
    ibsi: "the 25 co-occurrence features of the IBSI",
    glcm: "the 25 co-occurrence features of the IBSI",
    firstorder: "18 first-order features",
    glrlm: "16 run-length features",
    glszm: "16 size-zone features",
    gldm: "14 dependence features",
    ngtdm: "5 neighborhood gray-tone difference features",
    pyradiomics: "92 first-order, co-occurrence, run-length, size-zone, dependence and neighborhood gray-tone difference features",
    pair: "the mean, roughness, grain and skew of voxel pairs",
  };
  const names = [features].flat();
  const plain = names.filter((name) => data.without_windows.includes(name));
  const single = names.filter((name) => !(name in sets) && !plain.includes(name)).map(featureWords);
  const others = names.filter((name) => /^(firstorder|glrlm|glszm|gldm|ngtdm)/.test(name)).length;
  const textures = [...names.filter((name) => name in sets).map((name) => sets[name]), single.length > 0 && `the ${others > 0 ? "" : "co-occurrence "}feature${single.length > 1 ? "s" : ""} ${listed(single)}`].filter(Boolean);
  return [
    textures.length > 0 && textureSentence(listed(textures), haralick, others + plain.length < names.length, unit),
    plain.length > 0 && `Each voxel's ${listed(plain.map(featureWords))} ${textures.length > 0 ? (plain.length > 1 ? "were further features" : "was a further feature") : plain.length > 1 ? "were its features" : "was its feature"}.`,
    names.length === 0 && "It gave no features.",
  ];
}

function textureSentence(which, haralick, hasPairs, unit) {
  const computed = /^the (co-occurrence )?feature /.test(which) ? "was computed" : "were computed";
  const { levels, directions, dimensions } = haralick;
  const quantized = {
    full: "at the images' full dynamic range",
    bin_width: `with a fixed bin width of ${inUnit(levels.width, unit)}`,
    bin_count: `with ${levels.count} bins over each region's range${!isKnown(levels.fence) ? "" : `, limited to ${levels.fence} interquartile ranges beyond its quartiles,`}`,
    linear: `with ${levels.count} gray levels over each image's range`,
  }[levels.mode];
  const sides = [haralick.window_mm ?? haralick.window].flat();
  const windows = `${listed(sides.map((side) => Array(dimensions).fill(side).join(" × ")))} ${haralick.window_mm ? "mm" : "voxel"} windows${haralick.masked ? " restricted to the region" : ""}`;
  const count = directions === "all" ? { 2: 4, 3: 13 }[dimensions] : directions.length;
  const joined = haralick.aggregation === "merged" ? "merged" : "and averaged";
  if (!hasPairs) return `At each voxel, ${which} ${computed} ${quantized} in ${windows}${/run|glrlm/.test(which) ? `, with runs ${joined.replace("and ", "")} over ${counted(count, "direction")}` : ""}.`;
  return `At each voxel, ${which} ${computed} ${quantized.replace(/,$/, "")}, from ${haralick.symmetric ? "symmetric" : "asymmetric"} co-occurrence matrices (Haralick et al. 1973) at distance ` +
    `${listed([haralick.offsets ?? haralick.distance].flat())} in ${windows}, ${joined} over ${haralick.offsets ? "all offsets" : counted(count, "direction")}.`;
}

function scalingSentence({ method, per_case: perCase, smooth_mm: smoothing, fence }) {
  const scaled = {
    robust: "centred on their median, divided by their interquartile range, asinh-transformed and standardized",
    zscore: "standardized",
    minmax: "scaled to the range 0 to 1",
    none: "left unscaled",
    coherence: "centred on their median, divided by twice their interquartile range and asinh-transformed",
  }[method];
  return `Features were ${!isKnown(fence) ? "" : `limited to ${fence} interquartile ranges beyond their quartiles and `}${scaled}${perCase ? " within each case" : ""}` +
    (smoothing > 0 ? `, and smoothed inside the region with a Gaussian of ${smoothing} mm standard deviation.` : ".") +
    (method === "coherence" ? ` Each was then ${smoothing > 0 ? "" : "smoothed inside the region with a Gaussian whose width followed its image's noise, "}standardized, ` +
      "and weighted by its correlation between voxels whose windows did not overlap." : "");
}

function supervoxelSentence({ count, size_mm: size, compactness } = {}) {
  return (count || size) && `Each region was divided into ${count ? `about ${count} connected supervoxels` : `connected supervoxels of about ${size} mm`} ` +
    `by SLIC (Achanta et al. 2012) on the scaled features, with compactness ${compactness} and distances in mm, and each supervoxel's mean was one sample.`;
}

function mapSentences({ som, clustering, seed }, trained, count) {
  const distance = som.distance[0].toUpperCase() + som.distance.slice(1);
  return `A ${som.rows} × ${som.columns} ${som.toroidal ? "toroidal " : ""}${som.lattice} self-organizing map (Kohonen 1990) was trained ${trained} for ${counted(som.epochs, `${som.mode} epoch`)} ` +
    `(${distance} distance, ${{ gaussian: "Gaussian", bubble: "bubble", mexican_hat: "Mexican-hat" }[som.neighborhood]} neighborhood, ` +
    `${{ pca: "principal-component", samples: "sampled", random: "random" }[som.init]} start, seed ${seed}). ` +
    (som.sampling === "growing" && som.epochs >= 10 ? "Where samples were many, all but the last three epochs took a seeded part of them, of at least a 32nd and then an eighth. " : "") +
    `Its units${clustering.weights === "hits" ? ", weighted by their voxels," : ""} were grouped by Ward's method (Ward 1963)${clustering.refine ? " with k-means refinement" : ""}${clustering.restarts > 0 ? ` (best of ${clustering.restarts + 1} starts)` : ""} into ${count}`;
}

const VERDICT_WORDS = { one: "one tissue", distinct: "distinct tissues", continuum: "a continuum", unknown: "no verdict, as the regions were too small" };

function adaptiveSentences(trained) {
  const { model } = data;
  const given = data.config.clustering.habitats;
  const verdict = data.trust?.verdict;
  const kind = verdict?.kind === "distinct" && verdict.counted === model.habitats ? "a self-organizing map with Ward's method and k-means refinement"
    : model?.is_mixture ? "a Gaussian mixture (Dempster et al. 1977)" : "k-means";
  const isAbsolute = !isRelative && channelKeys.every((keys) => keys.preprocess.normalize === "none");
  return `${isAbsolute ? "Intensities kept their absolute level, while texture" : "Texture"} features were taken relative to each case's own. ` +
    "All features were centred on their median, divided by twice their interquartile range, asinh-transformed, and weighted by their correlation between voxels about six pixels apart. " +
    "Those with almost none were left out, as was the texture of any channel much coarser than the first. " +
    "Tissues were counted from the eigenvalues of such pairs' co-occurrence in 16 clusters of a self-organizing map (Kohonen 1990; Ward 1963)" +
    `${verdict ? `, which gave ${verdict.kind === "distinct" ? `${verdict.counted} ` : ""}${VERDICT_WORDS[verdict.kind]}` : ""}. ` +
    `The features were smoothed inside the region with Gaussians ${model ? `of up to ${fixed(Math.max(...model.smoothing_mm))} mm standard deviation` : "whose width followed the noise"}. ` +
    `${model ? `A model of ${counted(model.habitats, "habitat")}` : `A model${given === "auto" ? "" : ` of ${counted(given, "habitat")}`}`} was fitted ${trained}${model ? ` by ${kind}` : ""}${model?.has_offsets ? " with an offset for each case" : ""}`;
}

// The cuts of each channel: a rule's name, numbers, or nothing.
const cutsOf = (channel) => {
  const { cuts } = data.config.clustering;
  if (cuts === null || typeof cuts !== "object" || Array.isArray(cuts)) return channelKeys[channel].features.length > 0 ? cuts : null;
  return Object.entries(cuts).find(([name]) => name.toLowerCase() === channelNames[channel].toLowerCase())?.[1];
};
const cutChannels = () => range(channelNames.length).filter((channel) => isKnown(cutsOf(channel)));

function thresholdSentences(trained) {
  const cuts = cutChannels().map((channel) => {
    const [given, found] = [cutsOf(channel), data.model?.cuts[channel]];
    const rule = { otsu: "Otsu's threshold (Otsu 1979)", median: "the median" }[given];
    const values = inUnit(listed(rule ? (found ?? []).map((value) => Number(value.toPrecision(4))) : [given].flat()), data.units[channel]);
    return `${channelNames[channel].replace(/^image$/, "the image")} at ${rule ? `${rule}${found ? `, ${values}` : ""}` : values}`;
  });
  const isFitted = cutChannels().some((channel) => typeof cutsOf(channel) === "string");
  return `Habitats were defined by cutting ${cuts.join("; and ")}. ${isFitted ? `The cuts were determined ${trained.replace(/,$/, "")}. ` : ""}A value at a cut counted as above it`;
}

function modelSentences(config) {
  const { clustering, seed, study } = config;
  const supervoxels = supervoxelSentence(config.supervoxels);
  const sample = supervoxels ? "supervoxel" : "voxel";
  const trained = data.model ? `on ${counted(data.model.samples, sample)} of ${counted(data.model.training_cases, study.split ? "training case" : "case")}${(study.balance === "cases" || clusteringMethod === "adaptive") && data.model.training_cases > 1 ? ", equally many from each," : ""}` : "for each case";
  const count = clustering.habitats === "auto"
    ? `${data.model ? counted(data.model.habitats, "habitat") : "habitats"}, their number chosen from 2 to 10 by ${clusteringMethod === "gmm" ? "the Bayesian information criterion" : "the separation of the two closest clusters"}`
    : counted(clustering.habitats, "habitat");
  const starts = `best of ${counted(clustering.restarts || 10, "k-means++ start")}, seed ${seed}; Arthur and Vassilvitskii 2007`;
  const [fitted, taken] = {
    som_ward: () => [mapSentences(config, trained, count), clustering.assign === "centroid" ? "the nearest centroid" : "its best matching unit"],
    kmeans: () => [`A k-means model (${starts}) was fitted ${trained} with ${count}`, "the nearest centroid"],
    gmm: () => [`A Gaussian mixture with full covariances (Dempster et al. 1977), started from k-means (${starts}), was fitted ${trained} with ${count}`, "its most probable component"],
    adaptive: () => [adaptiveSentences(trained), "highest probability after mean-field rounds of a Potts model on the unsmoothed features"],
    thresholds: () => [thresholdSentences(trained), "its combination of levels"],
  }[clusteringMethod]();
  return [
    supervoxels,
    `${fitted}, and each ${sample}${data.applied ? " of the new cases" : ""} took the habitat of ${taken}.`,
    study.split && "Test cases were labelled with that model, and took no part in the scaling, the number of habitats or the training.",
    study.visit && "All of a patient's visits were labelled with that one model, and changes were taken from the first visit.",
    clustering.min_component > 1 &&
      `Connected pieces of under ${clustering.min_component} voxels were ${clustering.small_components === "merge" ? "merged into the habitat that they touched most" : "marked and left out"}.`,
  ];
}

function stabilitySentences() {
  if (!data.stability) {
    return [isKnown(data.trust?.split) && `Odd and even slices that were labelled apart agreed with an adjusted Rand index (Hubert and Arabie 1985) of ${fixed(data.trust.split)} in the median case.`];
  }
  const { perturbations, split, settings } = data.stability;
  const results = Object.entries(perturbations).map(([kind, own]) => `${fixed(own.median_adjusted_rand_index)} after ${perturbationWords(kind)}`);
  return [
    results.length > 0 && `For stability, the analysis was repeated ${settings.repeats === 1 ? "once" : `${settings.repeats} times`} under each perturbation. ` +
      `The median case's adjusted Rand index (Hubert and Arabie 1985) was ${listed(results)}.`,
    split?.matched_noise && `Habitats that were fitted to the odd and to the even slices apart agreed with an adjusted Rand index of ${fixed(split.median_adjusted_rand_index)}, ` +
      `against ${fixed(split.matched_noise.median_adjusted_rand_index)} in noise of matched strength and grain.`,
  ];
}

function channelSentences(keys, channel, anySuv) {
  // A table's unit is that after normalizing, and the range's is that before.
  const [normalized, unit] = [keys.preprocess.normalize !== "none", data.units[channel]];
  return [
    convertsPet(keys, channel) && !anySuv && SUV_SENTENCE,
    ...kineticSentences(keys, channel),
    ...correctionSentences(keys, channelNames[0]),
    ...preprocessingSentences(keys.preprocess, isDerived(keys), normalized ? "" : unit),
    ...(data.described ? [] : [
      ...featureSentences(keys, normalized ? "" : unit),
      keys.scaling?.center_cases && keys.features?.length !== 0 && "Each case's median was subtracted from each feature.",
      (keys.weight ?? 1) !== 1 && `After scaling, these features were multiplied by ${keys.weight}.`,
    ]),
    ...descriptorSentences(keys, data.bins[channel], unit),
  ];
}

const convertsPet = ({ preprocess: { suv } }, channel) => suv === true || (suv === "auto" && data.converted_pet[channel]);

const SUV_SENTENCE = "DICOM PET was converted to body-weight standardized uptake values (SUV).";

function methodsParagraphs() {
  const { config } = data;
  // Set for all of several channels, it means whichever is PET.
  const anySuv = config.channel_order && Object.values(config.channels).every((keys) => isDerived(keys) || keys.preprocess.suv === true);
  const channels = config.channel_order?.map((name, channel) => {
    const sentences = channelSentences(config.channels[name], channel, anySuv).filter(Boolean);
    return sentences.length > 0 ? [`The channel ${channelTitle(channel)} was processed as follows.`, ...sentences] : [];
  }) ?? [channelSentences(config, 0, false)];
  const widths = [config.rings_mm ?? []].flat();
  const recipe = ["classic", "plain"].includes(config.recipe ?? "classic") ? "" : `, starting from its recipe "${config.recipe}"`;
  return [
    [data.described
      ? `Habitats that had been found with another tool were described with chasm ${data.version}.`
      : `Habitats were computed with chasm ${data.version}, an independent implementation of the CHASM method (Rundo et al. 2021)${recipe}.`,
    "Standard texture features follow the definitions of the IBSI (Zwanenburg et al. 2020).", conventionSentence(config), anySuv && SUV_SENTENCE],
    ...channels,
    [...(data.described ? [] : [!["adaptive", "thresholds"].includes(clusteringMethod) && scalingSentence(config.scaling), ...modelSentences(config)]),
      widths.length > 0 && `Peritumoral rings held the voxels outside the region within ${listed(widths)} mm of it.`],
    stabilitySentences(),
  ].map((sentences) => sentences.filter(Boolean).join(" ")).filter(Boolean);
}

function showMethods() {
  const paragraphs = methodsParagraphs();
  const cited = Object.keys(REFERENCES).filter((name) => paragraphs.some((text) => text.includes(name)));
  show("methods-text", paragraphs.map((text) => html("p", {}, text)));
  show("references", cited.map((name) => html("li", {}, REFERENCES[name])));
}

