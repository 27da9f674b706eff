// How each habitat of a dynamic scan takes up the contrast.

function valueAt(times, values, time) {
  const next = times.findIndex((own) => own >= time);
  if (next < 0 || !isKnown(values?.[next]) || (next === 0 && times[0] > time)) return null;
  return times[next] === time ? values[next] : values[next - 1] + ((values[next] - values[next - 1]) * (time - times[next - 1])) / (times[next] - times[next - 1]);
}

// The median of the cases' curves, at the times of a typical case. It ends where half of them have.
function medianCurves(series) {
  const end = median(series.map(({ times }) => times.at(-1)));
  const { times } = least(series, (own) => Math.abs(own.times.at(-1) - end));
  return range(Math.max(...series.map(({ habitats }) => habitats.length))).map((index) => {
    const having = series.filter(({ habitats }) => isKnown(habitats[index]?.[0]));
    return times.flatMap((time) => {
      const values = having.map((own) => valueAt(own.times, own.habitats[index], time)).filter(isKnown);
      return values.length > 0 && 2 * values.length >= having.length ? [[time, 100 * median(values)]] : [];
    });
  });
}

function curveFigures(entries, title) {
  const all = entries.flatMap((entry) => entry.curves ?? []);
  return [...new Set(all.map(({ channel }) => channel))].map((channel) => {
    const series = all.filter((own) => own.channel === channel);
    const curves = medianCurves(series);
    if (curves.flat().length === 0) return null;
    const x = scaleOf(...extentOf(curves.flat().map(([time]) => time)), 66, 330);
    const y = scaleOf(...extentOf([0, ...curves.flat().map(([, value]) => value)]), 186, 10);
    const lines = curves.map((points, index) => [
      svg("polyline", { points: points.map(([time, value]) => [x(time), y(value)]).join(" "), fill: "none", stroke: data.palette[index + 1], "stroke-width": 2 }),
      points.length <= 12 && points.map(([time, value]) => svg("circle", { cx: x(time), cy: y(value), r: 3, fill: data.palette[index + 1] })),
    ]);
    return figure(`${title} in ${channelNames[channel]}`,
      drawing(346, 244, axisUp(y, 66, 330, "enhancement (%)"), axisAcross(x, 10, 186, "time from the arrival (s)"), lines, legend(curves.length, 20, 234, 360)),
      `Each habitat's mean signal, against that before the contrast${series.length > 1 ? ", in the median case" : ""}.`);
  });
}
