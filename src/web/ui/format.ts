import type { Banner } from '../../views/app/api.js';

export const DAY_MS = 86_400_000;

const whole = new Intl.NumberFormat('en-US');
const figure = new Intl.NumberFormat('en-US', {
  maximumFractionDigits: 1,
  maximumSignificantDigits: 4,
  roundingPriority: 'morePrecision',
});
const moment = new Intl.DateTimeFormat('sv-SE', { dateStyle: 'short', timeStyle: 'short' });

export const count = (value: number): string => whole.format(value);
export const number = (value: number): string => figure.format(value);
export const counted = (value: number, noun: string): string => `${count(value)} ${noun}${value === 1 ? '' : 's'}`;
/** A name such as eGFR stays as it is. */
export const capitalized = (text: string): string => text.replace(/^[a-z](?![A-Z])/, (first) => first.toUpperCase());

/** The day in UTC, as the cards write it. */
export const day = (time: number | string): string => new Date(time).toISOString().slice(0, 10);

/** To the minute, in the reader's own time zone. */
export const localTime = (time: number | string): string => moment.format(new Date(time));

/** An observed share. */
export function percent(share: number | null): string {
  if (share === null || Number.isNaN(share)) return '–';
  return `${(100 * share).toFixed(share > 0 && share < 0.1 ? 1 : 0)}%`;
}

/** A share on a plot's axis, as precise as the tick is. */
export const percentTick = (share: number): string => `${number(100 * share)}%`;

/** A model is never certain. */
export function chance(probability: number): string {
  return probability > 0.99 ? 'over 99%' : probability < 0.001 ? 'under 0.1%' : percent(probability);
}

export function demographics({ age, sex, gender, birthDate, mrn, deceased }: Banner): string {
  const parts = [
    age === undefined ? 'Age unknown' : `${age} y`,
    capitalized(sex ?? gender ?? 'sex unknown'),
    birthDate && `Born ${birthDate}`,
    mrn && `MRN ${mrn}`,
    deceased && 'Deceased',
  ];
  return parts.filter(Boolean).join(' · ');
}
