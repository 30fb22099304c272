// The paper's sensitivity analysis: what a site can expect if it has only some groups of variables.

import { caseOf, type Enrolment, enrol } from '../../evaluation/warning/simulation.js';
import { sourcesOf, type TemporalFeature } from '../../features/temporal/declared.js';
import { encodeValues } from '../../features/temporal/scales.js';
import type { Surroundings } from '../../features/temporal/series.js';
import { featureReader } from '../../features/temporal/values.js';
import { stackRows } from '../../learners/sparse.js';
import type { Definition } from '../../tasks/warning/definition.js';
import type { Progress } from '../progress.js';
import { withoutSelection } from './elimination.js';
import { aurocOf } from './folds.js';
import { columnsOf, indexesTo, type Labelled, rowsOf, type Table } from './table.js';
import { fitTrial, marginsOf, type Trial } from './trial.js';

/** The share that the table's simulated programme enrols, in percent. */
export const GROUP_PERCENT = 3;

export interface GroupRow {
  readonly groups: string;
  readonly features: number;
  readonly auroc?: number;
  readonly enrolment: Enrolment;
}

interface GroupRun extends Surroundings {
  readonly warning: Definition;
  readonly seed: number;
  readonly progress: Progress;
}

/** Every site has age and sex, so they are in every row. One trial serves them all, and `tested` are rows that it never saw. */
export function groupTable(trial: Trial, table: Table, tested: readonly Labelled[], run: GroupRun): GroupRow[] {
  const { attributes, features } = table.declared;
  const groupsOf = (feature: TemporalFeature): string[] =>
    sourcesOf(feature).flatMap((key) =>
      ['age', 'female'].includes(attributes[key]!.fact!) ? [] : attributes[key]!.group,
    );
  const all = [...new Set(features.flatMap(groupsOf))];
  if (tested.length === 0 || all.length < 2) return [];
  const combinations: [string, string[]][] = [
    ['all', all],
    ...all.map((group): [string, string[]] => [`without ${group}`, all.filter((other) => other !== group)]),
    ...(all.length > 2 ? all.map((group): [string, string[]] => [`only ${group}`, [group]]) : []),
    ['only age and sex', []],
  ];

  const read = featureReader(table.declared, run);
  const test = {
    x: stackRows(tested.length, table.x.columns, (row) =>
      encodeValues(read(tested[row]!.timeline, tested[row]!.at).values, table.scales),
    ),
    y: Uint8Array.from(tested, ({ occurred }) => Number(occurred)),
  };
  const cases = tested.map((example) => caseOf(example, run.warning));
  return combinations.flatMap(([name, groups], done) => {
    run.progress('Variable groups', done + 1, combinations.length);
    const own = indexesTo(features.length).filter((index) =>
      groupsOf(features[index]!).every((group) => groups.includes(group)),
    );
    if (own.length === 0) return [];
    const columns = columnsOf(own);
    const member = fitTrial(
      withoutSelection(trial, own.length),
      rowsOf(table, indexesTo(table.y.length), columns),
      run.seed,
    );
    const margins = marginsOf(member, rowsOf(test, indexesTo(tested.length), columns).x);
    const enrolment = enrol(cases, margins, GROUP_PERCENT, run.warning.careManagement);
    return { groups: name, features: own.length, auroc: aurocOf(margins, test.y), enrolment };
  });
}
