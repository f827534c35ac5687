// Pictures, as SVG. Their colours are in app.css, and each has its content in words too.
import { monthName } from "./wording.js";

const WIDTH = 340;
const MARGIN = { top: 10, right: 6, bottom: 22, left: 40 };

function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat(2).filter(Boolean));
  return node;
}

const asPercent = (share) => `${100 * share}%`;
const decoration = (className, ...shapes) => svg("svg", { class: className, "aria-hidden": true }, shapes);
const segment = (className, start, share) => {
  return svg("rect", { class: className, x: asPercent(start), width: asPercent(share), height: "100%" });
};

// Each part is {kind, amount}. The figures stand beside it.
export function stackedBar(parts) {
  const total = parts.reduce((sum, { amount }) => sum + amount, 0) || 1;
  let start = 0;
  const segments = parts.map(({ kind, amount }) => {
    const shape = segment(kind, start / total, amount / total);
    start += amount;
    return shape;
  });
  return decoration("bar", segments);
}

export const shareBar = (share) => decoration("bar thin", segment("automatic", 0, share));

// A bar to the estimate, with a line over its interval. All are shares of the picture's width.
export function estimateBar(estimate, low, high) {
  const interval = high > 0 && { class: "interval", x1: asPercent(low), x2: asPercent(high), y1: "50%", y2: "50%" };
  return decoration("estimate", segment("soft", 0, estimate), interval && svg("line", interval));
}

// A difference and its interval, on either side of "no change". `reach` is the distance to each end.
export function differencePicture({ difference, low, high }, reach, tone, description) {
  const x = (value) => WIDTH / 2 + (value / reach) * (WIDTH / 2 - 8);
  const label = (at, anchor, text) => svg("text", { x: at, y: 42, "text-anchor": anchor }, text);
  return svg(
    "svg",
    { class: `chart difference ${tone}`, viewBox: `0 0 ${WIDTH} 46`, role: "img", "aria-label": description },
    svg("line", { class: "grid", x1: 0, x2: WIDTH, y1: 15, y2: 15 }),
    svg("line", { class: "promise", x1: x(0), x2: x(0), y1: 2, y2: 28 }),
    svg("line", { class: "interval", x1: x(low), x2: x(high), y1: 15, y2: 15 }),
    svg("circle", { class: "point", cx: x(difference), cy: 15, r: 5 }),
    [label(0, "start", "← worse"), label(x(0), "middle", "no change"), label(WIDTH, "end", "better →")],
  );
}

function monthLabels(months, x, y) {
  const every = Math.ceil(months.length / 6);
  const isShown = (index) => (months.length - 1 - index) % every === 0;
  const text = (month) => monthName(month, { month: "short" });
  const label = (month, index) => svg("text", { x: x(index), y, "text-anchor": "middle" }, text(month));
  return months.map((month, index) => isShown(index) && label(month, index));
}

// Axes for a value by month. `draw(row, place)` gives a month's shapes, and `describe(row)` its words.
export function monthChart(rows, { bottom = 0, top = 1, format, draw, describe, height = 140 }) {
  const slot = (WIDTH - MARGIN.left - MARGIN.right) / rows.length;
  const x = (index) => MARGIN.left + slot * (index + 0.5);
  const plotHeight = height - MARGIN.top - MARGIN.bottom;
  const y = (value) => MARGIN.top + (plotHeight * (top - value)) / (top - bottom);
  const words = (row) => `${monthName(row.month)}: ${describe(row)}`;
  const gridLine = (value) => [
    svg("line", { class: "grid", x1: MARGIN.left, x2: WIDTH - MARGIN.right, y1: y(value), y2: y(value) }),
    svg("text", { x: MARGIN.left - 6, y: y(value) + 4, "text-anchor": "end" }, format(value)),
  ];
  const shapes = (row, index) => {
    const place = { x: x(index), y, width: Math.min(0.7 * slot, 36), base: y(bottom) };
    return svg("g", {}, svg("title", {}, words(row)), draw(row, place));
  };
  return svg(
    "svg",
    { class: "chart", viewBox: `0 0 ${WIDTH} ${height}`, role: "img", "aria-label": rows.map(words).join(". ") },
    [bottom, (bottom + top) / 2, top].flatMap(gridLine),
    monthLabels(
      rows.map(({ month }) => month),
      x,
      height - 5,
    ),
    rows.map(shapes),
  );
}

export function column(value, { x, y, width, base }, className) {
  if (!value) return null;
  return svg("rect", { class: className, x: x - width / 2, y: y(value), width, height: base - y(value), rx: 2 });
}

export function promiseMark(value, { x, y, width }) {
  return svg("line", { class: "promise", x1: x - 0.7 * width, x2: x + 0.7 * width, y1: y(value), y2: y(value) });
}

export function pointWithInterval(value, low, high, { x, y }, tone) {
  const line = svg("line", { class: "interval", x1: x, x2: x, y1: y(low), y2: y(high) });
  return svg("g", { class: tone }, line, svg("circle", { class: "point", cx: x, cy: y(value), r: 4 }));
}

// The least round number that is at least this, and whose half is whole.
export function roundTop(value) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(value, 1)));
  return unit * [2, 4, 6, 8, 10].find((factor) => factor * unit >= value);
}
