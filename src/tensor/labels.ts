// Yes-or-no outputs, as every network learns them.

import { input, type Value } from './graph.js';
import { sumTo } from './layout.js';
import { logisticLoss, multiply } from './math.js';

/** The sum of the log losses against the input `targets`, each times its entry in the input `labelWeights`. */
export function labelLoss(margins: Value): Value {
  const losses = logisticLoss(margins, input('targets', 'float32', margins.shape));
  return sumTo(multiply(losses, input('labelWeights', 'float32', margins.shape)), []);
}

/** Where an output's bias starts. Half a case is added to each side, so that one with a single class stays finite. */
export function logOdds(positives: number, negatives: number): number {
  return Math.log((positives + 0.5) / (negatives + 0.5));
}
