import { Records } from '../../src/web/app/patient/records.js';

test.each<[string, number, string | undefined]>([
  ['', 59, 'Low'],
  ['', 60, undefined],
  ['', 101, 'High'],
  ['<', 60, 'Low'],
  ['<=', 60, undefined],
  ['<', 125, undefined],
  ['>', 100, 'High'],
  ['>=', 100, undefined],
  ['>', 45, undefined],
])('against a range of 60 to 100, the result %s%d is flagged %s', (comparator, value, flag) => {
  const details = { 0: { comparator: comparator || undefined } };
  const timeline: any = {
    concepts: [{ kind: 'measurement', title: 'test' }],
    entries: { concept: [0], time: [0], value: [value], details },
    visits: [],
  };
  expect(new Records(timeline, 0).flagOf(0, { low: 60, high: 100 })).toBe(flag);
});
