// The networks that read a chart as visits: the transformer, and the recurrent one.

import type { TransformerDescription } from '../bundle/sequence.js';
import { WHOLE_CHART } from '../features/next-visit.js';
import { type Charted, contextOf, type TokenIds, visitsOf } from '../features/visit-tokens.js';
import { shapleyValues } from '../learners/shapley.js';
import { FIRST_CODE_ID, generatorModel, packVisits } from '../learners/transformer/index.js';
import { once } from '../platform/memo.js';
import type { Engine, Graph } from '../tensor/engine.js';
import { readParameters } from '../tensor/network.js';
import { type Driver, strongestFirst } from './drivers.js';
import type { Opinion } from './margins.js';

/** Tokens read × bytes of weights. That is about ten milliseconds for the small preset. */
const EXPLANATION_WORK = 2e9;
const [MIN_SEQUENCES, MAX_SEQUENCES] = [10, 128];

export function idsOf(tokens: readonly string[]): TokenIds {
  return new Map(tokens.map((token, index) => [token, FIRST_CODE_ID + index]));
}

export async function visitsJudge(
  onnx: Uint8Array,
  { tokens, maxTokens }: { readonly tokens: readonly string[]; readonly maxTokens: number },
  engine: Engine,
): Promise<(chart: Charted) => Promise<Opinion>> {
  const graph = await engine.load(onnx);
  const ids = idsOf(tokens);
  return async (chart) => {
    const rowOf = (isRead?: (subject: string) => boolean): Int32Array =>
      packVisits(visitsOf(chart, ids, isRead), { maxTokens });
    const explained = once(() => {
      const { context, visits } = visitsOf(chart, ids);
      const length = visits.reduce((sum, { codes }) => sum + codes.length, 1 + context.length);
      const sequences = Math.floor(EXPLANATION_WORK / (Math.min(length, maxTokens) * onnx.length));
      return explain(graph, playersOf(chart, ids), rowOf, Math.max(MIN_SEQUENCES, Math.min(MAX_SEQUENCES, sequences)));
    });
    return { margins: await graph.run([rowOf()]), explain: async (label) => (await explained())[label]! };
  };
}

type Player = Pick<Driver, 'subject' | 'events'>;

/** What the network knows of the chart: the person, then the latest entries first. */
function playersOf(chart: Charted, ids: TokenIds): Player[] {
  const context = contextOf(chart).filter(({ text, subject }) => ids.has(text) && subject !== WHOLE_CHART);
  const trails = chart.trails
    .filter(({ token }) => ids.has(token))
    .sort((a, b) => (a.daysAgo.at(-1) ?? 0) - (b.daysAgo.at(-1) ?? 0));
  return [
    ...context.map(({ subject }) => ({ subject, events: [] })),
    ...trails.map(({ token, events }) => ({ subject: token, events })),
  ];
}

/**
 * By label, each subject's Shapley value: what the margin gains, on average, when all its tokens are put back. Each
 * costs two sequences at least, so where the budget is short, the earlier ones stay in all of them and get no credit.
 */
async function explain(
  graph: Graph,
  all: readonly Player[],
  rowOf: (isRead: (subject: string) => boolean) => Int32Array,
  budget: number,
): Promise<Driver[][]> {
  const players = all.slice(0, Math.floor(budget / 2));
  const positions = new Map(players.map(({ subject }, position) => [subject, position]));
  const { values } = await shapleyValues(
    players.length,
    (coalitions) => graph.run(coalitions.map((isIn) => rowOf((subject) => isIn[positions.get(subject) ?? -1] !== 0))),
    { outputs: graph.outputs, budget, seed: 1 },
  );
  return values.map((byPlayer) =>
    players.map((player, i) => ({ ...player, contribution: byPlayer[i]! })).sort(strongestFirst),
  );
}

/** The visit that the decoder writes, as tokens in order of priority. Its graph is made when it is first asked. */
export function visitGenerator(
  onnx: Uint8Array,
  { architecture, tokens }: TransformerDescription,
  engine: Engine,
): (chart: Charted) => Promise<string[]> {
  const ids = idsOf(tokens);
  const diagnoses = tokens.filter((token) => token.startsWith('ICD10CM/')).map((token) => ids.get(token)!);
  const graph = once(() => engine.load(generatorModel(architecture, readParameters(onnx), diagnoses)));
  return async (chart) => {
    const generated = await (await graph()).run([packVisits(visitsOf(chart, ids), architecture)]);
    return Array.from(generated, (id) => tokens[id - FIRST_CODE_ID]).filter((token) => token !== undefined);
  };
}
