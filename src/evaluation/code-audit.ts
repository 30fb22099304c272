import type { AuditDescription } from '../bundle/code-audit.js';
import type { Outcomes } from '../learners/outcomes.js';
import { auditLabelsOf, type AuditLabelInfo } from '../scoring/code-audit/labels.js';
import { type LabelSource, PUBLIC_SURVEYS } from '../tasks/code-audit.js';
import type { Source } from '../tasks/labels.js';
import { areasOf, auroc, type Band, calibrationBands, mean, median } from './metrics.js';
import { cellsWhere, OCCURRED, outcomesAt, rowCount, STRATUM } from './score-grid.js';
import type { Scored } from './scored.js';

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
export function labelSources({ labels, surveys = PUBLIC_SURVEYS }: AuditDescription, cohort: Source): LabelSource[] {
  return labels.map(({ code, labelFolder, isCoded, codes }) => ({
    folder: labelFolder ?? (isCoded ? undefined : code),
    codes: isCoded && !surveys.includes(cohort.name) ? codes : undefined,
  }));
}

/** The least probability at which the label is raised in the cell's setting. */
export function missingFrom({ thresholds }: AuditLabelInfo, cell: number): number {
  return Math.fround(thresholds[cell & STRATUM ? 1 : 0].missing ?? Infinity);
}

/** The main labels' figures. A label that no visit has is left out. */
export function auditFigures(description: AuditDescription, grid: Scored): AuditFigures {
  const labels = auditLabelsOf(description).slice(0, description.labels.length);
  const cells = labels.map((_, label) => cellsWhere(grid, label));
  const byLabel = cells.map((own) => outcomesAt(grid, own));
  const scores = byLabel.flatMap((outcomes, label) => {
    const predictions = [...outcomes.positives, ...outcomes.negatives];
    if (predictions.length === 0) return [];
    const beyond = cells[label]!.filter((cell) => grid.scores[cell]! >= missingFrom(labels[label]!, grid.cells[cell]!));
    const flagged = Array.from(beyond, (cell) => grid.cells[cell]! & OCCURRED);
    const [positives, precision] = [outcomes.positives.length, mean(flagged)];
    return {
      label: labels[label]!.code,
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
  return { task: 'code-audit', rows: rowCount(grid), labels: scores, calibration: calibrationBands(byLabel, EDGES) };
}

const countFrom = (scores: readonly number[], threshold: number): number =>
  scores.filter((score) => score >= threshold).length;

export function f1At({ positives, negatives }: Outcomes, threshold: number): number | undefined {
  const found = countFrom(positives, threshold);
  const total = positives.length + found + countFrom(negatives, threshold);
  return total > 0 ? (2 * found) / total : undefined;
}

/** How well each companion is told from the visit's drugs and its other codes. */
export function companionFigures(description: AuditDescription, grid: Scored): CompanionFigures | undefined {
  if (rowCount(grid) === 0) return undefined;
  const [ofModel, ofAge]: [number[], number[]] = [[], []];
  const sums = ([0, 1] as const).map((setting) => ({ setting, labels: 0, flagged: 0, right: 0, byChance: 0 }));
  auditLabelsOf(description)
    .slice(description.labels.length)
    .forEach(({ thresholds }, label) => {
      const cells = cellsWhere(grid, label);
      const { positives, negatives } = outcomesAt(grid, cells);
      if (positives.length >= MIN_CASES && negatives.length > 0) {
        ofModel.push(auroc({ positives, negatives })!);
        const area = auroc(outcomesAt(grid, cells, (cell) => grid.age[Math.floor(cell / grid.labels)]! || 0))!;
        ofAge.push(Math.max(area, 1 - area));
      }
      for (const sum of sums) {
        const { missing } = thresholds[sum.setting];
        if (missing === undefined) continue;
        const [cases, others] = [positives, negatives].map((scores) => countFrom(scores, Math.fround(missing))) as [
          number,
          number,
        ];
        sum.labels++;
        sum.flagged += cases + others;
        sum.right += cases;
        sum.byChance += ((cases + others) * positives.length) / cells.length;
      }
    });
  return {
    rows: rowCount(grid),
    labels: ofModel.length,
    medianAuroc: median(ofModel),
    medianAurocOfAge: median(ofAge),
    atThresholds: sums.map(({ labels, flagged, right, byChance }) => ({
      labels,
      flagged,
      ...(flagged > 0 && { precision: right / flagged, byChance: byChance / flagged }),
    })),
  };
}
