// Adam leaves a penalised weight near zero, never at it. And the exclusive lasso lets every component keep its best
// attribute, even when that is noise. So attributes are dropped by two rules.

import type { Placement } from '../../tensor/steps.js';
import { fitLogistic } from '../logistic.js';
import { stackRows } from '../sparse.js';
import { groupNorms, type Instance, keeping, type Mclstm, runMclstm } from './model.js';

/** Of the largest norm in the component, and in the model. The second empties a component that has faded as a whole. */
const MIN_SHARE_OF_COMPONENT = 0.1;
const MIN_SHARE_OF_MODEL = 0.01;
/** Tuning losses within this share of each other count as equal. */
export const LOSS_TOLERANCE = 0.01;

const meanOf = (values: readonly number[]): number => values.reduce((sum, value) => sum + value, 0) / values.length;

/** After recalibration, since losing even a useless input shifts a network's margins, which training would undo. */
async function logLosses(model: Mclstm, rows: readonly Instance[], placement: Placement): Promise<number[]> {
  const { margins } = await runMclstm(model, rows, placement);
  const x = stackRows(rows.length, 1, (row) => ({ indices: [0], values: [margins[row]!] }));
  const y = Uint8Array.from(rows, ({ occurred }) => Number(occurred));
  const weights = new Float64Array(rows.length).fill(1);
  const line = fitLogistic({ x, y, weights }, { penalties: [1], priorMeans: [1], coupledColumns: 1 });
  return rows.map(({ occurred }, row) => {
    const margin = line.intercept + line.weights[0]! * margins[row]!;
    return Math.log1p(Math.exp(occurred ? -margin : margin));
  });
}

/** Within the tolerance, or one standard error of the difference, by the same rows' losses. */
function isAsGood(losses: readonly number[], best: readonly number[]): boolean {
  const gaps = losses.map((loss, row) => loss - best[row]!);
  const gap = meanOf(gaps);
  const error = Math.sqrt(meanOf(gaps.map((own) => (own - gap) ** 2)) / gaps.length);
  return gap <= Math.max(error, LOSS_TOLERANCE * meanOf(best));
}

/** The first rule: a component loses the attributes that lost the competition within it, and any beyond `most`. */
export function withoutFaintAttributes(model: Mclstm, most: number): Mclstm {
  const norms = groupNorms(model);
  const floor = MIN_SHARE_OF_MODEL * Math.max(...norms.flat(2));
  return keeping(model, (stream, component, attribute) => {
    const own = norms[stream]![component]!;
    const norm = own[attribute]!;
    const isFaint = norm < Math.max(floor, MIN_SHARE_OF_COMPONENT * Math.max(...own));
    return !isFaint && own.filter((other) => other > norm).length < most;
  });
}

/** The most attributes that a component has. */
export const widthOf = (model: Mclstm): number =>
  Math.max(...groupNorms(model).flatMap((stream) => stream.map((norms) => norms.filter(Boolean).length)));

/**
 * The second: attributes are ranked by the loss on `ranking` without each, and the model keeps the fewest that are as
 * good on `tuning` as the best number of them. That may be none.
 */
export async function withoutUselessAttributes(
  model: Mclstm,
  ranking: readonly Instance[],
  tuning: readonly Instance[],
  placement: Placement,
): Promise<Mclstm> {
  const used = groupNorms(model).flatMap((components, stream) =>
    [...components[0]!.keys()]
      .filter((attribute) => components.some((norms) => norms[attribute]! > 0))
      .map((attribute) => ({ stream, attribute, lossWithout: 0 })),
  );
  const without = (dropped: typeof used): Mclstm =>
    keeping(
      model,
      (stream, _, attribute) => !dropped.some((one) => one.stream === stream && one.attribute === attribute),
    );
  for (const one of used) one.lossWithout = meanOf(await logLosses(without([one]), ranking, placement));
  used.sort((a, b) => b.lossWithout - a.lossWithout);

  const path: number[][] = [];
  for (let count = 0; count <= used.length; count++)
    path.push(await logLosses(without(used.slice(count)), tuning, placement));
  const best = path.reduce((least, losses) => (meanOf(losses) < meanOf(least) ? losses : least));
  return without(used.slice(path.findIndex((losses) => isAsGood(losses, best))));
}
