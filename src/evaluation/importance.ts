import type { AuditBundle } from '../bundle/code-audit.js';
import { weightProduct } from '../learners/perceptron/predict.js';
import { rowOf } from '../learners/sparse.js';

export interface Importance {
  readonly name: string;
  readonly aspect?: string | undefined;
  readonly weight: number;
}

/**
 * By main label, each input's weight, heaviest first in either direction. A network's is the paper's product of its
 * weight matrices. A forest has none.
 */
export function weightImportance({ description, weights, perceptrons }: AuditBundle): Importance[][] | undefined {
  const { columns, labels } = description;
  const ranked = (indices: Iterable<number>, values: ArrayLike<number>): Importance[] =>
    Array.from(indices, (column, k) => ({
      name: columns[column]!.name,
      aspect: columns[column]!.aspect,
      weight: values[k]!,
    }))
      .filter(({ weight }) => weight !== 0)
      .sort((a, b) => Math.abs(b.weight) - Math.abs(a.weight));
  if (perceptrons) return perceptrons.map((layers) => ranked(columns.keys(), weightProduct(layers)));
  if (weights?.kind !== 'linear') return undefined;
  return labels.map((_, label) => {
    const { indices, values } = rowOf(weights.coefficients, label);
    return ranked(indices, values);
  });
}
