import type { AuditBundle, AuditDescription } from '../bundle/code-audit.js';
import { addOutcome, noOutcomes, type Outcomes } from '../learners/outcomes.js';
import { auditLabelsOf, type AuditLabelInfo } from '../scoring/code-audit/labels.js';
import { createScorer } from '../scoring/code-audit/scorer.js';
import type { Cohort } from '../sources/meds/meds.js';
import {
  type AuditExample,
  companionExamples,
  type LabelSource,
  noLabelsError,
  ownDiagnoses,
  PUBLIC_SURVEYS,
  readAuditExamples,
} from '../tasks/code-audit.js';
import type { Example } from '../tasks/task.js';
import { ageInYears, categoryOf } from '../timeline/timeline.js';
import {
  areasOf,
  auroc,
  type Band,
  calibrationBands,
  mean,
  median,
  outcomesByLabel,
  type Predictions,
} from './metrics.js';

export interface LabelScores {
  readonly label: string;
  readonly rows: number;
  readonly positives: number;
  /** The average precision of guessing, whose AUROC is 0.5. */
  readonly prevalence: number;
  readonly meanPrediction: number;
  readonly auroc?: number;
  readonly auprc?: number;
  /** At a probability of one half, and for calling every visit a case. */
  readonly f1?: number;
  readonly f1OfAll: number;
  /** At the label's `missing` threshold. */
  readonly precision?: number;
  readonly recall?: number;
}

/** All labels' scores at or above their thresholds. */
export interface Flagged {
  readonly labels: number;
  readonly flagged: number;
  readonly precision?: number;
  /** The precision of flagging as many visits of each label at random. */
  readonly byChance?: number;
}

export interface CompanionFigures {
  readonly rows: number;
  /** Those with five or more cases, over which the medians are taken. */
  readonly labels: number;
  readonly medianAuroc?: number;
  /** Of age alone, in whichever direction is better. */
  readonly medianAurocOfAge?: number;
  /** By the setting whose thresholds are applied to every row. */
  readonly atThresholds: readonly Flagged[];
}

export interface AuditFigures {
  readonly task: 'code-audit';
  readonly rows: number;
  readonly labels: LabelScores[];
  /** All labels together. */
  readonly calibration: Band[];
  readonly companions?: CompanionFigures;
}

const EDGES = [0, 0.05, 0.2, 0.5, 0.8, 1];
const MIN_CASES = 5;

/** Where the bundle's main labels find their truth in a cohort. */
export function labelSources({ labels, surveys = PUBLIC_SURVEYS }: AuditDescription, cohort: Cohort): LabelSource[] {
  return labels.map(({ code, labelFolder, isCoded, codes }) => ({
    folder: labelFolder ?? (isCoded ? undefined : code),
    codes: isCoded && !surveys.includes(cohort.name) ? codes : undefined,
  }));
}

export async function evaluateCodeAudit(bundle: AuditBundle, cohort: Cohort, split: string): Promise<AuditFigures> {
  const sources = labelSources(bundle.description, cohort);
  const all = await readAuditExamples(cohort, sources);
  const examples = all.filter((example) => example.split === split);
  // A survey with label files lists only those few diagnoses, so it says nothing of the companions.
  const isNarrow = all.length > 0 && (bundle.description.surveys ?? PUBLIC_SURVEYS).includes(cohort.name);
  const companions = isNarrow
    ? undefined
    : companionFigures(bundle, (cohort.splits.get(split) ?? []).flatMap(companionExamples));
  if (all.length === 0 && !companions) throw noLabelsError(cohort, sources);
  const scorer = createScorer(bundle);
  const probabilities = examples.map((example) => scorer.score(example.timeline, example).probabilities);
  const figures = auditFigures(bundle.description, examples, probabilities);
  return companions ? { ...figures, rows: figures.rows || companions.rows, companions } : figures;
}

/** The main labels' figures. A label that no example has is left out. */
export function auditFigures(
  description: AuditDescription,
  examples: readonly AuditExample[],
  probabilities: Predictions,
): AuditFigures {
  const labels = auditLabelsOf(description).slice(0, description.labels.length);
  const byLabel = outcomesByLabel(examples, probabilities, labels.length);
  const scores = byLabel.flatMap((outcomes, label) => {
    const predictions = [...outcomes.positives, ...outcomes.negatives];
    if (predictions.length === 0) return [];
    const { code, thresholds } = labels[label]!;
    const flagged = examples.flatMap(({ truth, visit }, row) => {
      const { missing = Infinity } = thresholds[visit?.code === 'Visit/IP' ? 1 : 0];
      return truth[label] !== undefined && probabilities[row]![label]! >= missing ? Number(truth[label]) : [];
    });
    const [positives, precision] = [outcomes.positives.length, mean(flagged)];
    return {
      label: code,
      rows: predictions.length,
      positives,
      prevalence: positives / predictions.length,
      meanPrediction: mean(predictions)!,
      ...areasOf(outcomes),
      f1: f1At(outcomes, 0.5),
      f1OfAll: f1At(outcomes, 0)!,
      precision,
      recall: precision === undefined || positives === 0 ? undefined : (precision * flagged.length) / positives,
    };
  });
  return { task: 'code-audit', rows: examples.length, labels: scores, calibration: calibrationBands(byLabel, EDGES) };
}

const countFrom = (scores: readonly number[], threshold: number): number =>
  scores.filter((score) => score >= threshold).length;

export function f1At({ positives, negatives }: Outcomes, threshold: number): number | undefined {
  const found = countFrom(positives, threshold);
  const total = positives.length + found + countFrom(negatives, threshold);
  return total > 0 ? (2 * found) / total : undefined;
}

/** How well each companion is told from the visit's drugs and its other codes. */
export function companionFigures(bundle: AuditBundle, examples: readonly Example[]): CompanionFigures | undefined {
  if (!bundle.companions || examples.length === 0) return undefined;
  const first = bundle.description.labels.length;
  const labels = auditLabelsOf(bundle.description).slice(first);
  const scorer = createScorer(bundle);
  const [scores, ages] = [labels.map(noOutcomes), labels.map(noOutcomes)];
  for (const example of examples) {
    const { timeline, at } = example;
    const entered = ownDiagnoses(timeline, example, Infinity);
    const own = new Set(entered.map(({ code }) => categoryOf(code)));
    const { probabilities } = scorer.score(timeline, { ...example, entered });
    const age = ageInYears(timeline, at) ?? 0;
    labels.forEach(({ code }, i) => {
      addOutcome(scores[i]!, probabilities[first + i]!, own.has(code));
      addOutcome(ages[i]!, age, own.has(code));
    });
  }
  const aurocs = (all: Outcomes[]): number[] =>
    all.flatMap((one) => (one.positives.length >= MIN_CASES ? (auroc(one) ?? []) : []));
  const ofModel = aurocs(scores);
  return {
    rows: examples.length,
    labels: ofModel.length,
    medianAuroc: median(ofModel),
    medianAurocOfAge: median(aurocs(ages).map((area) => Math.max(area, 1 - area))),
    atThresholds: ([0, 1] as const).map((setting) => flaggedBy(labels, scores, setting)),
  };
}

function flaggedBy(labels: readonly AuditLabelInfo[], scores: readonly Outcomes[], setting: 0 | 1): Flagged {
  let [count, flagged, right, byChance] = [0, 0, 0, 0];
  scores.forEach(({ positives, negatives }, i) => {
    const { missing } = labels[i]!.thresholds[setting];
    if (missing === undefined) return;
    const [cases, others] = [countFrom(positives, missing), countFrom(negatives, missing)];
    count++;
    flagged += cases + others;
    right += cases;
    byChance += ((cases + others) * positives.length) / (positives.length + negatives.length);
  });
  return { labels: count, flagged, ...(flagged > 0 && { precision: right / flagged, byChance: byChance / flagged }) };
}
