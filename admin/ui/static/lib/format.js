// Figures as text. A figure that is not known is a dash, never a zero.

export const UNKNOWN = '–';

const whole = new Intl.NumberFormat('en', { maximumFractionDigits: 0 });
const tenths = new Intl.NumberFormat('en', { maximumFractionDigits: 1 });
const short = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });
const known = (format) => (value) => (value == null ? UNKNOWN : format(value));

export const count = known(whole.format);
export const compact = known(short.format);
export const decimal = known((value) => (Math.abs(value) < 100 ? tenths : whole).format(value));
export const rate = known((value) => `${decimal(value)}/s`);
export const percent = known((share) => `${Math.round(share * 100)}%`);
export const clock = known((ms) => new Date(ms).toLocaleTimeString([], { hourCycle: 'h23' }));
export const dateTime = known((ms) => new Date(ms).toLocaleString([], { dateStyle: 'medium', timeStyle: 'medium', hourCycle: 'h23' }));

export const bytes = known((size) => {
  const units = ['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB', 'EiB'];
  const step = size < 1 ? 0 : Math.floor(Math.log2(size) / 10);
  return `${decimal(size / 1024 ** step)} ${units[step]}`;
});

export const duration = known((ms) => {
  const s = Math.floor(ms / 1000);
  if (s < 1) return `${Math.round(ms)} ms`;
  if (s < 60) return `${s} s`;
  if (s < 3600) return `${Math.floor(s / 60)} min ${s % 60} s`;
  if (s < 86400) return `${Math.floor(s / 3600)} h ${Math.floor(s / 60) % 60} min`;
  return `${count(Math.floor(s / 86400))} d ${Math.floor(s / 3600) % 24} h`;
});

export const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? '' : 's'}`;

export const listOf = (names) => new Intl.ListFormat('en').format(names);

/** The rate of one of an object's message_stats. */
export const rateOf = (object, stat) => object.message_stats?.[`${stat}_details`]?.rate;

/** Spells out control characters and changes of direction, with which one name could pass for another. */
export const visible = (name) =>
  name.replace(/[\p{Cc}\p{Bidi_Control}\u200b\u2028\u2029\ufeff]/gu, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, '0')}`);
