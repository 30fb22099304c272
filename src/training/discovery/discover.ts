// The paper's semi-automatic extraction of temporal features (Luo et al. 2019, aim 1), from a cohort to its drafts.

import type { Areas } from '../../evaluation/metrics.js';
import type { Tested } from '../../evaluation/paired-tests.js';
import { withFeatures } from '../../features/temporal/declared.js';
import type { LibraryFile } from '../../features/temporal/library.js';
import { fitMclstm, type Trial } from '../../learners/mclstm/fit.js';
import { groupNorms, type Instance, type Mclstm, runMclstm } from '../../learners/mclstm/model.js';
import { findExtremes } from '../../learners/mclstm/segments.js';
import type { Environment } from '../../sources/environment/environment.js';
import { type Attrition, readWarningExamples } from '../../tasks/warning/examples.js';
import type { Device } from '../../tensor/runtime.js';
import type { Progress } from '../progress.js';
import type { TrainingCohort } from '../splits.js';
import type { WarningRecipe } from '../warning/recipe.js';
import { type Cluster, clustersOf, type Plot, plotter } from './clusters.js';
import { type Draft, draftFeatures } from './drafts.js';
import type { Grid, Kind } from './grid.js';
import { areasOn, baselineMargins, gainOn } from './scores.js';
import type { DiscoverySettings } from './settings.js';
import { prepareStudy, rateOf, type Split, type Study } from './study.js';

const SCHEDULE = { learningRate: 0.008, weightDecay: 0.01, batchSize: 128, patience: 6 };

export interface ClusterFigures
  extends Pick<Grid, 'step' | 'steps'>, Pick<Cluster, 'side' | 'start' | 'end' | 'outcomeRate'> {
  readonly component: string;
  /** Within the component, from 1. */
  readonly cell: number;
  readonly people: number;
  readonly plots: readonly Plot[];
}

export interface DraftFigures extends Omit<Draft, 'clusters'> {
  readonly clusters: readonly ClusterFigures[];
}

export interface Component {
  readonly name: string;
  readonly kind: Kind;
  /** Strongest first, each with its share of the component's norms. */
  readonly kept: readonly { readonly name: string; readonly share: number }[];
}

export interface Discovery {
  readonly task: string;
  readonly outcome: string;
  readonly cohort: string;
  readonly seed: number;
  readonly settings: DiscoverySettings;
  readonly rows: Readonly<Record<Split, number>>;
  /** Among the training rows. */
  readonly baseRate: number;
  readonly trials: readonly Trial[];
  readonly penalty: number;
  readonly models: readonly { readonly name: string; readonly tuning: Areas; readonly heldOut: Areas }[];
  /** MCLSTM's AUROC less the baseline's, on `held_out`. */
  readonly gain: Tested | undefined;
  readonly components: readonly Component[];
  /** The attributes that no component kept, and those that were too rare to be tried. */
  readonly dropped: readonly string[];
  readonly rare: readonly string[];
  readonly drafts: readonly DraftFigures[];
  readonly undescribed: readonly ClusterFigures[];
  readonly notes: readonly string[];
}

export interface DiscoveryRun {
  readonly device: Device;
  readonly environment: Environment;
  readonly progress: Progress;
  /** Told before any fitting, so that a cohort which the rules empty shows why. */
  readonly onAttrition?: (attrition: Attrition) => void;
}

const componentName = ({ kind }: Grid, component: number): string => `${kind} ${component + 1}`;

function attributesKept(model: Mclstm, { grids }: Study): Pick<Discovery, 'components' | 'dropped'> {
  const norms = groupNorms(model);
  const components = grids.flatMap((grid, stream) =>
    norms[stream]!.map((own, component) => {
      const total = own.reduce((sum, norm) => sum + norm);
      const shares = grid.tracks.map(({ attribute }, index) => ({ name: attribute.name, share: own[index]! / total }));
      const kept = shares.filter(({ share }) => share > 0).sort((a, b) => b.share - a.share);
      return { name: componentName(grid, component), kind: grid.kind, kept };
    }),
  );
  const dropped = grids.flatMap(({ tracks }, stream) =>
    tracks.filter((_, index) => norms[stream]!.every((own) => own[index] === 0)).map(({ attribute }) => attribute.name),
  );
  return { components, dropped };
}

/** `library` declares the drafts that held on `tuning`. */
export async function discover(
  cohort: TrainingCohort,
  recipe: WarningRecipe,
  { device, environment, progress, onAttrition }: DiscoveryRun,
): Promise<{ discovery: Discovery; library: LibraryFile }> {
  const { task, warning, seed, discovery: settings } = recipe;
  const { examples, attrition } = await readWarningExamples(cohort, warning, environment, cohort.drawn);
  onAttrition?.(attrition);
  progress('Steps', 0, 1);
  const study = prepareStudy(cohort, examples, recipe, { environment, panels: [] });
  progress('Steps', 1, 1);
  const { grids, splits, instances } = study;
  const [train, tuning] = [splits.train, splits.tuning].map((rows) => rows.map((row) => instances[row]!)) as [
    Instance[],
    Instance[],
  ];

  // The components' steps are too small for a second thread to pay.
  const placement = { device, threads: 1 };
  const streams = grids.map(({ steps, tracks, components }) => ({ steps, attributes: tracks.length, components }));
  const { model, penalty, trials } = await fitMclstm(
    train,
    tuning,
    { ...SCHEDULE, ...settings, seed, streams, statics: instances[0]!.statics.length },
    { ...placement, progress },
  );
  const { margins } = await runMclstm(model, instances, placement);
  const baseline = baselineMargins(study);
  const models = Object.entries({ MCLSTM: margins, 'logistic regression on last values': baseline }).map(
    ([name, scores]) => ({
      name,
      tuning: areasOn(study, 'tuning', scores),
      heldOut: areasOn(study, 'heldOut', scores),
    }),
  );

  progress('Segments and drafts', 0, 2);
  const owners = splits.train.map((row) => study.examples[row]!.timeline);
  const extremes = await findExtremes(model, train, { count: settings.topRows, owners }, placement);
  const clusters = extremes.flatMap((extreme) => clustersOf(study, extreme));
  progress('Segments and drafts', 1, 2);
  const drafts = draftFeatures(study, clusters, recipe.library.features);
  progress('Segments and drafts', 2, 2);

  const plotsOf = plotter(study);
  function figuresOf(cluster: Cluster): ClusterFigures {
    const { grid, component, cell, side, start, end, outcomeRate, rows } = cluster;
    const place = { component: componentName(grid, component), cell: (cell % settings.cells) + 1, side };
    return {
      ...place,
      people: rows.length,
      outcomeRate,
      step: grid.step,
      steps: grid.steps,
      start,
      end,
      plots: plotsOf(cluster),
    };
  }
  const described = new Set(drafts.flatMap((draft) => draft.clusters));
  const discovery = {
    task,
    outcome: warning.outcome.name,
    cohort: cohort.name,
    seed,
    settings,
    rows: { train: train.length, tuning: tuning.length, heldOut: splits.heldOut.length },
    baseRate: rateOf(study, splits.train),
    trials,
    penalty,
    models,
    gain: gainOn(study, 'heldOut', margins, baseline),
    ...attributesKept(model, study),
    rare: study.rare,
    drafts: drafts.map((draft) => ({ ...draft, clusters: draft.clusters.map(figuresOf) })),
    undescribed: clusters.filter((cluster) => !described.has(cluster)).map(figuresOf),
    notes: study.notes,
  };
  const confirmed = drafts.filter((draft) => draft.confirmed).map(({ feature }) => feature);
  const { attributes } = withFeatures(recipe.library, confirmed);
  const about = `Drafted by forechart discover for ${task}. No clinician has reviewed them.`;
  return { discovery, library: { about, version: 1, attributes, features: confirmed } };
}
