// How each patient changes from visit to visit.

// Those with several visits, each with their cases in order.
function followedPatients() {
  const patients = new Map();
  for (const entry of data.cases.filter(({ visit }) => visit > 0)) patients.set(entry.patient, [...(patients.get(entry.patient) ?? []), entry]);
  return [...patients.values()].filter((visits) => visits.length > 1).map((visits) => visits.sort((a, b) => a.visit - b.visit));
}

function courseFigure(patients, title, name, measure, color) {
  const courses = patients.map((visits) => visits.filter((entry) => isKnown(measure(entry))));
  const cases = courses.flat();
  if (cases.length === 0) return null;
  const last = Math.max(...cases.map(({ visit }) => visit));
  const x = scaleOf(1, last, 80, 316, 1);
  const y = scaleOf(0, Math.max(...cases.map(measure)), 186, 10);
  const path = (points, stroke, more) => svg("polyline", { points: points.map(([visit, value]) => [x(visit), y(value)]).join(" "), fill: "none", stroke, ...more });
  const medians = range(last).map((index) => [index + 1, median(cases.filter(({ visit }) => visit === index + 1).map(measure))]).filter(([, value]) => isKnown(value));
  return figure(title, drawing(346, 224, axisUp(y, 66, 330, name), axisAcross(x, 10, 186, "visit"),
    courses.map((visits) => path(visits.map((entry) => [entry.visit, measure(entry)]), color, { "stroke-width": 1.4, opacity: 0.7 })),
    patients.length > 2 && path(medians, INK, { "stroke-width": 3 }),
    cases.map((entry) => svg("circle", { cx: x(entry.visit), cy: y(measure(entry)), r: 3.5, fill: color, class: "row", onclick: () => caseLink(entry).click() },
      svg("title", {}, `${entry.id}: ${short(measure(entry))}`)))));
}

function showVisits() {
  const patients = followedPatients();
  if (patients.length === 0) return;
  show("visits", html("h3", {}, "How do they change between visits?"),
    note(`Each line is one of ${counted(patients.length, "patient")}${patients.length > 2 ? ", and the dark one is their median" : ""}. changes.csv has the numbers. `,
      isRelative ? "These habitats are relative to each scan's own lesion, so their shares miss a change of the whole lesion." : "A change means something only if it exceeds that of a repeat scan."),
    html("div", { class: "figures" }, courseFigure(patients, "Volume at each visit", "volume (ml)", (entry) => entry.voxels * voxelMl(entry), MUTED),
      range(Math.min(mostHabitats, 12)).map((index) =>
        courseFigure(patients, `Share of ${habitatTitle(index + 1).replace("H", "h")}`, "share (%)", (entry) => (entry.divides_noise ? null : 100 * shareOf(entry, index)), data.palette[index + 1]))));
}
