import type { Member, OnsetBundle } from '../bundle/onset.js';
import { extentOf, type OnsetChart, onsetChart } from '../features/onset/chart.js';
import { onsetFeatures } from '../features/onset/tabular.js';
import { encodeTokens, tokenIds, tokenOf, tokensOf } from '../features/onset/tokens.js';
import { excursions } from '../features/ranges.js';
import { createEncoder } from '../features/vocabulary.js';
import { calibrate } from '../learners/calibration.js';
import type { SparseRow } from '../learners/sparse.js';
import { once } from '../platform/memo.js';
import { onsetOf } from '../tasks/onset/rules.js';
import type { Engine } from '../tensor/engine.js';
import { blendDrivers, type Driver, shapDrivers, type Subject, subjectsOf } from './drivers.js';
import { marginsOn, type Opinion, predictorOf } from './margins.js';
import type { Model } from './model.js';
import { explainSequence } from './network.js';
import { visitsJudge } from './visits.js';

/** What the members share of a chart. Each part is made once, if any of them asks for it. */
interface Input {
  readonly chart: OnsetChart;
  readonly row: () => SparseRow;
  readonly subjects: () => readonly Subject[];
}

type Judge = (input: Input) => Promise<Opinion>;

/** Scores with the mean of the members' log-odds. Their Shapley values are averaged likewise. */
export async function onsetScorer({ description, members }: OnsetBundle, engine: Engine): Promise<Model['score']> {
  const { inputs, ranges, labels, bins, columns } = description;
  const outcomes = Object.values(description.onset.outcomes);
  const names = labels.map(({ code }) => code);
  const codes = new Set(description.codes);
  const isKnown = (token: string): boolean => codes.has(token);
  const encoder = createEncoder(columns);
  const ids = tokenIds(description.tokens);

  const inputsOf = (chart: OnsetChart): Input => {
    const features = once(() => onsetFeatures(chart, isKnown));
    return {
      chart,
      row: once(() => encoder.encode(features())),
      subjects: once(() => subjectsOf(features(), encoder)),
    };
  };

  // A test is credited to the bin of its last result.
  const withToken = ({ subject, contribution, events, visits }: Driver): Driver => {
    const last = events.at(-1);
    return { subject, contribution, events, visits, token: last ? tokenOf(subject, last, bins) : subject };
  };

  async function load(member: Member): Promise<Judge> {
    if (member.learner === 'transformer') {
      const { tokens, architecture } = description.transformer!;
      const judge = await visitsJudge(member.graph, { tokens, ...architecture }, engine);
      return async ({ chart }) => {
        const opinion = await judge(chart);
        return { ...opinion, explain: async (label) => (await opinion.explain(label)).map(withToken) };
      };
    }
    if ('graph' in member) {
      const graph = await engine.load(member.graph);
      return async ({ chart }) => {
        const tokens = tokensOf(chart, bins);
        const explained = once(() => explainSequence(graph, tokens, ids));
        return {
          margins: await graph.run([encodeTokens(tokens, ids)]),
          explain: async (label) => (await explained())[label]!,
        };
      };
    }
    const predictor = predictorOf(member.weights, columns);
    const marginsOf = await marginsOn(engine, member.weights, predictor);
    return async ({ row, subjects }) => ({
      margins: await marginsOf(row()),
      explain: (label) => shapDrivers(subjects(), predictor, row(), label).map(withToken),
    });
  }
  const judges = await Promise.all(members.map(load));

  return async (timeline, { at }) => {
    const chart = onsetChart(timeline, at, inputs);
    const input = inputsOf(chart);
    const opinions = await Promise.all(judges.map((judge) => judge(input)));
    return {
      codes: names,
      probabilities: labels.map(({ curve }, label) => {
        if (onsetOf(outcomes[label]!, timeline) <= at) return NaN;
        return calibrate(curve, opinions.reduce((sum, { margins }) => sum + margins[label]!, 0) / opinions.length);
      }),
      outOfRange: excursions(ranges, extentOf(chart, isKnown)),
      explain: async (label) =>
        blendDrivers(await Promise.all(opinions.map(async (opinion) => opinion.explain(label)))),
    };
  };
}
