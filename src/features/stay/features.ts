import { groupBy } from '../../platform/groups.js';
import { memoize } from '../../platform/memo.js';
import type { Feature } from '../feature.js';
import { BASIC_SIGNS, CLINICAL_SIGNS } from './clinical.js';
import { isOnDialysis, wasOnDialysis } from './kidney.js';
import { featuresOf } from './signs.js';
import { currentResults, type Stay } from './stay.js';
import { summaryFeatures } from './summaries.js';

/** `basic` is what bundles of format 1 read. */
export const STAY_INPUTS = ['basic', 'clinical', 'paper'] as const;
export type StayInputs = (typeof STAY_INPUTS)[number];

/** Begins the name of a sign's feature in a hospital stay. Alone, it is the stays' own intercept. */
export const STAY_PREFIX = 'stay:';
/** De-identified records give everyone older an age that is not theirs. */
const MAX_AGE = 90;

const STAY_INTERCEPT: Feature = { name: STAY_PREFIX, subject: 'Visit/IP', value: 1, events: [] };
const stayName = memoize((name) => STAY_PREFIX + name);
const inStay = (feature: Feature): Feature => ({ ...feature, name: stayName(feature.name) });

/** The inputs of the audit's main labels for one visit. */
export function stayFeatures(stay: Stay, inputs: StayInputs): Feature[] {
  if (inputs === 'basic') {
    // A stay has each feature twice: the plain one is shared with outpatient visits, and the other is its difference.
    const shared = featuresOf(BASIC_SIGNS, { ...stay, dialysed: wasOnDialysis(stay) });
    return stay.inpatient ? [...shared, STAY_INTERCEPT, ...shared.map(inStay)] : shared;
  }
  const chart = { ...stay, age: stay.age && Math.min(stay.age, MAX_AGE), dialysed: isOnDialysis(stay) };
  if (inputs === 'paper') return summaryFeatures(chart);
  const signs = featuresOf(CLINICAL_SIGNS, chart);
  return stay.inpatient ? [STAY_INTERCEPT, ...signs.map(inStay)] : [...signs, ...tokenFeatures(stay)];
}

/** Each test's last result and each drug, which only outpatient visits are many enough to learn from. */
function tokenFeatures(stay: Stay): Feature[] {
  const results = stay.tests.map((test) => {
    const result = currentResults(stay, test).at(-1)!;
    return { name: test, aspect: 'value', subject: test, value: result.value, events: [result] };
  });
  const drugs = groupBy([...stay.drugs.before, ...stay.drugs.during], ({ code }) => code);
  return [...results, ...[...drugs].map(([drug, events]) => ({ name: drug, subject: drug, value: 1, events }))];
}
