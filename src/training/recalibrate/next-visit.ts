import type { NetworkDescription, NextVisitBundle } from '../../bundle/next-visit.js';
import { plainly, scoreVisits } from '../../evaluation/next-visit.js';
import type { Sample } from '../../evaluation/sample.js';
import { cellsWhere, OCCURRED, SEEN, STRATUM } from '../../evaluation/score-grid.js';
import type { Scored } from '../../evaluation/scored.js';
import { boundedLogit } from '../../evaluation/validation/calibration.js';
import { viewHistory } from '../../features/view.js';
import { calibrate, type Curve } from '../../learners/calibration.js';
import { logit } from '../../learners/logistic.js';
import { addOutcome, noOutcomes } from '../../learners/outcomes.js';
import { modelOf } from '../../scoring/model.js';
import { strataOf } from '../../scoring/next-visit/scorer.js';
import { categoriesOf } from '../../tasks/next-visit.js';
import type { RecalibrateOptions } from './recalibrate.js';
import {
  compactCurve,
  composed,
  correctionOf,
  hasCases,
  type Level,
  levelOf,
  logOddsAt,
  MIN_CASES,
  type Recalibration,
  shifted,
  shiftFor,
  through,
} from './refit.js';

const STRATA = ['new', 'recurring'] as const;
/** From this many people of each class, a label has no need of the others. */
const OWN_CURVE_FROM = 100;
/** How far a label's level is expected to lie from that of all labels, as a standard deviation in log-odds. */
const LEVEL_SPREAD = 0.7;
const MAX_POOLED_CELLS = 4_000_000;

/** By label: one curve that all share, at the label's own level. The fewer its cases, the nearer it stays to the rest. */
function sharedCurves(grid: Scored, stratum: number, hasOwn: readonly boolean[]): Curve[] | undefined {
  const cells = cellsWhere(grid, undefined, STRATUM, stratum * STRATUM);
  const stride = Math.ceil(cells.length / MAX_POOLED_CELLS);
  const some = cells.filter((cell) => Math.floor(cell / grid.labels) % stride === 0);
  if (!hasCases(grid, some)) return undefined;
  const curve = correctionOf(logOddsAt(grid, some));
  const shifts = Array.from({ length: grid.labels }, (_, label) => {
    const outcomes = logOddsAt(grid, cellsWhere(grid, label, STRATUM, stratum * STRATUM));
    return shiftFor(through(curve, outcomes), outcomes.positives.length, LEVEL_SPREAD);
  });
  const rest = some.filter((cell) => !hasOwn[cell % grid.labels]);
  const levelled = Float64Array.from(
    rest,
    (cell) => logit(calibrate(curve, boundedLogit(grid.scores[cell]!))) + shifts[cell % grid.labels]!,
  );
  const common = shiftFor(levelled, rest.filter((cell) => grid.cells[cell]! & OCCURRED).length, LEVEL_SPREAD);
  return shifts.map((shift) => shifted(curve, shift + common));
}

function sumOf(levels: readonly Level[], code: string, stratum: string): Level {
  const total = (of: (level: Level) => number): number => levels.reduce((sum, level) => sum + of(level), 0);
  const isChanged = levels.some(({ expectedAfter }) => expectedAfter !== undefined);
  return {
    code,
    stratum,
    rows: total(({ rows }) => rows),
    observed: total(({ observed }) => observed),
    expectedBefore: total(({ expectedBefore }) => expectedBefore),
    expectedAfter: isChanged ? total(({ expectedBefore, expectedAfter = expectedBefore }) => expectedAfter) : undefined,
  };
}

/** A label's earlier correction is replaced, not built on. Named labels get curves of their own, and nothing else moves. */
export async function recalibrateNextVisit(
  bundle: NextVisitBundle,
  sample: Sample,
  { engine, codes }: RecalibrateOptions,
): Promise<Recalibration> {
  const { description } = bundle;
  const plain = { ...description, labels: description.labels.map((label) => ({ ...label, local: undefined })) };
  const model = await modelOf({ ...bundle, description: plain }, engine);
  const indexes = new Map(model.labels.map((code, index) => [code, index]));
  const beyond = noOutcomes();
  const { grid } = await scoreVisits(model, sample, plainly(model), (example, { before }, cells) => {
    const strata = strataOf(viewHistory(example.timeline, example, description.lookbackDays), indexes);
    strata.forEach((stratum, label) => (cells[label]! |= stratum * STRATUM));
    const came = categoriesOf(example.diagnoses);
    for (let index = cells.length; index < before.codes.length; index++) {
      addOutcome(beyond, boundedLogit(before.probabilities[index]!), came.includes(before.codes[index]!));
    }
  });

  // The shared network alone speaks for the chart's other categories, and for labels that are older than the lookback.
  const hasBeyond = !codes && Math.min(beyond.positives.length, beyond.negatives.length) >= MIN_CASES;
  const ofBeyond = hasBeyond ? correctionOf(beyond) : undefined;
  const corrected = (network?: NetworkDescription): NetworkDescription | undefined =>
    network && ofBeyond ? { ...network, curves: [network.curves[0], composed(network.curves[1], ofBeyond)] } : network;
  if (ofBeyond) {
    for (const cell of cellsWhere(grid, undefined, SEEN | STRATUM, SEEN))
      grid.scores[cell] = calibrate(ofBeyond, boundedLogit(grid.scores[cell]!));
  }

  const hasOwn = STRATA.map((_, stratum) =>
    model.labels.map((_, label) =>
      hasCases(grid, cellsWhere(grid, label, STRATUM, stratum * STRATUM), codes ? MIN_CASES : OWN_CURVE_FROM),
    ),
  );
  const shared = hasOwn.map((own, stratum) => (codes ? undefined : sharedCurves(grid, stratum, own)));
  const [levels, refitted]: [Level[], string[]] = [[], []];
  const labels = description.labels.map((label, index) => {
    if (codes && !codes.includes(label.code)) return label;
    const curves = STRATA.map((name, stratum) => {
      const outcomes = logOddsAt(grid, cellsWhere(grid, index, STRATUM, stratum * STRATUM));
      const curve = hasOwn[stratum]![index] ? correctionOf(outcomes) : shared[stratum]?.[index];
      levels.push(levelOf(label.code, name, outcomes, curve));
      if (curve) refitted.push(`${label.code} ${name}`);
      return curve ? compactCurve(curve) : (label.local?.[stratum] ?? null);
    });
    return { ...label, local: curves as [Curve | null, Curve | null] };
  });

  const together = STRATA.map((name) =>
    sumOf(
      levels.filter(({ stratum }) => stratum === name),
      'all labels',
      name,
    ),
  );
  if (beyond.positives.length + beyond.negatives.length > 0)
    together.push(levelOf('other categories', 'recurring', beyond, ofBeyond));
  const [network, recommender] = [corrected(description.network), corrected(description.recommender)];
  return {
    bundle: {
      ...bundle,
      description: { ...description, labels, ...(network && { network }), ...(recommender && { recommender }) },
    },
    levels: codes ? levels : together,
    refitted,
    outcomes: model.labels.flatMap((code) => STRATA.map((name) => `${code} ${name}`)),
  };
}
