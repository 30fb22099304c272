// Charts and readers that the tests of the code audit's findings share.

import { ago, at, condition, encounter, lab, patient } from './charts.js';

export const own = at('stay');

/** A provider's statement in the encounter `stay`. */
export const stated = (code: string, more = {}) => condition(code, ago(1), { ...own, ...more });

/** One result a day in the encounter `stay`, from its second day. */
export const daily = (code: string, unit: string, ...values: number[]) =>
  values.map((value, day) => lab(code, value, unit, ago(4 - day), own));

/** Yesterday's office visit. It has the id `stay`, which is the one that the audit is asked about. */
export const visitChart = (...more: any[]): any[] => [patient(), encounter('stay', ago(1, 1), ago(1)), ...more];

export const summaries = (cards: any[]): string[] => cards.map(({ summary }) => summary);

/** The code in each card's summary, or the whole summary if it has none in brackets. */
export const codesOf = (cards: any[]): string[] =>
  summaries(cards).map((summary) => /\(([A-Z]\d[\w.]+)\)/.exec(summary)?.[1] ?? summary);

export const resourcesOf = ({ suggestions = [] }: any): any[] =>
  suggestions.map(({ actions }: any) => actions[0].resource);

export const suggestedCodes = (card: any): string[] =>
  resourcesOf(card).map(({ code, reasonCode }) => (reasonCode ?? code).coding[0].code);
