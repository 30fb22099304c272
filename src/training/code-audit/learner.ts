import type { AuditWeights } from '../../bundle/code-audit.js';
import type { StoredColumn } from '../../bundle/format.js';
import type { LinearWeights } from '../../learners/predictor.js';
import { type SparseRow, stackRows } from '../../learners/sparse.js';
import type { AuditExample } from '../../tasks/code-audit.js';

/** The main labels' models, before calibration. */
export interface Fitted extends AuditWeights {
  readonly columns: StoredColumn[];
}

/** Fits on those of its examples that are included. `stage` names the run. */
export type Learner = (includes: (example: AuditExample) => boolean, stage: string) => Fitted | Promise<Fitted>;

export const isStay = ({ visit }: AuditExample): boolean => visit?.code === 'Visit/IP';

export const hasBothClasses = (y: Uint8Array): boolean => y.includes(0) && y.includes(1);

/** One logistic model, by the columns that it reads, in rising order. */
export interface SparseFit extends SparseRow {
  readonly intercept: number;
}

export function linearWeights(fits: readonly SparseFit[], columns: number): LinearWeights {
  return {
    kind: 'linear',
    coefficients: stackRows(fits.length, columns, (label) => fits[label]!),
    intercepts: Float32Array.from(fits, ({ intercept }) => intercept),
  };
}
