// The methods paragraph, from the resolved settings.

const listed = (items) => (items.length < 2 ? `${items}` : `${items.slice(0, -1).join(", ")} and ${items.at(-1)}`);

function correctionSentences({ formula, preprocess: { bias_correction: bias, register: motion } }, first) {
  return [
    formula && `It was computed at each voxel as ${formula}, and voxels where that is undefined were excluded.`,
    bias && "The bias field was removed with N4 (Tustison et al. 2010), fitted to the foreground around the region.",
    (motion ?? "none") !== "none" && `It was registered onto ${first} with ${motion === "rigid" ? "a rigid" : "an affine"} transform, by Mattes mutual information within 30 mm of the region, in ITK.`,
  ];
}

function preprocessingSentences({ resample_mm: spacing, interpolation, range: limits, outlier_sigma: sigma, normalize, normalize_over: over, clip_percentiles: clip }, derived) {
  const baseline = { region: "the region", foreground: "the image's foreground", image: "the whole image", reference: "a reference tissue" }[over ?? "region"];
  const method = { linear: "linear", nearest: "nearest-neighbor", bspline: "cubic B-spline" }[interpolation];
  const bounds = limits ? [limits[0] !== null && `below ${limits[0]}`, limits[1] !== null && `above ${limits[1]}`].filter(Boolean) : [];
  return [
    spacing && !derived && `Images were resampled to ${spacing.map((step) => step ?? "native").join(" × ")} mm by ${method} interpolation.`,
    bounds.length > 0 && `Voxels with values ${bounds.join(" or ")} were excluded.`,
    sigma && `Voxels more than ${sigma} standard deviations from the region's mean were excluded.`,
    clip && `Intensities were clipped to the percentiles ${listed(clip)} of ${baseline}.`,
    normalize === "zscore" && (baseline === "the region" ? "Intensities were standardized within the region." : `Intensities were standardized by the mean and standard deviation of ${baseline}.`),
    normalize === "mean" && `Intensities were divided by the mean of ${baseline}.`,
  ];
}

function featureSentences({ features, haralick }, extras) {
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
  const names = (features ?? null) === null ? [haralick.features, extras].flat() : [features].flat();
  const plain = names.filter((name) => data.without_windows.includes(name));
  const single = names.filter((name) => !(name in sets) && !plain.includes(name)).map(spaced);
  const others = names.filter((name) => /^(firstorder|glrlm|glszm|gldm|ngtdm)/.test(name)).length;
  const textures = [...names.filter((name) => name in sets).map((name) => sets[name]), single.length > 0 && `the ${others > 0 ? "" : "co-occurrence "}features ${listed(single)}`].filter(Boolean);
  return [
    textures.length > 0 && textureSentence(listed(textures), haralick, others + plain.length < names.length),
    plain.length > 0 && `Each voxel's ${listed(plain.map(spaced))} ${textures.length > 0 ? "joined these features" : plain.length > 1 ? "were its features" : "was its feature"}.`,
    names.length === 0 && "It gave no features.",
  ];
}

function textureSentence(which, haralick, hasPairs) {
  const { levels, directions, dimensions } = haralick;
  const quantized = {
    full: "at the images' full dynamic range",
    bin_width: `with a fixed bin width of ${levels.width}`,
    bin_count: `with ${levels.count} bins over each region's range${levels.fence == null ? "" : `, limited to ${levels.fence} interquartile ranges beyond its quartiles,`}`,
    linear: `with ${levels.count} gray levels over each image's range`,
  }[levels.mode];
  const sides = [haralick.window_mm ?? haralick.window].flat();
  const windows = `${listed(sides.map((side) => Array(dimensions).fill(side).join(" × ")))} ${haralick.window_mm ? "mm " : ""}windows${haralick.masked ? " restricted to the region" : ""}`;
  const count = directions === "all" ? { 2: 4, 3: 13 }[dimensions] : directions.length;
  const joined = haralick.aggregation === "merged" ? "merged" : "and averaged";
  if (!hasPairs) return `At each voxel, ${which} were computed ${quantized} in ${windows}${/run|glrlm/.test(which) ? `, with runs ${joined.replace("and ", "")} over ${counted(count, "direction")}` : ""}.`;
  return `At each voxel, ${which} were computed ${quantized.replace(/,$/, "")}, from ${haralick.symmetric ? "symmetric" : "asymmetric"} matrices of pairs at distance ` +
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
  return `Features were ${fence == null ? "" : `limited to ${fence} interquartile ranges beyond their quartiles and `}${scaled}${perCase ? " within each case" : ""}` +
    (smoothing > 0 ? `, and smoothed inside the region with a Gaussian of ${smoothing} mm standard deviation.` : ".") +
    (method === "coherence" ? ` Each was then ${smoothing > 0 ? "" : "smoothed inside the region with a Gaussian whose width followed its image's noise, "}standardized, ` +
      "and weighted by its correlation between voxels whose windows did not overlap." : "");
}

function supervoxelSentence({ count, size_mm: size, compactness } = {}) {
  return (count || size) && `Each region was divided into ${count ? `about ${count} connected supervoxels` : `connected supervoxels of about ${size} mm`} ` +
    `by SLIC on the scaled features (compactness ${compactness}, distances in mm), and each supervoxel's mean was one sample.`;
}

function mapSentences({ som, clustering, seed }, trained, count) {
  const distance = som.distance[0].toUpperCase() + som.distance.slice(1);
  return `A ${som.rows} × ${som.columns} ${som.toroidal ? "toroidal " : ""}${som.lattice} self-organizing map was trained ${trained} for ${counted(som.epochs, `${som.mode} epoch`)} ` +
    `(${distance} distance, ${{ gaussian: "Gaussian", bubble: "bubble", mexican_hat: "Mexican-hat" }[som.neighborhood]} neighborhood, ` +
    `${{ pca: "principal-component", samples: "sampled", random: "random" }[som.init]} start, seed ${seed}). ` +
    `Its units${clustering.weights === "hits" ? ", weighted by their voxels," : ""} were grouped by Ward's method${clustering.refine ? " with k-means refinement" : ""}${clustering.restarts > 0 ? ` (best of ${clustering.restarts + 1} starts)` : ""} into ${count}`;
}

function modelSentences(config) {
  const { clustering, seed, study } = config;
  const supervoxels = supervoxelSentence(config.supervoxels);
  const sample = supervoxels ? "supervoxel" : "voxel";
  const trained = data.model ? `on ${counted(data.model.samples, sample)} of ${counted(data.model.training_cases, study.split ? "training case" : "case")}${study.balance === "cases" && data.model.training_cases > 1 ? ", equally many from each," : ""}` : "for each case";
  const count = clustering.habitats === "auto"
    ? `${data.model ? counted(data.model.habitats, "habitat") : "habitats"}, their number chosen from 2 to 10 by ${clusteringMethod === "gmm" ? "the Bayesian information criterion" : "the separation of the two closest clusters"}`
    : counted(clustering.habitats, "habitat");
  const starts = `best of ${counted(clustering.restarts || 10, "k-means++ start")}, seed ${seed}`;
  const [fitted, taken] = {
    som_ward: () => [mapSentences(config, trained, count), clustering.assign === "centroid" ? "the nearest centroid" : "its best matching unit"],
    kmeans: () => [`k-means (${starts}) was fitted ${trained} with ${count}`, "the nearest centroid"],
    gmm: () => [`A Gaussian mixture with full covariances, started from k-means (${starts}), was fitted ${trained} with ${count}`, "its most probable component"],
  }[clusteringMethod]();
  return [
    supervoxels,
    `${fitted}, and each ${sample}${data.applied ? " of the new cases" : ""} took the habitat of ${taken}.`,
    study.split && "Test cases were labelled with that model, and took no part in the scaling, the number of habitats or the training.",
    clustering.min_component > 1 &&
      `Connected pieces of under ${clustering.min_component} voxels were ${clustering.small_components === "merge" ? "merged into the habitat that they touched most" : "marked and left out"}.`,
  ];
}

function methodsText() {
  const config = data.config;
  const suv = "DICOM PET was converted to body-weight standardized uptake values (SUV).";
  // Set for all of several channels, it means whichever is PET.
  const anySuv = config.channel_order && Object.values(config.channels).every((keys) => keys.formula || keys.preprocess.suv);
  const sentences = (keys) => [keys.preprocess.suv && !anySuv && suv, ...correctionSentences(keys, config.channel_order?.[0]),
    ...preprocessingSentences(keys.preprocess, keys.formula), ...featureSentences(keys, config.extra_features),
    keys.scaling?.center_cases && keys.features?.length !== 0 && "Each case's median was subtracted from each feature.",
    (keys.weight ?? 1) !== 1 && `After scaling, these features were multiplied by ${keys.weight}.`];
  const channels = config.channel_order?.flatMap((name) => [`Channel ${name}:`, ...sentences(config.channels[name])]) ?? sentences(config);
  const widths = [config.rings_mm ?? []].flat();
  const rings = widths.length > 0 && `Peritumoral rings held the voxels outside the region within ${listed(widths)} mm of it.`;
  if (data.described) {
    const steps = (keys) => [keys.preprocess.suv && !anySuv && suv, ...correctionSentences(keys, config.channel_order?.[0]), ...preprocessingSentences(keys.preprocess, keys.formula)].filter(Boolean);
    const named = config.channel_order?.flatMap((name) => (steps(config.channels[name]).length > 0 ? [`Channel ${name}:`, ...steps(config.channels[name])] : []));
    return [`Habitats that had been found with another tool were described with chasm ${data.version}.`, anySuv && suv, ...(named ?? steps(config)), rings].filter(Boolean).join(" ");
  }
  return [
    `Habitats were computed with chasm ${data.version}, an independent implementation of the CHASM method (Rundo et al.)${(config.recipe ?? "classic") === "classic" ? "" : `, starting from its recipe "${config.recipe}"`}.`,
    anySuv && suv,
    ...channels,
    scalingSentence(config.scaling),
    ...modelSentences(config),
    rings,
  ].filter(Boolean).join(" ");
}

