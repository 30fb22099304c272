// Shapley values of any game, from the worth of its coalitions.

import { type Random, sample, seededRandom } from './random.js';

/** Takes coalitions, each a 1 for a player who is in and a 0 for one who is out. Gives coalitions × outputs. */
export type Worth = (coalitions: readonly Uint8Array[]) => Promise<Float32Array>;

export interface ShapleySettings {
  readonly outputs: number;
  /** The most coalitions to ask for. An estimate cannot do with fewer than twice the players, and takes that many. */
  readonly budget: number;
  readonly seed: number;
}

export interface ShapleyValues {
  /** By output, then player. An output's values add up to its `whole` less its `empty`. */
  readonly values: Float64Array[];
  /** By output, the worth of no player. */
  readonly empty: Float64Array;
  /** By output, the worth of all of them. */
  readonly whole: Float64Array;
}

/** What to ask for, with the empty coalition first and the whole one last, and how to read one output's answers. */
interface Plan {
  readonly coalitions: readonly Uint8Array[];
  values(worthOf: (coalition: number) => number): Float64Array;
}

/** Exact when all 2^players coalitions fit the budget, and otherwise an unbiased estimate. Calls `worth` once. */
export async function shapleyValues(
  players: number,
  worth: Worth,
  { outputs, budget, seed }: ShapleySettings,
): Promise<ShapleyValues> {
  const isExact = 2 ** players <= Math.max(budget, 2 * players, 1);
  const plan = isExact
    ? everyCoalition(players)
    : alongOrders(players, drawOrders(players, budget, seededRandom(seed)));
  const worths = await worth(plan.coalitions);
  if (worths.length !== plan.coalitions.length * outputs) throw new TypeError('Expected coalitions × outputs worths');
  return {
    values: Array.from({ length: outputs }, (_, output) => plan.values((c) => worths[c * outputs + output]!)),
    empty: new Float64Array(worths.subarray(0, outputs)),
    whole: new Float64Array(worths.subarray(worths.length - outputs)),
  };
}

/** One buffer behind them all spares thousands of allocations. */
function emptyCoalitions(count: number, players: number): Uint8Array[] {
  const members = new Uint8Array(count * players);
  return Array.from({ length: count }, (_, c) => members.subarray(c * players, (c + 1) * players));
}

/** φᵢ = Σ |S|! (n − |S| − 1)! / n! × (v(S ∪ i) − v(S)), over the S without i. A coalition's bits are its members. */
function everyCoalition(players: number): Plan {
  const coalitions = emptyCoalitions(2 ** players, players);
  coalitions.forEach((members, c) => members.forEach((_, player) => (members[player] = (c >> player) & 1)));
  const weights = [1 / players];
  for (let size = 1; size < players; size++) weights.push((weights[size - 1]! * size) / (players - size));
  return {
    coalitions,
    values(worthOf) {
      const values = new Float64Array(players);
      coalitions.forEach((members, c) => {
        const weight = weights[members.reduce((size, isIn) => size + isIn, 0)]!;
        for (let player = 0; player < players; player++) {
          if (!members[player]) values[player]! += weight * (worthOf(c | (1 << player)) - worthOf(c));
        }
      });
      return values;
    },
  };
}

/** The mean of what each player adds on joining, in each of the orders (Castro et al. 2009). */
function alongOrders(players: number, orders: readonly (readonly number[])[]): Plan {
  const coalitions = emptyCoalitions(2 + orders.length * (players - 1), players);
  const whole = coalitions.length - 1;
  // The number of the coalition of an order's first players. All the orders share the empty and the whole one.
  const prefixOf = (o: number, size: number): number => (size === players ? whole : size && o * (players - 1) + size);
  orders.forEach((order, o) =>
    order.forEach((player, size) => {
      const members = coalitions[prefixOf(o, size + 1)]!;
      members.set(coalitions[prefixOf(o, size)]!);
      members[player] = 1;
    }),
  );
  return {
    coalitions,
    values(worthOf) {
      const sums = new Float64Array(players);
      orders.forEach((order, o) =>
        order.forEach((player, size) => (sums[player]! += worthOf(prefixOf(o, size + 1)) - worthOf(prefixOf(o, size)))),
      );
      return sums.map((sum) => sum / orders.length);
    },
  };
}

/**
 * Each order comes with its reverse, which makes the estimate exact where players interact only in twos (Mitchell et
 * al. 2022). Their times of joining form a Latin hypercube, so that no player is early, or late, too often.
 */
function drawOrders(players: number, budget: number, random: Random): number[][] {
  const pairs = Math.max(Math.floor((budget - 2) / (2 * (players - 1))), 1);
  const strata = [...Array(pairs).keys()];
  const times = Array.from({ length: players }, () =>
    sample(strata, pairs, random).map((stratum) => (stratum + random()) * (random() < 0.5 ? -1 : 1)),
  );
  return strata.flatMap((pair) => {
    const order = [...times.keys()].sort((a, b) => times[a]![pair]! - times[b]![pair]!);
    return [order, order.toReversed()];
  });
}
