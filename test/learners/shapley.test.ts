import fc from 'fast-check';
import { shapleyValues, type Worth } from '../../src/learners/shapley.js';
import { type Game, poolingGame, worthOf } from './games.js';
import { largestGap } from './problems.js';

async function valuesOf(players: number, game: Game, budget: number, seed = 1): Promise<Float64Array> {
  return (await shapleyValues(players, worthOf(game), { outputs: 1, budget, seed })).values[0];
}

const relativeError = (found: Float64Array, exact: Float64Array) =>
  Math.hypot(...found.map((value, player) => value - exact[player])) / Math.hypot(...exact);

test('the glove game has its known values, and a bystander gets nothing', async () => {
  const values = await valuesOf(4, ([left, right, otherRight]) => left * Math.max(right, otherRight), 16);
  expect(largestGap(values, [2 / 3, 1 / 6, 1 / 6, 0])).toBeLessThan(1e-12);
});

test('at any budget the values add up, from one batch that keeps to it or to twice the players', async () => {
  const property = fc.asyncProperty(fc.nat(20), fc.nat(300), fc.nat(), async (players, budget, seed) => {
    const games = [poolingGame(seed, players), poolingGame(seed + 1, players)];
    const batches: number[] = [];
    const worth: Worth = (coalitions) => (batches.push(coalitions.length), worthOf(...games)(coalitions));
    const { values, empty, whole } = await shapleyValues(players, worth, { outputs: 2, budget, seed });
    expect(batches).toHaveLength(1);
    expect(batches[0]).toBeLessThanOrEqual(Math.max(budget, 2 * players, 1));
    games.forEach((game, output) => {
      expect(empty[output]).toBe(Math.fround(game(new Uint8Array(players))));
      expect(whole[output]).toBe(Math.fround(game(new Uint8Array(players).fill(1))));
      expect(values[output].reduce((sum, value) => sum + value, 0)).toBeCloseTo(whole[output] - empty[output], 12);
    });
  });
  await fc.assert(property, { seed: 1, numRuns: 50 });
});

test('the estimate is exact for 1,000 players who interact only in twos', async () => {
  const game: Game = (members) => 3 * members[0] - members[999] + 4 * members[1] * members[500];
  const expected = Object.assign(Array(1000).fill(0), { 0: 3, 1: 2, 500: 2, 999: -1 });
  expect(largestGap(await valuesOf(1000, game, 4000), expected)).toBe(0);
});

test('the estimate nears the exact values as the budget grows, and has no bias', async () => {
  const game = poolingGame(1, 12);
  const exact = await valuesOf(12, game, 2 ** 12);
  expect(relativeError(await valuesOf(12, game, 2000), exact)).toBeLessThan(0.08);
  const rough = await Promise.all(Array.from({ length: 200 }, (_, seed) => valuesOf(12, game, 70, seed)));
  const averaged = exact.map((_, player) => rough.reduce((sum, values) => sum + values[player], 0) / rough.length);
  expect(relativeError(rough[0], exact)).toBeGreaterThan(0.1);
  expect(relativeError(averaged, exact)).toBeLessThan(0.05);
});

test('the seed decides the estimate', async () => {
  const estimate = (seed: number) => valuesOf(12, poolingGame(1, 12), 100, seed);
  expect(await estimate(1)).toEqual(await estimate(1));
  expect(await estimate(1)).not.toEqual(await estimate(2));
});

test('worths of the wrong shape are refused', async () => {
  await expect(shapleyValues(2, worthOf(poolingGame(1, 2)), { outputs: 2, budget: 4, seed: 1 })).rejects.toThrow(
    TypeError,
  );
});
