// What a blinded review shows, with the reviewers' majority as the truth.

import { isCoded, type Population, STRATA, type Stratum } from './review-design.js';
import { type Estimate, type Share, shareOf, stratifiedShare } from './review-intervals.js';

export interface Verdict {
  /** Whether the patient has the condition. */
  readonly present: boolean;
  readonly confidence: 'high' | 'low';
}

export interface JudgedCase {
  readonly code: string;
  readonly stratum: Stratum;
  readonly verdicts: readonly Verdict[];
}

export interface Results {
  /** The audited encounters that the sample stands for. Over several conditions, each counts once a condition. */
  readonly encounters: number;
  /** The sampled cases that have no verdict, or a tie. They count nowhere else. */
  readonly undecided: number;
  /** How often the model was right when it called a code missing, when it called one unsupported, and when it agreed. */
  readonly modelRight: Readonly<Record<'missing' | 'unsupported' | 'agreed', Share>>;
  /** The share of the encounters whose coding the reviewers would contradict. */
  readonly miscoded: Estimate;
  /** The share of the encounters that are both miscoded and disputed by the model. */
  readonly miscodedAndFlagged: Estimate;
}

export interface ResultsByCondition {
  readonly overall: Results;
  readonly conditions: readonly (Results & { readonly code: string; readonly name: string })[];
}

export interface ReviewStatistics {
  readonly allVerdicts: ResultsByCondition;
  readonly highConfidence: ResultsByCondition;
}

const DISAGREEMENTS: readonly Stratum[] = ['missing', 'unsupported'];

/** One stratum of one condition. */
interface Cell {
  readonly stratum: Stratum;
  readonly size: number;
  readonly undecided: number;
  /** Of the cases whose coding the majority contradicts. */
  readonly share: Share;
}

function cellsOf({ code, encounters }: Population, cases: readonly JudgedCase[]): Cell[] {
  return STRATA.map((stratum) => {
    const margins = cases
      .filter((sampled) => sampled.code === code && sampled.stratum === stratum)
      .map(({ verdicts }) => verdicts.reduce((sum, { present }) => sum + (present === isCoded(stratum) ? -1 : 1), 0));
    const decided = margins.filter((margin) => margin !== 0);
    const share = shareOf(decided.filter((margin) => margin > 0).length, decided.length);
    return { stratum, size: encounters[stratum], undecided: margins.length - decided.length, share };
  });
}

function resultsOf(cells: readonly Cell[]): Results {
  const among = (strata: readonly Stratum[]): Cell[] => cells.filter(({ stratum }) => strata.includes(stratum));
  const sum = (some: readonly Cell[], of: (cell: Cell) => number): number =>
    some.reduce((all, cell) => all + of(cell), 0);
  const right = (...strata: Stratum[]): Share => {
    const hits = ({ stratum, share }: Cell): number =>
      DISAGREEMENTS.includes(stratum) ? share.hits : share.cases - share.hits;
    return shareOf(
      sum(among(strata), hits),
      sum(among(strata), ({ share }) => share.cases),
    );
  };
  const encounters = sum(cells, ({ size }) => size);
  return {
    encounters,
    undecided: sum(cells, ({ undecided }) => undecided),
    modelRight: {
      missing: right('missing'),
      unsupported: right('unsupported'),
      agreed: right('agreedPresent', 'agreedAbsent'),
    },
    miscoded: stratifiedShare(cells, encounters),
    miscodedAndFlagged: stratifiedShare(among(DISAGREEMENTS), encounters),
  };
}

function byCondition(populations: readonly Population[], cases: readonly JudgedCase[]): ResultsByCondition {
  const cells = populations.map((population) => cellsOf(population, cases));
  return {
    overall: resultsOf(cells.flat()),
    conditions: populations.map(({ code, name }, index) => ({ code, name, ...resultsOf(cells[index]!) })),
  };
}

export function reviewStatistics(populations: readonly Population[], cases: readonly JudgedCase[]): ReviewStatistics {
  const confident = cases.map((judged) => ({
    ...judged,
    verdicts: judged.verdicts.filter(({ confidence }) => confidence === 'high'),
  }));
  return { allVerdicts: byCondition(populations, cases), highConfidence: byCondition(populations, confident) };
}
