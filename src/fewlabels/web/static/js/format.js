// Numbers, times and names, in words.

export const number = (n) => n.toLocaleString("en");

/** Only all is 100%, and only none is 0%. */
export function percent(share) {
  const exact = 100 * share;
  if (exact > 99 && exact < 100) return `${Math.floor(10 * exact + 1e-9) / 10}%`;
  if (exact > 0 && exact < 1) return `${Math.ceil(10 * exact - 1e-9) / 10}%`;
  return `${Math.round(exact)}%`;
}

/** With one decimal, for a figure that is held against a goal. */
export function finePercent(share) {
  return share > 0.99 || share < 0.01 ? percent(share) : `${Math.round(1000 * share) / 10}%`;
}

/** A measured number: to three digits, or else whole. */
export function figure(value) {
  const digits = Math.abs(value) >= 1000 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 };
  return value.toLocaleString("en", digits);
}

export const span = ({ low, high }, format) => `${format(low)} to ${format(high)}`;

export function fileSize(bytes) {
  const power = Math.min(3, Math.floor(Math.log10(bytes || 1) / 3));
  return `${figure(bytes / 1000 ** power)} ${["bytes", "kB", "MB", "GB"][power]}`;
}

export const counted = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

export function moment(time) {
  return new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
}

/** For matching what someone types: no letter case, no accents, and any punctuation is a space. */
export function folded(text) {
  return text
    .normalize("NFKD")
    .replace(/\p{Mn}/gu, "")
    .replace(/[\s_\-./]+/g, " ")
    .toLowerCase()
    .trim();
}
