import type { WarningMember } from '../../bundle/warning.js';
import { logit } from '../../learners/logistic.js';
import { servingPredictor } from '../../learners/packed-trees.js';
import { type Predictor, shapeOf } from '../../learners/predictor.js';
import type { SparseRow } from '../../learners/sparse.js';

/** No forest is surer than this, though all its trees agree. */
const LEAST_VOTE = 0.002;
const voteLogOdds = (vote: number): number => logit(Math.min(1 - LEAST_VOTE, Math.max(LEAST_VOTE, vote)));

/** A model's log-odds for a row, and their share by column. */
export interface Judge {
  margin(this: void, row: SparseRow): number;
  shap(this: void, row: SparseRow): Float64Array;
}

/** A forest's SHAP values are shares of a vote. They are stretched to add up to the same change in log-odds. */
function forestJudge(predictor: Predictor): Judge {
  return {
    margin: (row) => voteLogOdds(predictor.margins(row)[0]!),
    shap(row) {
      const [vote, phi] = [predictor.margins(row)[0]!, predictor.shap(row, 0)];
      const moved = phi.reduce((sum, value) => sum + value);
      const stretch = moved === 0 ? 0 : (voteLogOdds(vote) - voteLogOdds(vote - moved)) / moved;
      return phi.map((value) => value * stretch);
    },
  };
}

/** The mean of the members' log-odds. `means` are the training means by column. */
export function judgeOf(members: readonly WarningMember[], means?: Float64Array): Judge {
  const judges = members.map(({ name, weights }): Judge => {
    const predictor = servingPredictor(weights, means ?? new Float64Array(shapeOf(weights).columns));
    if (name === 'forest') return forestJudge(predictor);
    return { margin: (row) => predictor.margins(row)[0]!, shap: (row) => predictor.shap(row, 0) };
  });
  return {
    margin: (row) => judges.reduce((sum, { margin }) => sum + margin(row), 0) / judges.length,
    shap: (row) =>
      judges
        .map(({ shap }) => shap(row))
        .reduce((total, phi) => total.map((value, column) => value + phi[column]!))
        .map((value) => value / judges.length),
  };
}
