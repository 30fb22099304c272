// The same people from MEDS and, rewritten row by row as FHIR, through $predict.

import { shippedPath } from '../../src/platform/paths.js';
import { loadModel } from '../../src/scoring/model.js';
import { readLabels } from '../../src/sources/meds/labels.js';
import { parquetFilesUnder, readParquet } from '../../src/sources/meds/parquet.js';
import { startEngine } from '../../src/tensor/engine.js';
import { latestVisit } from '../../src/timeline/timeline.js';
import { bundle, concept, ICD10, LOINC, RXNORM } from '../server/charts.js';
import { forechart } from '../server/harness.js';
import { readMeds } from '../sources/timelines.js';

const SYSTEMS: any = { ICD10CM: ICD10, ICD9CM: 'http://hl7.org/fhir/sid/icd-9-cm', LOINC, RxNorm: RXNORM };
const CLASSES: any = { IP: 'IMP', ER: 'EMER', OP: 'AMB' };
const INDEX_TIMES: any = {
  'airway-hospital-use': [Date.parse('2020-12-31')],
  'onset-1y': [Date.parse('2018-12-31')],
  'onset-3y': [Date.parse('2005-01-01T12:00Z')],
};
const iso = (time: number | null) => (time === null ? undefined : new Date(time).toISOString());

/** Each person's resources, from the raw rows and with no help from the MEDS reader. */
async function asFhir(folder: string) {
  const charts = new Map<string, any[]>();
  const columns = Object.entries({
    subject_id: 'id',
    time: 'instant',
    code: 'text',
    numeric_value: 'number',
    unit: 'text',
    visit_id: 'id',
    end: 'instant',
  });
  await readParquet<any[]>(
    parquetFilesUnder(folder),
    columns.map(([name, as]) => ({ name, as: as as any })),
    ([id, time, token, value, unit, visit, end]) => {
      if (!charts.has(id)) charts.set(id, [{ resourceType: 'Patient', id }]);
      const chart = charts.get(id)!;
      const [vocabulary, code] = token.split('/');
      const coded = concept(SYSTEMS[vocabulary], code);
      const encounter = visit === null ? undefined : { reference: `Encounter/${visit}` };
      const add = (resourceType: string, fields: object) =>
        chart.push({
          resourceType,
          id: `r${chart.length}`,
          subject: { reference: `Patient/${id}` },
          encounter,
          ...fields,
        });

      if (vocabulary === 'MEDS_BIRTH') chart[0].birthDate = iso(time)!.slice(0, 10);
      if (vocabulary === 'Gender') chart[0].gender = code === 'F' ? 'female' : 'male';
      if (vocabulary === 'Visit') {
        add('Encounter', {
          id: visit,
          status: 'finished',
          class: { code: CLASSES[code] },
          period: { start: iso(time), end: iso(end) },
        });
      }
      if (vocabulary.startsWith('ICD')) add('Condition', { code: coded, recordedDate: iso(time) });
      if (vocabulary === 'RxNorm')
        add('MedicationRequest', { medicationCodeableConcept: coded, authoredOn: iso(time) });
      if (vocabulary === 'LOINC')
        add('Observation', { code: coded, effectiveDateTime: iso(time), valueQuantity: { value, unit } });
    },
  );
  return charts;
}

test.each([
  ['meps-visits', 'held_out', 'next-visit', 400],
  ['mimic-iv-demo', 'train', 'next-visit', 100],
  ['meps-years', 'held_out', 'onset-1y', 400],
  ['meps-years', 'held_out', 'airway-hospital-use', 400],
  ['olmsted', 'held_out', 'onset-3y', 400],
  ['nhanes', 'held_out', 'code-audit', 400],
  ['mimic-iv-demo', 'train', 'code-audit', 100],
])('%s %s, %s', async (cohort, split, task, people) => {
  const dir = shippedPath('../shared/cohorts', cohort);
  const model = await loadModel(shippedPath('models', task), startEngine({ device: 'cpu' }));
  const [server, charts, labels] = [
    await forechart(),
    await asFhir(`${dir}/data/${split}`),
    await readLabels(dir, 'audit-ckd'),
  ];

  let compared = 0;
  for (const timeline of (await readMeds(dir, { split })).slice(0, people)) {
    const audited = labels.filter(({ patientId }) => patientId === timeline.patientId).map(({ at }) => at);
    // Most of these times have more of the chart after them, which neither route may see.
    for (const at of task === 'code-audit'
      ? audited
      : (INDEX_TIMES[task] ?? timeline.visits.slice(-3).map(({ start }) => start))) {
      const { body } = await server.post(
        `/fhir/$predict?task=${task}&at=${iso(at)}`,
        bundle(charts.get(timeline.patientId)!),
      );
      const past = { ...timeline, events: timeline.events.filter(({ known }) => known <= at) };
      const { probabilities } = await model.score(past, {
        at,
        visit: task === 'code-audit' ? latestVisit(timeline, at) : undefined,
      });
      expect((body.prediction ?? []).map(({ probabilityDecimal }: any) => probabilityDecimal)).toEqual(
        Array.from(probabilities).filter((p) => !Number.isNaN(p)),
      );
      compared++;
    }
  }
  expect(compared).toBeGreaterThanOrEqual(people * 0.95);
});
