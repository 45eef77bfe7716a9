// The charts. A limit is dashed, and is drawn only while the values come near enough for both to be seen.

const CHART_MS = 60000;

// What the charts keep of a comparison.
function chartPoint({seconds, servers, methods, pools}) {
  const perSecond = wanted => seconds ? sum(methods.map(method => calls(method.rates, wanted))) : NaN;
  const nameless = sum(Object.keys(NAMELESS).map(figure => total(servers, figure)));
  return {
    served: perSecond(isServed), rejected: perSecond(isRejected), failed: perSecond(isFailed) + nameless,
    wait: mean(methods, "queue_wait_seconds"), run: mean(methods, "handler_seconds"),
    pools: new Map(pools.map(pool => [pool.name, pool.figures])),
  };
}
const GAP = chartPoint({seconds: 0, servers: [], methods: [], pools: []});

const ofPool = figure => point => point.pools.get($("pool").value)?.[figure] ?? NaN;
const CHARTS = [
  {id: "rate", title: "Calls a second", format: rate, lines: [
    {name: "served", color: "blue", value: point => point.served},
    {name: "rejected", color: "orange", value: point => point.rejected},
    {name: "failed", color: "red", value: point => point.failed}]},
  {id: "times", title: "Mean time of a call", format: time, least: 1e-6, lines: [
    {name: "queue wait", color: "orange", value: point => point.wait},
    {name: "handler", color: "blue", value: point => point.run}]},
  {id: "busy", title: "Busy workers", format: count, lines: [
    {name: "busy", color: "blue", value: ofPool("active")},
    {name: "limit", color: "faint", value: ofPool("max_threads"), isLimit: true}]},
  {id: "queue", title: "Queue depth", format: count, lines: [
    {name: "waiting", color: "orange", value: ofPool("queue_depth")},
    {name: "limit", color: "faint", value: ofPool("max_queued"), isLimit: true}]},
];

for (const chart of CHARTS) {
  chart.canvas = element("canvas", {role: "img", ariaLabel: chart.title});
  const legends = chart.lines.map(line => element("span", {className: "legend"},
    element("i", {style: `background: var(--${line.color})`}), line.name + " ", line.latest = element("b", {})));
  $("charts").append(element("figure", {id: chart.id, className: "card"},
    element("figcaption", {}, element("h2", {}, chart.title), ...legends), chart.canvas));
}

// A round number at or above `value`, whose half is round too.
function ceiling(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return [1, 2, 3, 4, 6, 8, 10].map(step => step * power).find(top => top >= value && top !== 3);
}

function showLegends(point) {
  for (const chart of CHARTS)
    for (const line of chart.lines) setText(line.latest, chart.format(line.value(point)));
}

function draw(chart, points) {
  const {canvas} = chart, width = canvas.clientWidth, height = canvas.clientHeight;
  [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
  const pen = canvas.getContext("2d"), style = getComputedStyle(canvas);
  const color = name => style.getPropertyValue("--" + name);
  pen.scale(devicePixelRatio, devicePixelRatio);

  const highest = isLimit => Math.max(0, ...chart.lines.filter(line => !line.isLimit === !isLimit)
    .flatMap(line => points.map(line.value)).filter(Number.isFinite));
  const most = Math.max(highest(false), chart.least ?? 2);
  const top = ceiling(highest(true) <= 4 * most ? Math.max(most, highest(true)) : most);
  const left = 54, bottom = height - 17, end = performance.now();
  const x = at => width - (end - at) / CHART_MS * (width - left), y = value => bottom - value / top * (bottom - 7);

  Object.assign(pen, {font: `11px ${style.fontFamily}`, textAlign: "right", textBaseline: "middle", lineJoin: "round"});
  for (const level of [0, top / 2, top]) {
    pen.fillStyle = color("rule");
    pen.fillRect(left, Math.round(y(level)), width, 1);
    pen.fillStyle = color("faint");
    pen.fillText(chart.format(level), left - 6, y(level));
  }
  pen.fillText("now", width, height - 5);
  pen.textAlign = "left";
  pen.fillText(`${CHART_MS / 1000} s ago`, left, height - 5);

  for (const line of [...chart.lines].reverse()) {
    Object.assign(pen, {strokeStyle: color(line.color), fillStyle: color(line.color), lineWidth: line.isLimit ? 1 : 2});
    pen.setLineDash(line.isLimit ? [5, 4] : []);
    const runs = [[]];
    for (const point of points) {
      if (line.value(point) <= top) runs.at(-1).push([x(point.at), y(line.value(point))]);
      else runs.push([]);
    }
    for (const run of runs.filter(run => run.length))
      drawRun(pen, run.length > 1 ? run : [[run[0][0] - 3, run[0][1]], run[0]], line.isLimit ? null : bottom);
  }
}

function drawRun(pen, run, fillTo) {
  pen.beginPath();
  for (const place of run) pen.lineTo(...place);
  pen.stroke();
  if (fillTo === null) return;
  pen.lineTo(run.at(-1)[0], fillTo);
  pen.lineTo(run[0][0], fillTo);
  pen.globalAlpha = 0.1;
  pen.fill();
  pen.globalAlpha = 1;
}
