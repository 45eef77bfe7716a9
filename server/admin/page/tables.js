// The tables. A column has a title, a `value` to sort by, and a `format` for that value. Cells change in place.

const words = (title, value, more) => ({title, value, format: String, isWords: true, ...more});
const figure = (title, value, format, more) => ({title, value, format, ...more});
const alarm = (title, value, hint) => figure(title, value, rate, {hint, isBad: perSecond => perSecond > 0});
// A limit that was lowered holds only once the tasks over it have ended. A queue also holds, for a moment, the tasks
// that free threads are about to take.
const usage = (title, used, limit, ifOver) =>
  figure(title, pool => pool.figures[used], (value, pool) => outOf(value, pool.figures[limit], ifOver));

const METHOD = words("Method", (method, {servers}) => method.name + (servers.length > 1 ? ` on ${method.owner}` : ""));
const CAUSES = {
  pool_full: "rejected: the pool was full",
  over_share: "rejected: over its share of the pool",
  too_late: "shed: the caller would not have waited",
  caller_left: "not run: the caller had left",
  memory: "rejected for --max-buffered",
  deferred: "rejected for --max-deferred",
  handler: "refused by its handler",
  queue_timeout: "timed out in the queue",
  shutting_down: "rejected: the server is stopping",
  timeout: "timed out: not answered by the deadline",
  failed: "failed with an undeclared error",
  refused: "refused by an interceptor",
  bad_request: "bad request: it could not be decoded",
  unknown_method: "the method has no handler",
  undeclared: "no service declares the method",
  too_large: "over --max-message",
  garbage: "not Thrift, or a failed TLS handshake",
};

const EJECTIONS = {
  connection: "its connections fail",
  silence: "it does not answer",
  failures: "its calls fail more than its peers'",
};

function stateOf(client) {
  const [reason] = parts(client.figures, "ejected").find(([, holds]) => holds) ?? [];
  return reason ? `ejected: ${EJECTIONS[reason] ?? reason}` : "up";
}

const SHOWN_CALLS = 20;

// Until a column is chosen, rows are in the `order` that puts the highest `ranks` first.
const TABLES = [
  {id: "failures", title: "Failing calls", things: failures,
   order: "most first", ranks: failure => [failure.rate], columns: [
    METHOD,
    words("Cause", failure => CAUSES[failure.cause] ?? failure.cause),
    alarm("Calls/s", failure => failure.rate),
    figure("Share", failure => failure.share, percent, {hint: "Of this method's calls"})]},

  {id: "servers", title: "Servers", things: ({servers}) => servers.length > 1 ? servers : [],
   order: "troubled first", ranks: server => [!server.figures["condition:no_bottleneck"]], columns: [
    words("Server", server => server.name),
    words("Condition", conditionOf, {isBad: condition => condition !== "no bottleneck"}),
    figure("Connections", server => server.figures.connections, count),
    figure("In", server => server.rates.received_bytes_total, byteRate),
    figure("Out", server => server.rates.sent_bytes_total, byteRate),
    figure("Buffered", server => server.figures.buffered_bytes, bytes),
    figure("Loop lag", server => mean([server], "loop_lag_seconds"), time)]},

  {id: "methods", title: "Methods", things: ({methods}) => methods, order: "failing first, then the busiest",
   ranks: ({rates, figures}) => [
     calls(rates, outcome => !isServed(outcome)), figures.running + (rates.handler_seconds_sum || 0), calls(figures)],
   columns: [
    METHOD,
    words("Pool", method => method.pool || "inline"),
    figure("Calls", method => calls(method.figures), count, {hint: "Ended since the server started"}),
    figure("Served/s", method => calls(method.rates, isServed), rate, {hint: "With a result or a declared exception"}),
    alarm("Rejected/s", method => calls(method.rates, isRejected), "Not run: for overload, a queue timeout or a stop"),
    alarm("Failed/s", method => calls(method.rates, isFailed), "Timeouts, errors, bad requests and refusals"),
    figure("In flight", method => method.figures.in_flight, count),
    figure("Running", method => method.figures.running, count),
    figure("Deferred", method => method.figures.deferred, count, {hint: "Their handler has returned unanswered"}),
    figure("Wait", method => mean([method], "queue_wait_seconds"), time),
    figure("Wait p99", method => p99(method, "queue_wait_seconds"), bound),
    figure("Handler", method => mean([method], "handler_seconds"), time),
    figure("Handler p99", method => p99(method, "handler_seconds"), bound)]},

  {id: "pools", title: "Pools", things: ({pools}) => pools, order: "fullest first",
   ranks: ({rates, figures}) => [
     rates.rejected_total, figures.queue_depth, figures.active / figures.max_threads, figures.submitted_total],
   columns: [
    words("Pool", pool => pool.name),
    figure("Threads", pool => pool.figures.threads, count),
    usage("Busy", "active", "max_threads", "shrinking to"),
    usage("Queued", "queue_depth", "max_queued", "limit"),
    figure("Tasks/s", pool => pool.rates.run_seconds_count, rate),
    alarm("No room/s", pool => pool.rates.rejected_total, "Tasks of any kind that this pool did not take or keep"),
    figure("Task wait", pool => mean([pool], "queue_wait_seconds"), time),
    figure("Task run", pool => mean([pool], "run_seconds"), time)]},

  {id: "clients", title: "Clients", things: ({clients}) => clients, order: "failing first",
   ranks: ({rates, figures}) =>
     [figures.failing, rates.failed_total + rates.rejected_total + rates.timed_out_total + rates.lost_total],
   columns: [
    words("Client", client => client.owner === client.name ? client.name : `${client.owner} → ${client.name}`),
    words("State", stateOf, {isBad: state => state !== "up"}),
    figure("Connections", client => client.figures.connections, count),
    figure("In flight", client => client.figures.in_flight, count),
    figure("Sent/s", client => client.rates.sent_total, rate),
    alarm("Bad replies/s", client => client.rates.failed_total,
          "Undeclared exceptions, and results that count as failures"),
    alarm("Turned away/s", client => client.rates.rejected_total, "By the backend, for overload or a stop"),
    alarm("Timed out/s", client => client.rates.timed_out_total),
    alarm("Lost/s", client => client.rates.lost_total, "With their connection"),
    figure("Latency", client => mean([client], "latency_seconds"), time),
    figure("Latency p99", client => p99(client, "latency_seconds"), bound)]},

  // Its length changes with every answer, so it comes last.
  {id: "calls", title: "Calls in flight", things: ({inFlight}) => inFlight,
   order: `this server's oldest, up to ${SHOWN_CALLS}`, ranks: call => [Number(call.age_ms)], columns: [
    words("Method", call => call.method),
    words("Peer", call => call.peer),
    words("State", call => call.state + (call.timed_out === "yes" ? ", timed out" : ""),
          {isBad: state => state.endsWith("timed out")}),
    figure("Age", call => call.age_ms / 1000, time),
    figure("Thread", call => Number(call.thread_id), id => String(id || "–"),
           {hint: "That runs its handler, or ran it, as top -H and gdb number it"})]},
];

const ALPHABET = new Intl.Collator("en", {numeric: true});

// What is not known counts as less than nothing.
function ascending(a, b) {
  if (typeof a === "string") return ALPHABET.compare(a, b);
  return Math.sign((Number.isNaN(a) ? -1 : a) - (Number.isNaN(b) ? -1 : b)) || 0;
}

function sortRows({rows, sorted}) {
  const chosen = (a, b) => sorted.direction * ascending(a.values[sorted.index], b.values[sorted.index]);
  const usual = (a, b) => a.ranks.map((rank, i) => ascending(b.ranks[i], rank)).find(Boolean);
  rows.sort((a, b) => (sorted ? chosen(a, b) : usual(a, b)) || ascending(a.values[0], b.values[0]));
}

function drawTable(table) {
  const {rows, columns, sorted, body} = table;
  sortRows(table);
  table.card.hidden = !rows.length;
  setText(table.note, sorted ? `by ${columns[sorted.index].title}` : table.order);
  table.heads.forEach((head, i) => {
    head.ariaSort = sorted?.index !== i ? null : sorted.direction > 0 ? "ascending" : "descending";
  });
  while (body.rows.length > rows.length) body.deleteRow(-1);
  const lines = [...body.rows];
  rows.forEach(({thing, values}, i) => {
    const line = lines[i] ?? body.appendChild(element("tr", {}));
    columns.forEach((column, j) => {
      const cell = line.cells[j] ?? line.insertCell();
      setText(cell, column.format(values[j], thing));
      cell.classList.toggle("words", Boolean(column.isWords));
      cell.classList.toggle("bad", Boolean(column.isBad?.(values[j])));
    });
  });
}

function fillTable(table, view) {
  table.rows = table.things(view).map(
    thing => ({thing, values: table.columns.map(column => column.value(thing, view)), ranks: table.ranks(thing)}));
  drawTable(table);
}

// Clicks on a title go round: words from A and figures from the largest, then the reverse, then the usual order.
function chooseColumn(table, index) {
  const first = table.columns[index].isWords ? 1 : -1;
  const direction = table.sorted?.index === index && table.sorted.direction;
  table.sorted = direction === -first ? null : {index, direction: direction ? -first : first};
  drawTable(table);
}

for (const table of TABLES) {
  table.heads = table.columns.map(({title, hint, isWords}, i) => element("th", {className: isWords ? "words" : ""},
    element("button", {title: hint ?? "", onclick: () => chooseColumn(table, i)}, title)));
  table.card = element("section", {className: "card", hidden: true},
    element("h2", {}, table.title, table.note = element("small", {})),
    element("div", {className: "scroll"}, element("table", {id: table.id},
      element("thead", {}, element("tr", {}, ...table.heads)), table.body = element("tbody", {}))));
  $("charts").parentNode.append(table.card);
}
