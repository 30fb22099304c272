// From inputs of any format to the cohorts that `train` learns from and reports on.

import { Readable } from 'node:stream';
import type { AnyBundle } from '../bundle/read.js';
import { coverageOf } from '../evaluation/coverage.js';
import { formatCoverage } from '../evaluation/format.js';
import { historyOf, judgedSample, type People, plainRule, trainingExposure } from '../evaluation/sample.js';
import { formatCount } from '../evaluation/table.js';
import { ForechartError } from '../platform/errors.js';
import { withPopulation } from '../sources/population/open.js';
import { describeRule, type Exposure, isAmong, PARTS } from '../tasks/splits.js';
import type { Terminology } from '../terminology/terminology.js';
import type { Timeline } from '../timeline/timeline.js';
import { splitCohort, type TrainingCohort } from '../training/splits.js';
import { reportReading } from './cohorts.js';
import { ruleOf, type SplitFlags } from './split-flags.js';

const SITES_NAMED = 20;

type Input = People & { readonly everyone: readonly Timeline[] };

function readInput(
  input: string,
  terminology: Terminology,
  { maxSetAside }: SplitFlags,
  split?: string,
): Promise<Input> {
  return withPopulation(input, { terminology, maxSetAsidePercent: maxSetAside }, async (population) => {
    const { name, dir, splits } = population;
    const everyone: Timeline[] = [];
    for await (const batch of population.batches(splits && split))
      for (const timeline of batch) everyone.push(timeline);
    reportReading(population);
    console.log(`${formatCoverage(name, coverageOf({ splits: new Map([['', everyone]]) }))}\n`);
    const batches = (split?: string): AsyncIterable<Timeline[]> =>
      Readable.from([everyone.filter((one) => split === undefined || one.split === split)]);
    return { name, dir, splits, everyone, batches };
  });
}

function assertSites(wanted: readonly string[], inputs: readonly Input[]): void {
  const sites = [...new Set(inputs.flatMap(({ everyone }) => everyone.flatMap(({ site }) => site ?? [])))].sort();
  const stray = wanted.find((site) => !isAmong(sites, site));
  if (stray === undefined) return;
  const known =
    sites.length > 0
      ? `The sites: ${sites.slice(0, SITES_NAMED).join(', ')}`
      : 'No patient has a site: see docs/validation.md';
  throw new ForechartError('invalid-input', `--hold-out-site: nobody is of the site ${stray}. ${known}`);
}

interface Options extends SplitFlags {
  readonly terminology: Terminology;
  readonly isWarning?: boolean;
  /** The model that training starts from, whose people count as learnt from. */
  readonly from?: AnyBundle;
  readonly pretrain?: readonly string[];
}

export async function readTrainingInputs(
  paths: readonly string[],
  { terminology, isWarning = false, from, pretrain = [], ...flags }: Options,
): Promise<{ cohorts: TrainingCohort[]; pretraining: TrainingCohort[]; exposures: Exposure[] }> {
  const [inputs, others]: [Input[], Input[]] = [[], []];
  for (const path of paths) inputs.push(await readInput(path, terminology, flags));
  const given = ruleOf(flags);
  if (given?.by === 'site') assertSites(given.sites, inputs);
  for (const path of pretrain) others.push(await readInput(path, terminology, flags, 'train'));

  const own = inputs.map((input) => trainingExposure(input.name, given ?? plainRule(input), isWarning));
  const cohorts = inputs.map((input, index): TrainingCohort => {
    const { rule } = own[index]!;
    const cohort = splitCohort(input, input.everyone, rule);
    if (rule.by !== 'listed') {
      const sizes = [...PARTS, 'unassigned'].flatMap((part) =>
        cohort.splits.has(part) ? `${formatCount(cohort.splits.get(part)!.length)} ${part}` : [],
      );
      console.log(`${input.name} is split ${describeRule(rule)}. Its people: ${sizes.join(', ')}.\n`);
    }
    if (rule.by !== 'time' && !cohort.splits.has('held_out')) return cohort;
    const { exposures = [], untraceable = [] } = from ? historyOf(from.description, input) : {};
    return { ...cohort, heldOut: judgedSample(input, { exposures: [...exposures, own[index]!], untraceable }) };
  });
  const pretraining = others.map((input) =>
    splitCohort(input, input.everyone, given?.by === 'time' ? given : plainRule(input)),
  );
  return { cohorts, pretraining, exposures: [...(from?.description.exposures ?? []), ...own] };
}
