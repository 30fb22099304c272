// From inputs of any format and size to the cohorts that `train` learns from and reports on.

import { availableParallelism } from 'node:os';
import { Readable } from 'node:stream';
import type { AnyBundle } from '../bundle/read.js';
import { formatCoverage } from '../evaluation/format.js';
import { historyOf, judgedSample, type People, plainRule, trainingExposure } from '../evaluation/sample.js';
import { formatCount } from '../platform/counts.js';
import { openPopulation, type Population } from '../sources/population/open.js';
import { describeRule, type Exposure, PARTS } from '../tasks/splits.js';
import type { Terminology } from '../terminology/terminology.js';
import type { Timeline } from '../timeline/timeline.js';
import { Census, type Counted } from '../training/memory/census.js';
import type { Demand } from '../training/memory/demand.js';
import { draw, withEnd } from '../training/memory/draw.js';
import { splitCohort, type TrainingCohort } from '../training/splits.js';
import { MB, type MemoryFlags, memoryFor } from './memory.js';
import { reportReading } from './reading.js';
import { assertSites } from './sites.js';
import { ruleOf, type SplitFlags } from './split-flags.js';

/** Each thread that sorts an input has buffers of its own. */
const MB_A_THREAD = 1024;

function describeSplit({ people, rule, parts }: Counted): string {
  const sizes = [...PARTS, 'unassigned'].flatMap((part) =>
    parts.has(part) ? `${formatCount(parts.get(part)!.people)} ${part}` : [],
  );
  return `${people.name} is split ${describeRule(rule)}. Its people: ${sizes.join(', ')}.`;
}

function inMemory({ name, dir, splits }: People, everyone: readonly Timeline[]): People {
  const batches = (split?: string): AsyncIterable<Timeline[]> =>
    Readable.from([everyone.filter((one) => split === undefined || one.split === split)]);
  return { name, dir, splits, batches };
}

interface Options extends SplitFlags, MemoryFlags {
  readonly terminology: Terminology;
  readonly demand: Demand;
  readonly seed: number;
  readonly isWarning?: boolean;
  /** The model that training starts from, whose people count as learnt from. */
  readonly from?: AnyBundle;
  readonly pretrain?: readonly string[];
  readonly print?: (paragraph: string) => void;
}

export interface TrainingInputs {
  readonly cohorts: TrainingCohort[];
  readonly pretraining: TrainingCohort[];
  readonly exposures: Exposure[];
  /** How the people were drawn, if not all of them fitted. */
  readonly sampling: string[];
}

/** Runs `use` on as many of the people as the memory cap holds. The rest wait on disk until it is done. */
export async function withTrainingInputs<T>(
  paths: readonly string[],
  options: Options,
  use: (inputs: TrainingInputs) => Promise<T>,
): Promise<T> {
  const { terminology, maxSetAside: maxSetAsidePercent } = options;
  const { capMb } = memoryFor(options, options.demand.fixedMb);
  const threads = Math.min(availableParallelism(), Math.ceil(capMb / MB_A_THREAD));
  const memoryMb = Math.min(MB_A_THREAD, Math.floor(capMb / 2));
  const opened: Population[] = [];
  try {
    return await use(
      await readInputs(paths, options, async (path) => {
        opened.push(await openPopulation(path, { terminology, maxSetAsidePercent, threads, memoryMb }));
        return opened.at(-1)!;
      }),
    );
  } finally {
    for (const population of opened) await population.close();
  }
}

async function readInputs(
  paths: readonly string[],
  {
    demand,
    seed,
    isWarning = false,
    from,
    pretrain = [],
    print = (text) => console.log(`${text}\n`),
    ...flags
  }: Options,
  open: (path: string) => Promise<Population>,
): Promise<TrainingInputs> {
  const { capMb, bytes } = memoryFor(flags, demand.fixedMb);
  const census = new Census(demand, bytes);
  const given = ruleOf(flags);
  async function count(path: string, isPretraining: boolean): Promise<Counted> {
    const people = await open(path);
    const rule = given && (!isPretraining || given.by === 'time') ? given : plainRule(people);
    const counted = await census.count({ people, rule, isPretraining });
    reportReading(people);
    print(formatCoverage(people.name, counted.coverage));
    return counted;
  }
  const inputs: Counted[] = [];
  for (const path of paths) inputs.push(await count(path, false));
  if (given?.by === 'site') assertSites(given.sites, new Set(inputs.flatMap(({ sites }) => [...sites])));
  for (const path of pretrain) await count(path, true);
  for (const input of inputs) if (input.rule.by !== 'listed') print(describeSplit(input));

  const { everyone } = census;
  const whole = everyone && census.inputs.map(({ people, rule }, i) => splitCohort(people, everyone[i]!, rule));
  const { cohorts, pretraining, heldOutPercent, notes } = whole
    ? {
        cohorts: whole.slice(0, inputs.length),
        pretraining: whole.slice(inputs.length),
        heldOutPercent: 100,
        notes: [],
      }
    : await draw(census, seed);
  const neededMb = Math.ceil(capMb + (census.needed - bytes) / MB);
  const why = `Everyone would take about ${formatCount(neededMb)} MB of memory, and the cap (--memory) is ${formatCount(capMb)} MB.`;
  const sampling = whole ? [] : [[why, ...notes].join(' ')];
  sampling.forEach(print);

  const own = inputs.map(({ people, rule }) => trainingExposure(people.name, rule, isWarning));
  const judged = inputs.map((input, index): TrainingCohort => {
    if (input.rule.by !== 'time' && !input.parts.has('held_out')) return cohorts[index]!;
    const people = everyone ? inMemory(input.people, everyone[index]!) : input.people;
    const { exposures = [], untraceable = [] } = from ? historyOf(from.description, people) : {};
    const history = { exposures: [...exposures, own[index]!], untraceable };
    return { ...cohorts[index]!, heldOut: withEnd(judgedSample(people, history, { percent: heldOutPercent }), input) };
  });
  return { cohorts: judged, pretraining, exposures: [...(from?.description.exposures ?? []), ...own], sampling };
}
