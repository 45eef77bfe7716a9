// Polls "metrics", "diagnosis" and "calls", and shows them. Figures are either fresh or marked as stale, and no rate or
// line spans an outage or a restart.

const POLL_MS = 1000, SECOND_LOOK_MS = 250, FRESH_MS = 1750, PATIENCE_MS = 10000, WINDOW_MS = 5000;
const NOTABLE_SHARE = 0.01;

let scrapes = [], points = [], chosenPool, staleTimer, answeredAt = new Date();

// Until one is chosen, the charts follow the handlers' pool that has had the longest queue, or else the most workers.
function listPools({pools, methods}) {
  const select = $("pool"), names = pools.map(pool => pool.name);
  if (JSON.stringify(names) !== JSON.stringify([...select.options].map(option => option.value)))
    select.replaceChildren(...names.map(name => new Option(name, name)));
  const load = name => sum(points.map(({pools}) => pools.get(name)?.queue_depth * 1e3 + pools.get(name)?.active || 0));
  const serving = names.filter(name => methods.some(method => method.pool === name));
  select.value = names.includes(chosenPool) ? chosenPool : serving.sort((a, b) => load(b) - load(a))[0] ?? names[0];
}

function showTotals(servers) {
  const all = (figure, of) => servers.length ? total(servers, figure, of) : NaN;
  const totals = {
    "connections": count(all("connections", "figures")),
    "in": byteRate(all("received_bytes_total")),
    "out": byteRate(all("sent_bytes_total")),
    "buffered": bytes(all("buffered_bytes", "figures")),
    "loop lag": time(mean(servers, "loop_lag_seconds")),
  };
  $("totals").replaceChildren(...Object.entries(totals).flatMap(
    ([name, text], i) => [`${i ? " · " : ""}${name} `, element("b", {}, text)]));
}

// Green needs more than this server's word on the last two seconds: nothing else on the page may contradict it.
function showVerdict(diagnosis, view) {
  const others = view.servers.length > 1 ? view.servers : [];
  const troubled = others.filter(server => !server.figures["condition:no_bottleneck"]);
  const isWary = troubled.length || failures(view).some(({share}) => share >= NOTABLE_SHARE)
    || view.clients.some(client => client.figures.failing);
  $("verdict").dataset.state = !diagnosis.startsWith("no bottleneck:") ? "bad" : isWary ? "wary" : "clear";
  setText($("diagnosis"), diagnosis.trim());
  $("others").hidden = !others.length;
  setText($("others"), [`That is the server of this admin port, one of ${others.length} in the process.`,
    ...troubled.map(server => `${server.name}: ${conditionOf(server)}.`)].join(" "));
}

function drawCharts() {
  points = points.filter(point => performance.now() - point.at <= CHART_MS);
  for (const chart of CHARTS) draw(chart, points);
}

function markStale() {
  document.body.classList.add("stale");
  document.title = `(no answer) spry ${$("addresses").textContent}`;
  const since = answeredAt.toLocaleTimeString();
  setText($("diagnosis"), `no answer since ${since}: the server has stopped, is frozen, or cannot be reached`);
  setText($("window"), `The tables are stale: they are from ${since}.`);
  $("others").hidden = true;
  showTotals([]);
  showLegends(GAP);
  drawCharts();
  clearTimeout(staleTimer);
  staleTimer = setTimeout(markStale, POLL_MS);
}

function markFresh({seconds, servers}) {
  answeredAt = new Date();
  document.body.classList.remove("stale");
  setText($("addresses"), servers.map(server => server.name).join(", "));
  document.title = `spry ${$("addresses").textContent}`;
  setText($("window"), !seconds ? "Measuring rates and times…"
    : `Rates and times are over the last ${seconds < 1 ? seconds.toFixed(1) : Math.round(seconds)} s.`);
  clearTimeout(staleTimer);
  staleTimer = setTimeout(markStale, FRESH_MS);
}

// Over a link so slow that every answer is late, the one before is all there is to compare with.
function remember(now) {
  const last = scrapes.at(-1), isRestart = last?.run !== now.run, wasStale = document.body.classList.contains("stale");
  if (isRestart || wasStale) points.push({...GAP, at: now.at});
  if (isRestart || (wasStale && scrapes.length > 1)) scrapes = [];
  points.push({...chartPoint(compare(scrapes.at(-1) ?? now, now)), at: now.at});
  scrapes = [...scrapes.filter(scrape => now.at - scrape.at <= WINDOW_MS + POLL_MS / 4 || scrape === last), now];
}

function parseCalls(text) {
  const [titles, ...rows] = text.split("\n", SHOWN_CALLS + 1).filter(Boolean).map(line => line.split("\t"));
  return rows.map(cells => Object.fromEntries(titles.map((title, i) => [title, cells[i]])));
}

function show(now, diagnosis, inFlight) {
  remember(now);
  const view = {...compare(scrapes[0], now), inFlight};
  markFresh(view);
  showVerdict(diagnosis, view);
  showTotals(view.servers);
  listPools(view);
  showLegends(chartPoint(view));
  drawCharts();
  for (const table of TABLES) fillTable(table, view);
}

async function get(path) {
  const response = await fetch(path, {cache: "no-store", signal: AbortSignal.timeout(PATIENCE_MS)});
  if (!response.ok) throw new Error(`${path}: ${response.status}`);
  return {at: performance.now(), text: await response.text()};
}

async function poll() {
  const began = performance.now();
  const [metrics, diagnosis, inFlight] = await Promise.all(["metrics", "diagnosis", "calls"].map(get)).catch(() => []);
  try {
    if (metrics) show(parse(metrics.text, metrics.at), diagnosis.text, parseCalls(inFlight.text));
    else markStale();
  } finally {
    setTimeout(poll, metrics && scrapes.length === 1 ? SECOND_LOOK_MS : began + POLL_MS - performance.now());
  }
}

$("pool").onchange = () => {
  chosenPool = $("pool").value;
  if (!document.body.classList.contains("stale")) showLegends(chartPoint(compare(scrapes[0], scrapes.at(-1))));
  drawCharts();
};
onresize = drawCharts;
staleTimer = setTimeout(markStale, FRESH_MS);
poll();
