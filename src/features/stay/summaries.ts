// The stay features of "Deep Learning on Electronic Health Records to Improve Disease Coding Accuracy", without race.

import { groupBy } from '../../platform/groups.js';
import { categoryOf, type TimelineEvent } from '../../timeline/timeline.js';
import type { Feature } from '../feature.js';
import { ratioIn7Days, riseIn48Hours } from './clinical.js';
import { LABS } from './concepts.js';
import { estimatedGfr } from './kidney.js';
import { levelOf } from './reference-ranges.js';
import type { Chart } from './signs.js';
import type { Result } from './stay.js';

/** The aspects that are unknown when the chart lacks them, and so are imputed. Any other is then zero. */
export const MEASURED_ASPECTS: readonly (string | undefined)[] = ['value', 'median', 'min', 'max', 'change'];

export function summaryFeatures(chart: Chart): Feature[] {
  const { age, sex, inpatient, earlierDiagnoses } = chart;
  const features: Feature[] = [];
  const add = (
    name: string,
    aspect: string | undefined,
    value: number | undefined,
    subject = name,
    events: readonly TimelineEvent[] = [],
  ): void => {
    if (value !== undefined) features.push({ name, aspect, subject, value, events });
  };
  function summarise(name: string, results: readonly Result[], subject: string, events: readonly Result[]): void {
    if (results.length === 0) return;
    // A result such as `>60` stands at its bound.
    const values = Float64Array.from(results, ({ value }) => value).sort();
    const summary = {
      count: values.length,
      median: (values[(values.length - 1) >> 1]! + values[values.length >> 1]!) / 2,
      min: values[0],
      max: values.at(-1),
      change: results.at(-1)!.value - results[0]!.value,
    };
    for (const [aspect, value] of Object.entries(summary)) add(name, aspect, value, subject, events);
    for (const [level, some] of groupBy(results, levelOf)) if (level) add(name, level, some.length, subject, events);
    add(name, 'bounded', results.filter(({ comparator }) => comparator).length || undefined, subject, events);
  }

  const setting = inpatient ? 'Visit/IP' : 'Visit/OP';
  add('age', 'value', age);
  if (sex) add(sex, undefined, 1, 'sex');
  if (inpatient) add(setting, undefined, 1);
  for (const test of chart.tests) summarise(test, chart.results(test).during, test, chart.results(test).during);

  const creatinine = chart.results(LABS.creatinine).during;
  const computed = creatinine.flatMap((result) => {
    const value = estimatedGfr(result.value, age, sex);
    return value === undefined ? [] : { ...result, code: LABS.egfr, value, comparator: undefined };
  });
  summarise('computed eGFR', computed, LABS.creatinine, creatinine);
  const changes = { '48-hour creatinine rise': riseIn48Hours(chart), '7-day creatinine ratio': ratioIn7Days(chart) };
  for (const [name, change] of Object.entries(changes))
    add(name, 'value', change?.value, LABS.creatinine, change?.events);

  for (const [drug, orders] of groupBy(chart.drugs.during, ({ code }) => code)) {
    add(drug, 'orders', orders.length, drug, orders);
  }
  if (earlierDiagnoses.length > 0) add('any history', undefined, 1, setting);
  for (const [category, events] of groupBy(earlierDiagnoses, ({ code }) => `ICD10CM/${categoryOf(code)}`)) {
    add(category, 'earlier', 1, category, events);
  }
  return features;
}
