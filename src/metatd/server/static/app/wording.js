// Numbers and dates, in words.
import { count, percent } from "../parts.js";

// Such as "9 in 10".
export function inWords(precision) {
  const isWhole = (number) => Math.abs(number - Math.round(number)) < 1e-9;
  const outOf = [10, 100].find((each) => isWhole(precision * each)) ?? 1000;
  return `${Math.round(precision * outOf)} in ${count(outOf)}`;
}

// A share that is not quite all must not look like all.
export const share = (value) => (value > 0.99 && value < 1 ? `${Math.floor(1000 * value) / 10}%` : percent(value));
export const exactShare = (value) => `${(100 * value).toFixed(1)}%`;

export const batchCount = (number) => (number === 1 ? "1 batch" : `${count(number)} batches`);
export const classCount = (number) => (number === 1 ? "1 class" : `${count(number)} classes`);

export function sizeOfList({ classes, levels }) {
  if (levels.length < 2) return `${classCount(classes)} on one level`;
  return `${classCount(classes)} on ${levels.length} levels`;
}

export function fileSize(bytes) {
  const [unit, size] = [
    ["GB", 1e9],
    ["MB", 1e6],
  ].find(([, each]) => bytes >= each) ?? ["kB", 1e3];
  return `${Math.max(bytes / size, 0.1).toLocaleString("en", { maximumFractionDigits: 1 })} ${unit}`;
}

export function monthName(month, parts = { month: "long", year: "numeric" }) {
  return new Date(`${month}-01T12:00`).toLocaleDateString("en", parts);
}

export const dateAndTime = (at) => new Date(at).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });
export const withoutSuffix = (fileName) => fileName.replace(/(\.[a-z0-9]{2,7})(\.gz|\.zip)?$/i, "");

// A name that is not among those taken.
export function freeName(wanted, taken) {
  const isTaken = (name) => taken.some((each) => each.name.toLowerCase() === name.toLowerCase());
  let name = wanted;
  for (let number = 2; isTaken(name); number++) name = `${wanted}-${number}`;
  return name;
}
