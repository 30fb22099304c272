import { holds, type Rule, type WarningBundle, type WarningDescription } from '../../bundle/warning.js';
import type { Extent } from '../../features/feature.js';
import { excursions } from '../../features/ranges.js';
import type { Declared } from '../../features/temporal/declared.js';
import { COLUMNS_PER_FEATURE, encodeValues } from '../../features/temporal/scales.js';
import { isEvent } from '../../features/temporal/series.js';
import { featureReader, type Reading } from '../../features/temporal/values.js';
import { stayExtent } from '../../features/view.js';
import { calibrate } from '../../learners/calibration.js';
import { ForechartError } from '../../platform/errors.js';
import type { Environment } from '../../sources/environment/environment.js';
import { cohortFault } from '../../tasks/warning/cohort.js';
import type { Timeline } from '../../timeline/timeline.js';
import { type Driver, strongestFirst } from '../drivers.js';
import type { Scores } from '../model.js';
import { judgeOf } from './members.js';

const NO_AIR = 'Air quality and weather are unknown for this address and these days.';

export interface WarningScores extends Scores {
  readonly reading: Reading;
  readonly caveats: readonly string[];
}

/** An early-warning model. Its trees and sparse rows are quickest in place, so it needs no engine. */
export interface WarningModel {
  readonly description: WarningDescription;
  readonly environment: Environment;
  /** Why the patient is not in its cohort, if they are not. */
  cohortFault(this: void, timeline: Timeline, at: number): string | undefined;
  score(this: void, timeline: Timeline, at: number): WarningScores;
  /** A feature's place in a reading. */
  indexOf(this: void, feature: string): number;
  matches(this: void, rule: Rule, reading: Reading): boolean;
}

/** Throws if a feature is of air or weather that has not been imported: it would be unknown for everyone. */
export function assertEnvironment({ attributes }: Declared, environment: Environment, whose: string): void {
  const wanted = new Set(Object.values(attributes).flatMap((attribute) => attribute.environment ?? []));
  const missing = [...wanted].filter((variable) => !environment.variables.includes(variable));
  if (missing.length === 0) return;
  const advice = 'Import that with `forechart environment import`, and name its folder as "environment" in --config';
  throw new ForechartError('invalid-config', `${whose} reads ${missing.join(', ')}. ${advice}`);
}

/** The function returned measures a chart by age, sex and the features that check the range. */
export function extentReader({
  features,
}: Declared): (timeline: Timeline, at: number, values: ArrayLike<number>) => Extent {
  const checking = [...features.entries()].filter(([, { checksRange }]) => checksRange);
  return (timeline, at, values) => {
    const extent = stayExtent(timeline, at);
    for (const [index, { name }] of checking) extent[name] = Number.isNaN(values[index]) ? undefined : values[index];
    return extent;
  };
}

/** A driver for each attribute that the chart has. What it lacks moves the score too, but is no evidence to point at. */
function driversOf({ attributes, features }: Declared, reading: Reading, phi: Float64Array): Driver[] {
  const drivers = new Map<string, { contribution: number; points: Set<ReturnType<Reading['pointsOf']>[number]> }>();
  features.forEach(({ of }, feature) => {
    if (!drivers.has(of)) drivers.set(of, { contribution: 0, points: new Set() });
    const driver = drivers.get(of)!;
    driver.contribution += phi[COLUMNS_PER_FEATURE * feature]! + phi[COLUMNS_PER_FEATURE * feature + 1]!;
    for (const point of reading.pointsOf(feature)) driver.points.add(point);
  });
  return [...drivers]
    .filter(([, { contribution, points }]) => contribution !== 0 && points.size > 0)
    .map(([key, { contribution, points }]): Driver => {
      const inOrder = [...points].sort((a, b) => a.time - b.time);
      const { name, fact, visits } = attributes[key]!;
      return {
        subject: fact === 'female' ? 'sex' : (fact ?? key),
        name,
        contribution,
        events: inOrder.filter(isEvent),
        ...(visits && { visits: inOrder.map(({ visit }) => visit!) }),
      };
    })
    .sort(strongestFirst);
}

export function warningModel({ description, members }: WarningBundle, environment: Environment): WarningModel {
  const { task, features, scales, panels, ranges, labels } = description;
  assertEnvironment(description, environment, `The model for ${task}`);
  const read = featureReader(description, { environment, panels });
  const extentOf = extentReader(description);
  const judge = judgeOf(members, Float64Array.from(scales.flatMap(({ means }) => means)));
  const indexes = new Map(features.map(({ name }, index) => [name, index]));
  const indexOf = (feature: string): number => indexes.get(feature)!;
  const [{ code, curve }] = labels;
  const outdoors = [...features.keys()].filter((index) => description.attributes[features[index]!.of]!.environment);
  const caveatsOf = ({ values }: Reading): string[] => {
    const lacksAir = outdoors.length > 0 && outdoors.every((index) => Number.isNaN(values[index]));
    return [description.warning.outcome.caveat ?? [], lacksAir ? NO_AIR : []].flat();
  };

  return {
    description,
    environment,
    indexOf,
    cohortFault: cohortFault(description.warning, environment),
    matches: ({ conditions }, { values }) =>
      conditions.every((condition) => holds(condition, values[indexOf(condition.feature)]!)),
    score(timeline, at) {
      const reading = read(timeline, at);
      const row = encodeValues(reading.values, scales);
      return {
        reading,
        caveats: caveatsOf(reading),
        codes: [code],
        probabilities: [calibrate(curve, judge.margin(row))],
        outOfRange: excursions(ranges, extentOf(timeline, at, reading.values)),
        explain: () => driversOf(description, reading, judge.shap(row)),
      };
    },
  };
}
