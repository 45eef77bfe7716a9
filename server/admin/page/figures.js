// Turns the text of /metrics into figures. A scrape has a Map for each kind of thing, from its names to the thing.
// A thing's figures are known by their metric and part, as in figures["calls_total:ok"].

const KINDS = {
  server: labels => [labels.server],
  pool: labels => [labels.pool],
  method: labels => [`${labels.service}.${labels.method}`, labels.server],
  client: labels => [labels.backend, labels.client],
};

const sum = values => values.reduce((total, value) => total + value, 0);

function parse(text, at) {
  const scrape = {at};
  for (const kind in KINDS) scrape[kind] = new Map();
  // Only \n ends a line. With the flag m, so would a \r in a label.
  for (const [, kind, figure, labelText, value] of text.matchAll(/\nspry_([a-z]+)_(\w+)\{([^\n]*)\} (\S+)(?=\n)/g)) {
    const labels = {};
    for (const [, name, escaped] of labelText.matchAll(/(\w+)="((?:[^"\\]|\\.)*)"/g))
      labels[name] = escaped.replace(/\\(.)/g, (_, letter) => letter === "n" ? "\n" : letter);
    if (!(kind in KINDS)) continue;
    const names = KINDS[kind](labels), key = JSON.stringify(names);
    const part = labels.outcome ?? labels.le ?? labels.reason ?? labels.condition;
    if (!scrape[kind].has(key)) scrape[kind].set(key, {name: names[0], owner: names[1], figures: {}});
    const thing = scrape[kind].get(key);
    thing.figures[part ? `${figure}:${part}` : figure] = value === "+Inf" ? Infinity : Number(value);
    thing.pool ??= labels.pool;
  }
  scrape.run = [...scrape.server.values()].map(server => server.figures.start_time_seconds).join();
  return scrape;
}

// Gives each thing its figures now, and as `rates` their growth a second, which is NaN if the scrapes are one.
// A thing with a counter that fell has taken the name of another.
function compare(before, now) {
  const seconds = (now.at - before.at) / 1000;
  const withRates = (thing, earlier) => {
    const figures = Object.entries(thing.figures);
    const isNew = figures.some(([figure, value]) => /_total(:|$)/.test(figure) && value < earlier[figure]);
    const rates = figures.map(([figure, value]) => [figure, (value - (isNew ? 0 : earlier[figure] ?? 0)) / seconds]);
    return {...thing, rates: Object.fromEntries(rates)};
  };
  const [servers, pools, methods, clients] = Object.keys(KINDS).map(
    kind => [...now[kind]].map(([key, thing]) => withRates(thing, before[kind].get(key)?.figures ?? {})));
  return {seconds, servers, pools, methods, clients};
}

const parts = (figures, name) => Object.entries(figures).filter(([key]) => key.startsWith(name + ":"))
  .map(([key, value]) => [key.slice(name.length + 1), value]);
const total = (things, figure, of = "rates") => sum(things.map(thing => thing[of][figure]));
const mean = (things, name) => total(things, name + "_sum") / total(things, name + "_count");

const isServed = outcome => ["ok", "thrown"].includes(outcome);
const isRejected = outcome => ["overloaded", "queue_timeout", "shutting_down"].includes(outcome);
const isFailed = outcome => !isServed(outcome) && !isRejected(outcome);
const calls = (figures, wanted = () => true) =>
  sum(parts(figures, "calls_total").filter(([outcome]) => wanted(outcome)).map(([, n]) => n));

// The bound of the bucket that holds the 99th percentile, which is Infinity for the last.
function p99(thing, name) {
  const rank = thing.rates[name + "_count"] * 0.99;
  if (!(rank > 0)) return NaN;
  const [bound] = parts(thing.rates, name + "_bucket").find(([, count]) => count >= rank);
  return bound === "+Inf" ? Infinity : Number(bound);
}

const conditionOf = server => parts(server.figures, "condition").find(([, holds]) => holds)[0].replaceAll("_", " ");

// What a server loses before it knows the method.
const NAMELESS = {
  "unknown_calls_total": "undeclared",
  "dropped_connections_total:too_large": "too_large",
  "dropped_connections_total:garbage": "garbage",
};

// One for each method and cause, with its rate, and its share of that method's calls or of that server's.
function failures({servers, methods}) {
  const ofMethods = methods.flatMap(method => [
    ...parts(method.rates, "overloads_total"),
    ...parts(method.rates, "calls_total").filter(([outcome]) => !isServed(outcome) && outcome !== "overloaded"),
  ].map(([cause, rate]) => ({name: method.name, owner: method.owner, cause, rate, of: calls(method.rates)})));
  const ofServers = servers.flatMap(({name, rates}) => {
    const named = methods.filter(method => method.owner === name).map(method => calls(method.rates));
    const of = sum(named) + sum(Object.keys(NAMELESS).map(figure => rates[figure]));
    return Object.entries(NAMELESS).map(
      ([figure, cause]) => ({name: "(no method)", owner: name, cause, rate: rates[figure], of}));
  });
  return [...ofMethods, ...ofServers].filter(({rate}) => rate > 0)
    .map(failure => ({...failure, share: Math.min(failure.rate / failure.of, 1)}));
}
