import type { Feature } from './feature.js';

/** One input of a trained model. */
export interface Column {
  readonly name: string;
  readonly aspect?: string;
  /** For a measured value: the mean and standard deviation that it is standardised by. */
  readonly standard?: readonly [centre: number, scale: number];
}

export interface Encoder {
  /** The feature's column, or undefined if the model does not use it. */
  columnOf(feature: Feature): number | undefined;
  /** The columns that are not zero, and their values. */
  encode(features: readonly Feature[]): { indices: number[]; values: number[] };
}

/** A wild result, perhaps a slip of the pen, counts for no more than this many standard deviations. */
const MAX_DEVIATIONS = 4;

export function createEncoder(columns: readonly Column[]): Encoder {
  const byName = new Map<string, Map<string | undefined, number>>();
  columns.forEach(({ name, aspect }, index) => {
    if (!byName.has(name)) byName.set(name, new Map());
    byName.get(name)!.set(aspect, index);
  });
  const standards = columns.map(({ standard }) => standard);
  return {
    columnOf: ({ name, aspect }) => byName.get(name)?.get(aspect),
    encode(features) {
      const indices: number[] = [];
      const values: number[] = [];
      // A name's aspects come together, which saves most look-ups.
      let name, aspects;
      for (const feature of features) {
        if (feature.name !== name) aspects = byName.get((name = feature.name));
        const column = aspects?.get(feature.aspect);
        if (column === undefined) continue;
        const standard = standards[column];
        const value = standard ? standardise(feature.value, standard) : feature.value;
        if (value === 0) continue;
        indices.push(column);
        // Training matrices and ONNX hold single precision, and a tree's threshold must fall on the same side.
        values.push(Math.fround(value));
      }
      return { indices, values };
    },
  };
}

function standardise(value: number, [centre, scale]: readonly [number, number]): number {
  return Math.max(-MAX_DEVIATIONS, Math.min(MAX_DEVIATIONS, (value - centre) / scale));
}
