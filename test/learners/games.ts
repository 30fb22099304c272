import { sigmoid } from '../../src/learners/logistic.js';
import { seededRandom } from '../../src/learners/random.js';
import type { Worth } from '../../src/learners/shapley.js';

export type Game = (members: Uint8Array) => number;

/** Each game is one output. */
export const worthOf =
  (...games: Game[]): Worth =>
  async (coalitions) =>
    Float32Array.from(coalitions.flatMap((members) => games.map((game) => game(members))));

/** A small network that pools its players by their maximum, so that any number of them interact. */
export function poolingGame(seed: number, players: number): Game {
  const random = seededRandom(seed);
  const units = Array.from({ length: 16 }, () => ({
    weight: 2 * random() - 1,
    activations: Array.from({ length: players }, () => random() ** 4),
  }));
  const pool = (activations: number[], members: Uint8Array) =>
    activations.reduce((most, activation, player) => Math.max(most, activation * members[player]), 0);
  return (members) => sigmoid(units.reduce((sum, unit) => sum + unit.weight * pool(unit.activations, members), 0));
}
