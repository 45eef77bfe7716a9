// Writes figures for people, and puts text on the page. NaN stands for "not known".

const DIGITS = new Intl.NumberFormat("en", {maximumSignificantDigits: 3}), WHOLE = new Intl.NumberFormat("en");

function scaled(value, units) {
  if (!Number.isFinite(value)) return value > 0 ? "∞" : "–";
  const [size, unit] = units.findLast(([least]) => value >= least) ?? units[0];
  return value ? DIGITS.format(value / size) + unit : "0";
}
const rate = value => scaled(value, [[1, ""], [1e3, "k"], [1e6, "M"]]);
const time = value => scaled(value, [[1e-6, " µs"], [1e-3, " ms"], [1, " s"]]);
const BYTE_UNITS = [[1, " B"], [2 ** 10, " KiB"], [2 ** 20, " MiB"], [2 ** 30, " GiB"]];
const bytes = value => scaled(value, BYTE_UNITS);
const byteRate = value => scaled(value, BYTE_UNITS.map(([size, unit]) => [size, unit + "/s"]));
const percent = value => scaled(value, [[0.01, "%"]]);
const count = value => Number.isFinite(value) ? WHOLE.format(value) : scaled(value);
const bound = value => value === Infinity ? "> 17 s" : (value ? "≤ " : "") + time(value);

const outOf = (used, limit, ifOver) => `${count(used)}${used > limit ? `, ${ifOver}` : " of"} ${count(limit)}`;

const $ = id => document.getElementById(id);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Text that stays the same stays selected.
function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}
