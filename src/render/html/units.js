// Figures as people read them. These follow units.rs, since the page adds up what a filter leaves.

const grouped = new Intl.NumberFormat("en");

export const count = (figure) => grouped.format(Math.round(figure) || 0);

export const signed = (figure) => (figure > 0 ? "+" : "") + count(figure);

export const counted = (figure, noun, plural = `${noun}s`) => `${count(figure)} ${figure === 1 ? noun : plural}`;

export const percent = (share) => `${(100 * share).toFixed(1)}%`;

function number(figure) {
  const size = Math.abs(figure);
  return size >= 99.95 || size === 0 ? count(figure) : figure.toFixed(size >= 9.995 ? 1 : 2);
}

function scaled(figure, step, names) {
  let unit = 0;
  while (Math.abs(figure) / step ** unit >= 999.5 && unit + 1 < names.length) unit++;
  return `${number(figure / step ** unit)} ${names[unit]}`;
}

export const time = (nanoseconds) => scaled(nanoseconds, 1000, ["ns", "µs", "ms", "s"]);

export const bytes = (figure) => scaled(figure, 1024, ["B", "KiB", "MiB", "GiB"]);

const change = (share) => (share > 0 ? "+" : "") + percent(share);

export const UNITS = {
  count,
  signed,
  number,
  time,
  bytes,
  share: percent,
  change,
};

export const sumOf = (rows, figure) => rows.reduce((sum, row) => sum + (figure(row) ?? 0), 0);

export const mostOf = (rows, figure) => rows.reduce((most, row) => Math.max(most, figure(row) ?? 0), 0);
