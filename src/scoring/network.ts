import { WHOLE_CHART } from '../features/next-visit.js';
import { encodeTokens, type Token } from '../features/onset/tokens.js';
import { shapleyValues } from '../learners/shapley.js';
import type { Graph } from '../tensor/engine.js';
import type { Driver } from './drivers.js';

/** An explanation may run the network on about this many tokens, and on this many sequences at most and at least. */
const TOKEN_BUDGET = 100_000;
const [MIN_SEQUENCES, MAX_SEQUENCES] = [64, 1024];
/** Each player costs a sequence in every permutation, so a long chart's older ones play as one. */
const MAX_PLAYERS = 128;

/** A result's bin is a player of its own. All the age tokens are one. */
const playerOf = ({ text, subject }: Token): string => (subject === 'age' || subject === 'sex' ? subject : text);

/**
 * By label, the Shapley value of each distinct token: what the margin gains, on average, when all its occurrences are
 * put back into the sequence. They add up to the margin less that of an empty chart.
 */
export async function explainSequence(
  graph: Graph,
  allTokens: readonly Token[],
  ids: ReadonlyMap<string, number>,
): Promise<Driver[][]> {
  const tokens = allTokens.filter(({ text }) => ids.has(text));
  const named = new Set([...new Set(tokens.map(playerOf).reverse())].slice(0, MAX_PLAYERS - 1));
  const players = new Map<string, { index: number; tokens: Token[] }>();
  const indices = tokens.map((token) => {
    const name = named.has(playerOf(token)) ? playerOf(token) : WHOLE_CHART;
    if (!players.has(name)) players.set(name, { index: players.size, tokens: [] });
    players.get(name)!.tokens.push(token);
    return players.get(name)!.index;
  });

  const whole = encodeTokens(tokens, ids);
  const { values } = await shapleyValues(
    players.size,
    (coalitions) =>
      graph.run(coalitions.map((present) => whole.filter((_, i) => i === 0 || present[indices[i - 1]!] === 1))),
    {
      outputs: graph.outputs,
      budget: Math.max(
        MIN_SEQUENCES,
        2 * players.size + 2,
        Math.min(MAX_SEQUENCES, Math.floor(TOKEN_BUDGET / whole.length)),
      ),
      seed: 1,
    },
  );
  return values.map((byPlayer) =>
    [...players].map(([name, { index, tokens }]) => ({
      subject: name === WHOLE_CHART ? WHOLE_CHART : tokens[0]!.subject,
      token: name,
      contribution: byPlayer[index]!,
      events: name === WHOLE_CHART ? [] : tokens.flatMap(({ event }) => event ?? []),
    })),
  );
}
