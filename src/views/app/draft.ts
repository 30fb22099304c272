// What the patient page's findings share, whichever service they come from.

import type { Indicator } from '../../findings/audit/indicator.js';
import type { Limits, Report } from '../../findings/finding.js';
import type { Driver, Model, Scores } from '../../scoring/model.js';
import type { Terminology } from '../../terminology/terminology.js';
import type { Evidence } from '../../store/audit-record.js';
import type { Visit } from '../../timeline/timeline.js';
import { percent } from '../phrases.js';
import type * as Api from './api.js';
import type { Locate } from './timeline.js';

const DRIVERS_EACH_WAY = 8;
const ENTRIES_CITED = 3;

export interface Context {
  readonly terminology: Terminology;
  readonly locate: Locate;
  readonly visits: readonly Visit[];
  readonly now: number;
}

/** The score behind a finding. */
export interface Scored {
  readonly model: Model;
  readonly scores: Scores;
  readonly limits: Limits;
  readonly code: string;
  /** The drivers that its card gives. */
  readonly cited: readonly Driver[];
  describe(this: void, driver: Driver): string;
  /** Those that a driver such as `Visit/IP` stands for, where it names none. */
  readonly visits?: readonly Visit[];
}

type Listed = 'indicators' | 'rules' | 'suggestedCodes' | 'notes';

/** A finding whose drivers, which cost the most, have not been worked out. */
export interface Draft {
  readonly finding: Omit<Api.Finding, 'drivers' | 'otherDrivers' | Listed> & Partial<Pick<Api.Finding, Listed>>;
  readonly scored?: Scored;
}

export interface SectionDraft extends Pick<Api.Section, 'status' | 'notes'> {
  readonly drafts: readonly Draft[];
}

const WITHHELD: Readonly<Record<Api.Withheld['reason'], string>> = {
  'incomplete-chart': 'No percentage, since part of the chart could not be read.',
  'out-of-range': 'No percentage, since this chart is outside the range that the model was trained on.',
  'beyond-lookback': 'No percentage, since it was last coded longer ago than the model reads.',
  'frequent-use': "No percentage: frequent use of the hospital raises this warning, and the model's score does not.",
  'not-eligible': 'No percentage, since the model is not for such a patient.',
  'not-scored': 'No percentage: it rests on the chart, and not on a model.',
};

export const withheld = (reason: Api.Withheld['reason']): Pick<Api.Finding, 'withheld'> => ({
  withheld: { reason, text: WITHHELD[reason] },
});

/** Why a score is not calibrated, if it is not. */
export function doubtOf({
  unread,
  outOfRange,
}: Pick<Limits, 'unread' | 'outOfRange'>): Api.Withheld['reason'] | undefined {
  return unread.length > 0 ? 'incomplete-chart' : outOfRange.length > 0 ? 'out-of-range' : undefined;
}

/** The figures that a card would show. One that it holds back does not leave the server. */
export function chanceOf(
  limits: Limits,
  probability: number,
  usual?: number,
  format = percent,
): Pick<Api.Finding, 'chance' | 'usual' | 'withheld'> {
  const doubt = doubtOf(limits);
  if (doubt) return withheld(doubt);
  const figure = (value: number): Api.Chance => ({ probability: value, text: format(value) });
  return { chance: figure(probability), usual: usual === undefined ? undefined : figure(usual) };
}

export function scoredBy(
  { model, scores, limits }: Pick<Report<never>, 'model' | 'scores' | 'limits'>,
  own: Pick<Scored, 'code' | 'cited' | 'describe' | 'visits'>,
): Scored | undefined {
  return scores?.codes.includes(own.code) ? { model, scores, limits, ...own } : undefined;
}

/** A name such as eGFR stays as it is. */
export const capitalized = (text: string): string => text.replace(/^[a-z](?![A-Z])/, (first) => first.toUpperCase());

export const codeOf = (code: string, terminology: Terminology): Api.Code => ({
  code,
  title: terminology.title(`ICD10CM/${code}`) ?? code,
});

export const notAssessedNote = (names: readonly string[]): string[] =>
  names.length > 0 ? [`Not assessed, so not ruled out: ${names.join(', ')}.`] : [];

/** `evidence` is the same indicators in words. */
export function indicatorsOf(
  indicators: readonly Indicator[],
  evidence: readonly Evidence[],
  locate: Locate,
): Api.Indicator[] {
  return indicators.map(({ criterion, events }, index) => {
    const { statement, entries, presentOnAdmission } = evidence[index]!;
    const cited = entries.slice(-ENTRIES_CITED).map(({ text }) => text);
    return { statement: capitalized(statement), cited, criterion, presentOnAdmission, ...locate(events) };
  });
}

export async function explained({ finding, scored }: Draft, locate: Locate): Promise<Api.Finding> {
  const all = scored ? await scored.scores.explain(scored.scores.codes.indexOf(scored.code)) : [];
  const isCited = ({ subject, token }: Driver): boolean =>
    scored!.cited.some((cited) => cited.subject === subject && cited.token === token);
  const shown = new Set([
    ...all.filter(({ contribution }) => contribution > 0).slice(0, DRIVERS_EACH_WAY),
    ...all.filter(({ contribution }) => contribution < 0).slice(-DRIVERS_EACH_WAY),
  ]);
  const others = all.filter((driver) => !shown.has(driver) && driver.contribution !== 0);
  return {
    indicators: [],
    rules: [],
    suggestedCodes: [],
    notes: [],
    ...finding,
    drivers: [...shown].map((driver) => ({
      text: capitalized(scored!.describe(driver)),
      contribution: driver.contribution,
      cited: isCited(driver),
      ...locate(
        driver.events,
        driver.visits ?? scored!.visits?.flatMap(({ id, code }) => (code === driver.subject ? id : [])),
      ),
    })),
    otherDrivers: {
      count: others.length,
      contribution: others.reduce((sum, { contribution }) => sum + contribution, 0),
    },
  };
}
