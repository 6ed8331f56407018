// Numbers as people read them.

export function count(value) {
  const suffixes = ["", " k", " M", " G", " T", " P"];
  let power = 0;
  for (; value >= 999.5 && power < suffixes.length - 1; power++) value /= 1000;
  return value.toFixed(power && value < 99.95 ? 1 : 0) + suffixes[power];
}

export function duration(seconds) {
  const whole = Math.round(Math.max(seconds, 0));
  const pair = (large, small, per, names) =>
    `${Math.floor(whole / large)}${names[0]} ${String(Math.floor(whole / small) % per).padStart(2, "0")}${names[1]}`;
  if (whole < 60) return `${whole}s`;
  if (whole < 3600) return pair(60, 1, 60, "ms");
  return whole < 86400 ? pair(3600, 60, 60, "hm") : pair(86400, 3600, 24, "dh");
}

export function number(value, digits = 4) {
  if (value === null) return "not finite";
  const size = Math.abs(value);
  if (size && (size < 1e-3 || size >= 1e6)) return value.toExponential(digits - 1).replace(/\.?0*e\+?/, "e");
  return String(Number(value.toPrecision(digits)));
}

// With enough digits to tell them apart.
export function numbers(values) {
  const texts = (digits) => values.map((value) => number(value, digits));
  let digits = 3;
  while (digits < 15 && new Set(texts(digits)).size < new Set(values).size) digits++;
  return texts(digits);
}

export function clock(secondsFromNow) {
  const day = secondsFromNow > 6 * 86400 ? { dateStyle: "medium" } : null;
  const time = { hour: "2-digit", minute: "2-digit", weekday: secondsFromNow > 12 * 3600 ? "short" : undefined };
  const date = new Date(Date.now() + 1000 * secondsFromNow);
  return Number.isNaN(date.getTime()) ? "never" : date.toLocaleString(undefined, day ?? time);
}

export const plural = (n, noun) => `${n} ${noun}${n === 1 ? "" : "s"}`;
export const percent = (fraction, decimals = 0) => `${(100 * fraction).toFixed(decimals)}%`;
export const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);
