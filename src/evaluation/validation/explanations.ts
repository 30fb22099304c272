// What the model goes by over the whole cohort, from the Shapley values of a sample of cases and one of others.

import { compareText } from '../../timeline/timeline.js';
import { cohortDrivers } from '../drivers.js';
import { countOf, type Figures, isSafe, MIN_CELL } from './report.js';
import type { Evidence, Exemplar, Exemplars } from './series.js';

const SHOWN = 10;
/** An input gives the outcome away if this share of the cases have it, and they are this much likelier to than the rest. */
const SUSPECT = { share: 0.2, ratio: 10 };
const OWN_CATEGORY = 'the same category, earlier';

async function sumsOf(
  model: Evidence['model'],
  exemplars: readonly Exemplar[],
): Promise<Map<string, { rows: number; sum: number }>> {
  const examples = exemplars.map((one) => ({ ...one, truth: Object.assign([], { [one.label]: true }) }));
  const sums = new Map<string, { rows: number; sum: number }>();
  (await cohortDrivers(model, examples)).forEach((drivers, label) => {
    for (const driver of drivers) {
      const token = driver.token === `ICD10CM/${model.labels[label]}` ? OWN_CATEGORY : driver.token;
      const { rows = 0, sum = 0 } = sums.get(token) ?? {};
      sums.set(token, { rows: rows + driver.rows, sum: sum + driver.sum });
    }
  });
  return sums;
}

/** Those that most set the cases' scores apart come first. Each chart is another person's. */
export async function explanationsOf(
  model: Evidence['model'],
  { cases: { items: cases }, others: { items: others } }: Exemplars,
  { isForecast = false, nameOf }: { isForecast?: boolean; nameOf: (token: string) => string },
): Promise<Figures['explanations']> {
  const [ofCases, ofOthers] = [await sumsOf(model, cases), await sumsOf(model, others)];
  const none = { rows: 0, sum: 0 };
  const inputs = [...new Set([...ofCases.keys(), ...ofOthers.keys()])]
    .map((token) => {
      const [a, b] = [ofCases.get(token) ?? none, ofOthers.get(token) ?? none];
      const share = a.rows / cases.length;
      const givesAway = share >= SUSPECT.share && share >= (SUSPECT.ratio * (b.rows + 0.5)) / (others.length + 1);
      const isSuspect = isForecast && givesAway && a.sum > 0;
      return { token, a, b, isSuspect, weight: Math.abs(a.sum / cases.length - b.sum / others.length) };
    })
    .filter(({ a, b }) => Math.max(a.rows, b.rows) >= MIN_CELL)
    .sort((x, y) => y.weight - x.weight || compareText(x.token, y.token))
    .filter(({ isSuspect }, rank) => rank < SHOWN || isSuspect)
    .map(({ token, a, b, isSuspect }) => ({
      token,
      name: nameOf(token) || token,
      effect: (a.sum + b.sum) / (a.rows + b.rows),
      ofCases: isSafe(a.rows) ? a.rows / cases.length : null,
      ofOthers: isSafe(b.rows) ? b.rows / others.length : null,
      isSuspect,
    }));
  return { cases: countOf(cases.length), others: countOf(others.length), inputs };
}
