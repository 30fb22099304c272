import type { AuditBundle } from '../bundle/format.js';
import { createScorer } from '../scoring/scorer.js';
import type { AuditExample } from '../tasks/code-audit.js';
import {
  auroc,
  averagePrecision,
  type Band,
  calibrationBands,
  mean,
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
}

export interface AuditFigures {
  readonly task: 'code-audit';
  readonly rows: number;
  readonly labels: LabelScores[];
  /** All labels together. */
  readonly calibration: Band[];
}

const EDGES = [0, 0.05, 0.2, 0.5, 0.8, 1];

export function evaluateCodeAudit(bundle: AuditBundle, examples: readonly AuditExample[]): AuditFigures {
  const scorer = createScorer(bundle);
  const probabilities = examples.map((example) => scorer.score(example.timeline, example).probabilities);
  return auditFigures(scorer.labels, examples, probabilities);
}

/** A label that no example has is left out. */
export function auditFigures(
  labels: readonly string[],
  examples: readonly AuditExample[],
  probabilities: Predictions,
): AuditFigures {
  const byLabel = outcomesByLabel(examples, probabilities, labels.length);
  const scores = byLabel.flatMap((outcomes, label) => {
    const predictions = [...outcomes.positives, ...outcomes.negatives];
    if (predictions.length === 0) return [];
    return {
      label: labels[label]!,
      rows: predictions.length,
      positives: outcomes.positives.length,
      prevalence: outcomes.positives.length / predictions.length,
      meanPrediction: mean(predictions)!,
      auroc: auroc(outcomes),
      auprc: averagePrecision(outcomes),
    };
  });
  return { task: 'code-audit', rows: examples.length, labels: scores, calibration: calibrationBands(byLabel, EDGES) };
}
