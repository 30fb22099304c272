import type { OnsetBundle, OnsetLearner } from '../../bundle/onset.js';
import { extentOf } from '../../features/onset/chart.js';
import { fitBins } from '../../features/onset/tokens.js';
import { fitRanges } from '../../features/ranges.js';
import type { Timeline } from '../../timeline/timeline.js';
import type { NetworkRun } from '../networks.js';
import { type Candidate, chooseBlend, compareBlends, describeLabel } from './blend.js';
import type { OnsetData } from './data.js';
import type { OnsetRecipe } from './recipe.js';
import { cutOffs, fitBiGruMember, learnTokens, pretrain } from './sequence.js';
import { buildTable, fitBoostedMember, fitLogisticMember, type Fitted } from './tabular.js';
import { fitTransformerMember } from './transformer.js';

export interface OnsetFit {
  /** Best first. */
  readonly candidates: readonly Candidate[];
  readonly kept: readonly OnsetLearner[];
  /** The calibrated model that is made of these of the fitted learners. */
  bundleOf(this: void, learners: readonly OnsetLearner[]): OnsetBundle;
}

/** Fits each of the recipe's learners. `people` is everyone in the train split, with a row or not. */
export async function fitOnset(
  data: OnsetData,
  people: readonly Timeline[],
  recipe: OnsetRecipe,
  run: NetworkRun,
): Promise<OnsetFit> {
  const { learners, keep = learners, inputs } = recipe;
  const { progress } = run;
  const members: Fitted[] = [];

  progress('Features', 0, 1);
  const table = learners.some((learner) => learner === 'logistic' || learner === 'boosted')
    ? buildTable(data, recipe)
    : undefined;
  const allBins = Object.entries(fitBins(data.train.charts));
  const bins = Object.fromEntries(allBins.filter(([code]) => data.isKnown(code)));
  const tokens = learners.includes('bigru') ? learnTokens(data, bins, recipe) : [];
  progress('Features', 1, 1);

  if (learners.includes('logistic')) members.push(fitLogisticMember(table!, data, recipe, progress));
  if (learners.includes('boosted')) members.push(fitBoostedMember(table!, data, recipe, progress));
  let embeddings: Float32Array | undefined;
  if (learners.includes('bigru')) {
    if (recipe.bigru.embeddings !== 'random')
      embeddings = pretrain(cutOffs(data, people), { bins, tokens }, recipe, progress);
    members.push(await fitBiGruMember(data, { bins, tokens }, embeddings, recipe, run));
  }
  const transformer = learners.includes('transformer') ? await fitTransformerMember(data, recipe, run) : undefined;
  if (transformer) members.push(transformer);

  const shared = {
    task: recipe.task,
    starter: false,
    cohorts: [],
    onset: recipe.onset,
    inputs,
    ranges: fitRanges(data.train.charts.map((chart) => extentOf(chart, data.isKnown))),
    codes: [...data.peopleWith.keys()].filter(data.isKnown).sort(),
    bins,
    tokens,
    columns:
      table?.columns.map(({ name, aspect, standard, background }) => ({ name, aspect, standard, background })) ?? [],
  };
  return {
    candidates: compareBlends(members, data),
    kept: chooseBlend(
      members.filter(({ member }) => keep.includes(member.learner)),
      data,
    ),
    bundleOf(chosen) {
      const blend = members.filter(({ member }) => chosen.includes(member.learner));
      const labels = Object.values(recipe.onset.outcomes).map((outcome, index) =>
        describeLabel(blend, data, index, outcome),
      );
      const description = {
        ...shared,
        learners: blend.map(({ member }) => member.learner),
        labels,
        ...(chosen.includes('transformer') && { transformer: transformer!.description }),
      };
      return { description, members: blend.map(({ member }) => member), embeddings };
    },
  };
}
