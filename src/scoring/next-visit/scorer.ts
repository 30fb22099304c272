import { fittedLabels, type NetworkDescription, type NextVisitBundle } from '../../bundle/next-visit.js';
import { excursions } from '../../features/ranges.js';
import { type HistoryView, type Stratum, viewHistory } from '../../features/view.js';
import { calibrate } from '../../learners/calibration.js';
import { logit } from '../../learners/logistic.js';
import type { Engine } from '../../tensor/engine.js';
import { categoryOf } from '../../timeline/timeline.js';
import { blendDrivers, type Driver } from '../drivers.js';
import type { Opinion } from '../margins.js';
import type { Model } from '../model.js';
import { visitGenerator, visitsJudge } from '../visits.js';
import { type Judge, networkJudge, type NetworkOpinion, type OwnOpinion, scopeJudge } from './judges.js';

/** By label: 1 where the chart has it within the lookback. */
export function strataOf({ trails }: HistoryView, indexes: ReadonlyMap<string, number>): Uint8Array {
  const strata = new Uint8Array(indexes.size);
  for (const { kind, token } of trails) {
    const label = kind === 'diagnosis' ? indexes.get(categoryOf(token)) : undefined;
    if (label !== undefined) strata[label] = 1;
  }
  return strata;
}

/**
 * A label's margin is the mean of the members'. The shared network alone speaks for a category of the chart's own that
 * the others cannot see, since it is no label or is older than the lookback. Once the visit has diagnoses, the
 * recommender stands in for them all. A label that was added has its own model throughout.
 */
export async function nextVisitScorer(bundle: NextVisitBundle, engine: Engine): Promise<Model['score']> {
  const { description, graphs } = bundle;
  const { labels, curves, lookbackDays, ranges, transformer } = description;
  const codes = labels.map(({ code }) => code);
  const indexes = new Map(codes.map((code, index) => [code, index]));
  const fitted = fittedLabels(description);
  const corrected = [...labels.keys()].filter((index) => labels[index]!.local);

  const sharedOf = (
    name: 'network' | 'recommender',
  ): ({ judge: (view: HistoryView) => NetworkOpinion } & NetworkDescription) | undefined =>
    description[name] && {
      ...description[name],
      judge: networkJudge(graphs[name]!, description[name].columns, fitted),
    };
  const [network, recommender] = [sharedOf('network'), sharedOf('recommender')];
  const others = await otherJudges(bundle, engine);
  const added = await Promise.all(
    bundle.added.map((weights, i) => scopeJudge(weights, labels[fitted.length + i]!.columns!, engine)),
  );
  const generate = transformer?.generates ? visitGenerator(graphs.transformer!, transformer, engine) : undefined;

  return async (timeline, occasion) => {
    const isRecommending = recommender !== undefined && (occasion.entered?.length ?? 0) > 0;
    const view = viewHistory(timeline, isRecommending ? occasion : { ...occasion, entered: [] }, lookbackDays);
    const shared = isRecommending ? recommender : network;
    const sharedOpinion = shared?.judge(view);
    const ask = (judges: readonly Judge[]): Promise<Opinion[]> => Promise.all(judges.map(async (judge) => judge(view)));
    const members = [...(sharedOpinion ? [sharedOpinion] : []), ...(await ask(isRecommending ? [] : others))];
    const ofAdded = await ask(added);

    const strata = strataOf(view, indexes);
    const beyond: string[] = [];
    const alone = new Map<number, OwnOpinion>();
    for (const own of sharedOpinion?.own ?? []) {
      const code = categoryOf(own.trail.token);
      const index = indexes.get(code) ?? codes.length + beyond.push(code) - 1;
      if ((own.isOlder && index < fitted.length) || index >= codes.length) alone.set(index, own);
    }

    const probabilities = new Float64Array(codes.length + beyond.length);
    labels.forEach((label, index) => {
      const stratum = strata[index] as Stratum;
      const isAdded = index >= fitted.length;
      let margin = isAdded ? ofAdded[index - fitted.length]!.margins[0]! : 0;
      if (!isAdded) for (const { margins } of members) margin += margins[index]! / members.length;
      const curve = isRecommending && !isAdded ? recommender.curves[stratum] : curves[label.curves[stratum]]!;
      probabilities[index] = calibrate(curve, margin);
    });
    for (const [index, { margin }] of alone) probabilities[index] = calibrate(shared!.curves[1], margin);
    for (const index of corrected) {
      const local = labels[index]!.local![strata[index] as Stratum];
      if (local) probabilities[index] = calibrate(local, logit(probabilities[index]!));
    }

    return {
      codes: beyond.length > 0 ? codes.concat(beyond) : codes,
      probabilities,
      outOfRange: excursions(ranges, view.extent),
      isRecommending,
      ranksWholeChart: shared !== undefined,
      async explain(index): Promise<readonly Driver[]> {
        if (alone.has(index)) return alone.get(index)!.explain();
        if (codes[index] === undefined) throw new TypeError(`The model has no label at index ${index}`);
        if (index >= fitted.length) return ofAdded[index - fitted.length]!.explain(0);
        if (members.length === 1) return members[0]!.explain(index);
        return blendDrivers(await Promise.all(members.map(async (member) => member.explain(index))));
      },
      generate: generate && (async () => (await generate(view)).map(categoryOf)),
    };
  };
}

/** The members but the shared network. */
async function otherJudges({ description, weights, graphs }: NextVisitBundle, engine: Engine): Promise<Judge[]> {
  const { columns, transformer, recurrent } = description;
  const judges: Judge[] = [];
  if (weights) judges.push(await scopeJudge(weights, columns, engine));
  if (transformer)
    judges.push(await visitsJudge(graphs.transformer!, { ...transformer, ...transformer.architecture }, engine));
  if (recurrent) judges.push(await visitsJudge(graphs.recurrent!, recurrent, engine));
  return judges;
}
