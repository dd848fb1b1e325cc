// Text for people.

/** Controls other than tab and line feed, and the invisible characters that reorder or hide text. */
const UNSAFE = /[^\P{Cc}\t\n]|[\p{Cf}\p{Zl}\p{Zp}]/gu;
const UNITS = [[86400, 'd'], [3600, 'h'], [60, 'min']];
const NUMBER = new Intl.NumberFormat('en');
const CLOCK = new Intl.DateTimeFormat(undefined, {
  month: 'short', day: 'numeric', hour: '2-digit', minute: '2-digit', second: '2-digit', hourCycle: 'h23',
});

export const clean = (text) => String(text).replace(UNSAFE, '\uFFFD');

export const number = (value) => NUMBER.format(value);

export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? '' : 's'}`;

export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** Joins the parts that are there. */
export const dotted = (...parts) => parts.filter(Boolean).join(' · ');

/** As in "5 min ago". */
export function ago(time) {
  const seconds = (Date.now() - Date.parse(time)) / 1000;
  if (Number.isNaN(seconds)) return time;
  const unit = UNITS.find(([size]) => seconds >= size);
  return unit ? `${Math.floor(seconds / unit[0])} ${unit[1]} ago` : 'just now';
}

/** In the browser's time zone. */
export function clock(time) {
  const date = Date.parse(time);
  return Number.isNaN(date) ? time : CLOCK.format(date);
}

/** A key by which rack-2 sorts before rack-10, and addresses by their value. */
export const natural = (text) => text.replace(/\d+/g, (digits) => digits.padStart(10, '0'));

export const compare = (a, b) => (a < b ? -1 : a > b ? 1 : 0);
