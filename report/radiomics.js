// The sentences of the methods on filters, descriptors and their bins.

const followsPyRadiomics = () => data.config.conventions === "pyradiomics";

function filterWords(given, isDescribed = false) {
  const own = typeof given === "string" ? { type: given } : given;
  const all = (value) => listed([value].flat());
  const isTheirs = isDescribed && followsPyRadiomics() && ["log", "wavelet"].includes(own.type);
  const isTurned = own.type === "gabor" && (own.angle === undefined || own.angle_step !== undefined);
  const pooling = own.invariance ?? (isTurned ? "mean" : "none");
  const [name, ...details] = {
    mean: () => ["a mean filter", `${all(own.size ?? 3)} voxels wide`],
    log: () => ["a Laplacian of Gaussian", `σ ${all(own.sigma_mm)} mm`, isTheirs ? "recursive" : `cut at ${all(own.truncate ?? 4)} σ`],
    laws: () => [`Laws' kernels ${all(own.kernels)}`, isKnown(own.energy) && `energy over a distance of ${all(own.energy)} voxels`],
    gabor: () => ["a Gabor filter's modulus", `σ ${all(own.sigma_mm)} mm`, `wavelength ${all(own.wavelength_mm)} mm`, `γ ${all(own.gamma ?? 1)}`,
      pooling === "none" ? `angle ${all(own.angle ?? 0)}°` : `angles in steps of ${all(own.angle_step ?? 45)}°`],
    wavelet: () => [`the undecimated ${all(own.family ?? "coif1")} wavelet`, `level ${all(own.level ?? 1)}`, own.start_level && `from level ${own.start_level}`, own.band ? `band ${all(own.band)}` : "all bands"],
    simoncelli: () => ["Simoncelli's wavelet", `level ${all(own.level ?? 1)}`],
    gradient: () => ["the gradient's magnitude"],
  }[own.type]?.() ?? [`the ${own.type.replace("squareroot", "square root")} of each voxel`];
  const isStandard = !isTheirs && details.length > 0;
  const isFlat = own.dimensions === 2 || own.band?.length === 2 && !Array.isArray(own.band) || own.kernels?.length === 4 && !Array.isArray(own.kernels);
  const notes = [
    ...details,
    details.length > 0 && (isFlat ? "2D" : "3D"),
    pooling !== "none" && `${pooling === "max" ? "maximum" : "mean"} over rotations`,
    isStandard && `${own.type === "simoncelli" ? "periodic" : all(own.padding ?? "mirror")} padding`,
    isDescribed && (own.bin_width ? `bin width ${own.bin_width}` : `${own.bin_count ?? 32} bins over the region's range`),
    isStandard && "Whybra et al. 2024",
  ].filter(Boolean);
  return notes.length > 0 ? `${name} (${notes.join("; ")})` : name;
}

function descriptorSentences(keys, bins, unit) {
  if (!bins) return [];
  const [names, filters] = [[data.config.descriptors ?? []].flat(), [keys.filters ?? []].flat()];
  const levels = bins.width ? `a fixed bin width of ${inUnit(bins.width, unit)}` : bins.count ? `${bins.count} bins over the region's range` : "the gray levels of its maps, or else its whole values";
  return [
    `The region and each habitat were described by ${names.length > 0 ? `the features ${listed(names.map(featureWords))}` : "co-occurrence features"}, with ${levels}.`,
    filters.length > 0 && `These features were also taken after ${listed(filters.map((own) => filterWords(own, true)))}.`,
  ];
}

function conventionSentence({ pyradiomics: own }) {
  return followsPyRadiomics() && "Preprocessing, filters and region features follow the conventions of PyRadiomics 3.0.1 (van Griethuysen et al. 2017), and each habitat was binned by itself." +
    (isKnown(own.remove_outliers) ? ` Standardized intensities were limited to ±${own.remove_outliers}.` : "") +
    (own.normalize_scale !== 1 ? ` Standardized intensities were multiplied by ${own.normalize_scale}.` : "") +
    (isKnown(own.pad_distance) ? ` Filters saw ${own.pad_distance} voxels around the mask's box.` : "");
}
