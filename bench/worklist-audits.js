// Generated audits for the benchmarks, with four findings each.

import { DAY_MS } from '../dist/platform/time.js';

export const ENCOUNTERS = 25_000;
export const CODES = ['E11', 'N17', 'N18', 'I50'];
const now = Date.now();

const entries = Array.from({ length: 6 }, (_, day) => ({
  text: `Creatinine 1.${day} mg/dL`,
  source: `Observation/${day}`,
}));
const evidence = [{ statement: 'Creatinine rose by 0.3 mg/dL or more within 48 hours', entries }];

export const audit = (index) => ({
  patientId: `patient-${index}`,
  encounterId: `stay-${index}`,
  encounterAt: new Date(now - (index % 365) * DAY_MS).toISOString(),
  setting: 'inpatient',
  modelVersion: '1',
  codes: ['I10', 'J18.9', 'Z79.4'],
  findings: CODES.map((code, rank) => ({
    ...{
      key: `missing:${code}`,
      kind: 'undocumented',
      rule: `rule-${rank}`,
      code,
      summary: 'A condition is not documented',
    },
    ...{
      priority: ((index * 4 + rank) * 0.618) % 1,
      evidence,
      query: 'Please clarify. '.repeat(30),
      suggestedCodes: [],
    },
  })),
  settled: [],
  undecided: [],
  comparisons: CODES.slice(0, 3).map((code) => ({
    ...{ code, name: code, probability: 0.5, facts: evidence },
    ...{ coded: index % 2 === 0, opinion: ['present', 'absent', 'unsure'][index % 3] },
  })),
});
