// What each kind of training makes of a person: their rows, their outcomes, and the memory that these will take.

import type { Environment } from '../../sources/environment/environment.js';
import { auditReader } from '../../tasks/code-audit.js';
import type { Source } from '../../tasks/labels.js';
import { categoriesOf, nextVisitExamples } from '../../tasks/next-visit.js';
import { onsetReader } from '../../tasks/onset/examples.js';
import { indexTimesOf, warningReader } from '../../tasks/warning/examples.js';
import type { Timeline } from '../../timeline/timeline.js';
import type { AuditRecipe } from '../code-audit/recipe.js';
import { labelSourcesOf } from '../code-audit/train.js';
import type { NextVisitRecipe } from '../next-visit/recipe.js';
import type { OnsetRecipe } from '../onset/recipe.js';
import type { Recipe } from '../recipe.js';
import type { WarningRecipe } from '../warning/recipe.js';
import type { Drawn, Labelled } from './drawn.js';
import { type RowBytes, rowsBytes } from './size.js';

export interface Reader {
  examplesOf(timeline: Timeline): readonly Labelled[];
  /** Of all who were read. `held` are the charts at hand. */
  attrition?(held: readonly Timeline[]): Drawn['attrition'];
}

export interface Demand {
  /** The parts whose charts it needs in memory. */
  readonly parts: readonly string[];
  /** The outcomes whose cases are kept beyond the even sample, and in which parts. */
  readonly outcomes: readonly string[];
  readonly casesFrom: readonly string[];
  /** What the people with no row are worth to it, beside those with one at 1. */
  readonly idleWeight: number;
  readonly bytes: RowBytes;
  /** For the rows that it makes of someone who has none of the task's. */
  idleBytes?(timeline: Timeline): number;
  /** What its networks take, however few the people. */
  readonly fixedMb: number;
  /** How many scores a row gets, by the people read so far. */
  labels(): number;
  open(source: Source, endOfData: number): Promise<Reader> | Reader;
}

const LEARNING = ['train', 'tuning'];
const LITTLE = 0.05;
const NETWORK_MB: Partial<Record<string, number>> = { network: 100, bigru: 200, recurrent: 200, transformer: 600 };
const fixedMbOf = (learners: readonly string[]): number => Math.max(...learners.map((name) => NETWORK_MB[name] ?? 0));

function onsetDemand({ onset, learners }: OnsetRecipe): Demand {
  const outcomes = Object.keys(onset.outcomes);
  return {
    parts: LEARNING,
    outcomes,
    casesFrom: LEARNING,
    idleWeight: LITTLE,
    bytes: { row: 2500, event: 25, code: 350 },
    fixedMb: fixedMbOf(learners),
    labels: () => outcomes.length,
    async open(source, endOfData) {
      const reader = await onsetReader(source, onset, () => endOfData);
      return { examplesOf: (one) => reader.examplesOf(one), attrition: (held) => ({ onset: reader.attrition(held) }) };
    },
  };
}

export function warningDemand({ warning, library, borrow }: WarningRecipe, environment: Environment): Demand {
  const row = 2000 + 60 * library.features.length;
  const ofOutsiders = { row: 200 + 12 * library.features.length, event: 0, code: 40 };
  return {
    parts: [...LEARNING, 'held_out'],
    outcomes: [warning.outcome.code],
    casesFrom: LEARNING,
    idleWeight: borrow ? 0.5 : LITTLE,
    bytes: { row, event: 0, code: 200 },
    idleBytes: (timeline) =>
      rowsBytes(timeline, borrow ? indexTimesOf(warning, timeline).map((at) => ({ at })) : [], ofOutsiders),
    fixedMb: 0,
    labels: () => 1,
    async open(source, endOfData) {
      const reader = await warningReader(source, warning, environment, () => endOfData);
      return {
        examplesOf: (timeline) => reader.examplesOf(timeline).map((one) => ({ ...one, truth: [one.occurred] })),
        attrition: () => ({ warning: reader.attrition() }),
      };
    },
  };
}

function auditDemand(recipe: AuditRecipe): Demand {
  const outcomes = Object.keys(recipe.labels);
  return {
    parts: LEARNING,
    outcomes,
    casesFrom: ['train'],
    // Companions learn from people with no label.
    idleWeight: 0.2,
    bytes: { row: 5000, event: 20, code: 60 },
    fixedMb: fixedMbOf([recipe.learner]),
    labels: () => outcomes.length,
    open: async (source) => ({ examplesOf: await auditReader(source, labelSourcesOf(recipe, source.name)) }),
  };
}

/** A row serves all of a model's labels at once, so only labels that are `added` one by one can have cases of their own. */
export function nextVisitDemand(recipe: NextVisitRecipe, added?: readonly string[]): Demand {
  const people = new Map<string, number>();
  let common = 0;
  function examplesOf(timeline: Timeline): Labelled[] {
    const own = categoriesOf(timeline.events.filter(({ kind }) => kind === 'diagnosis'));
    for (const category of own) {
      people.set(category, (people.get(category) ?? 0) + 1);
      common += Number(people.get(category) === recipe.minPeoplePerLabel);
    }
    return nextVisitExamples([timeline], own).map(({ at, positives }) => ({
      timeline,
      at,
      truth: added?.map((code) => positives.includes(own.indexOf(code))) ?? [],
    }));
  }
  return {
    parts: LEARNING,
    outcomes: added ?? [],
    casesFrom: ['train'],
    idleWeight: LITTLE,
    bytes: { row: 1500, event: 0, code: 150 },
    fixedMb: added ? 0 : fixedMbOf([...recipe.learner, recipe.recommender ? 'network' : '']),
    labels: () => added?.length ?? common,
    open: () => ({ examplesOf }),
  };
}

export function demandOf(recipe: Recipe, environment: Environment): Demand {
  if ('warning' in recipe) return warningDemand(recipe, environment);
  if ('onset' in recipe) return onsetDemand(recipe);
  return recipe.task === 'next-visit' ? nextVisitDemand(recipe) : auditDemand(recipe);
}

/** Only the charts of one part, with no rows kept beside them. */
export function chartsDemand(part: string): Demand {
  return {
    parts: [part],
    outcomes: [],
    casesFrom: [],
    idleWeight: 1,
    bytes: { row: 0, event: 0, code: 0 },
    idleBytes: ({ visits }) => 500 * visits.length,
    fixedMb: 0,
    labels: () => 0,
    open: () => ({ examplesOf: () => [] }),
  };
}
