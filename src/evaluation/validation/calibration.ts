import { logit, sigmoid } from '../../learners/logistic.js';
import { type Ranked, Ratio } from '../intervals.js';
import { type Calibration, countOf, type Figures, isSafe, MIN_CELL } from './report.js';

const MAX_LOG_ODDS = 16;
const BINS_PER_NAT = 100;
const BINS = 2 * MAX_LOG_ODDS * BINS_PER_NAT + 1;
const MAX_BANDS = 10;
const CASES_PER_BAND = 20;
const NEWTON_STEPS = 50;
const BENEFIT_POINTS = 20;

type Scores = Float32Array;

export const boundedLogit = (probability: number): number =>
  Math.max(-MAX_LOG_ODDS, Math.min(MAX_LOG_ODDS, logit(probability)));

/** Expected over observed. */
export function levelOf({ items, personOf, isCase }: Ranked, scores: Scores): Ratio {
  const ratio = new Ratio();
  for (let i = 0; i < items.length; i++) ratio.add(personOf(items[i]!), scores[items[i]!]!, Number(isCase(items[i]!)));
  return ratio;
}

/** The logistic regression of the outcome on each bin's mean log-odds, by Newton's method in bounded steps. */
function slopeOf(rows: Float64Array, cases: Float64Array, logOdds: Float64Array): number | undefined {
  let [intercept, slope] = [logit(cases.reduce((a, b) => a + b) / rows.reduce((a, b) => a + b)), 0];
  for (let step = 0; step < NEWTON_STEPS; step++) {
    let [g0, g1, h00, h01, h11] = [0, 0, 0, 0, 0];
    rows.forEach((count, bin) => {
      if (count === 0) return;
      const x = logOdds[bin]! / count;
      const p = sigmoid(intercept + slope * x);
      const [residual, weight] = [cases[bin]! - count * p, count * p * (1 - p)];
      [g0, g1, h00, h01, h11] = [
        g0 + residual,
        g1 + residual * x,
        h00 + weight,
        h01 + weight * x,
        h11 + weight * x * x,
      ];
    });
    const determinant = h00 * h11 - h01 * h01;
    if (!(determinant > 1e-9 * h00 * h11)) return undefined;
    const [d0, d1] = [(h11 * g0 - h01 * g1) / determinant, (h00 * g1 - h01 * g0) / determinant];
    const damping = Math.max(1, Math.abs(d0) / 2, 2 * Math.abs(d1));
    [intercept, slope] = [intercept + d0 / damping, slope + d1 / damping];
    if (Math.abs(d0) + Math.abs(d1) < 1e-8) return slope;
  }
  return undefined;
}

/** Each band expects as many cases as any other. One with too few people of either class joins its neighbour. */
export function calibrationOf(ranked: Ranked, scores: Scores): Calibration {
  const { items, personOf, isCase } = ranked;
  const histogram = (): Float64Array => new Float64Array(BINS);
  const [rows, cases, expected, logOdds] = [histogram(), histogram(), histogram(), histogram()];
  const bins = new Uint16Array(items.length);
  let squares = 0;
  for (let i = 0; i < items.length; i++) {
    const score = scores[items[i]!]!;
    const occurred = Number(isCase(items[i]!));
    const x = boundedLogit(score);
    const bin = (bins[i] = Math.floor((x + MAX_LOG_ODDS) * BINS_PER_NAT));
    rows[bin]!++;
    cases[bin]! += occurred;
    expected[bin]! += score;
    logOdds[bin]! += x;
    squares += (score - occurred) ** 2;
  }
  const level = levelOf(ranked, scores);
  const wanted = Math.max(1, Math.min(MAX_BANDS, Math.floor(level.bottom / CASES_PER_BAND)));
  let sum = 0;
  const bandOf = Uint8Array.from(expected, (more) =>
    Math.min(wanted - 1, (wanted * ((sum += more) - more / 2)) / level.top),
  );

  const tally = (): { band: number; ratio: Ratio }[] => {
    const ratios = Array.from({ length: wanted }, () => new Ratio());
    for (let i = 0; i < items.length; i++)
      ratios[bandOf[bins[i]!]!]!.add(personOf(items[i]!), Number(isCase(items[i]!)));
    return ratios.flatMap((ratio, band) => (ratio.people > 0 ? { band, ratio } : []));
  };
  const isSmall = ({ ratio }: { ratio: Ratio }): boolean => !isSafe(ratio.peopleWith, ratio.peopleWithout);
  let bands = tally();
  for (let small; bands.length > 1 && (small = bands.findIndex(isSmall)) >= 0; bands = tally()) {
    const [from, to] = [bands[small]!.band, (bands[small + 1] ?? bands[small - 1]!).band];
    bandOf.set(bandOf.map((band) => (band === from ? to : band)));
  }

  const edge = (bin: number): number => sigmoid(bin / BINS_PER_NAT - MAX_LOG_ODDS);
  const rate = level.bottom / items.length;
  return {
    expectedOverObserved: level.estimate('ratio'),
    slope: slopeOf(rows, cases, logOdds),
    brier: squares / items.length,
    brierOfRate: rate * (1 - rate),
    bands: bands.map(({ band, ratio }, index) => ({
      from: index === 0 ? 0 : edge(bandOf.indexOf(band)),
      to: index === bands.length - 1 ? 1 : edge(bandOf.lastIndexOf(band) + 1),
      rows: countOf(ratio.bottom, ratio.people),
      predicted: expected.reduce((total, more, bin) => total + (bandOf[bin] === band ? more : 0), 0) / ratio.bottom,
      observed: ratio.estimate('share'),
    })),
  };
}

/** At even steps up to about `reach`, as far as enough people are flagged. */
export function netBenefitOf(
  { items, personOf, isCase }: Ranked,
  scores: Scores,
  reach: number,
): Figures['netBenefit'] {
  const top = [0.01, 0.02, 0.05, 0.1, 0.2, 0.4, 0.6].find((limit) => limit >= reach) ?? 0.9;
  const thresholds = Array.from({ length: BENEFIT_POINTS + 1 }, (_, point) => (point * top) / BENEFIT_POINTS);
  const flagged = thresholds.map(() => new Ratio());
  for (let i = 0; i < items.length; i++) {
    const item = items[i]!;
    for (let point = 0; point < thresholds.length && scores[item]! >= thresholds[point]!; point++) {
      flagged[point]!.add(personOf(item), Number(isCase(item)));
    }
  }
  const benefit = ({ top: right, bottom: all }: Ratio, threshold: number): number =>
    (right - ((all - right) * threshold) / (1 - threshold)) / items.length;
  return thresholds.flatMap((threshold, point) => {
    const own = flagged[point]!;
    if (own.people < MIN_CELL || !isSafe(own.peopleWith, own.peopleWithout)) return [];
    return { threshold, model: benefit(own, threshold), all: benefit(flagged[0]!, threshold) };
  });
}
