import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Estimate, Review, ReviewReport, ReviewResults, Stratum } from '../../../views/app/api.js';
import { type Column, Switch, Table } from '../../ui/controls.js';
import { capitalized, chance, count, percent } from '../../ui/format.js';
import { useLoad } from '../../ui/hooks.js';
import { Await } from '../../ui/states.js';
import { api } from '../session.js';

export const STRATA: Record<Stratum, string> = {
  missing: 'Present, not coded',
  unsupported: 'Absent, coded',
  agreedPresent: 'Present, coded',
  agreedAbsent: 'Absent, not coded',
  unsureCoded: 'Unsure, coded',
  unsureUncoded: 'Unsure, not coded',
};

const VERDICT_SETS = [
  { value: 'allVerdicts', title: 'All verdicts' },
  { value: 'highConfidence', title: 'Sure verdicts' },
] as const;

type Row = ReviewResults & { readonly name: string };

function estimate(title: string, pick: (row: Row) => Estimate & { hits?: number; cases?: number }): Column<Row> {
  function cell(row: Row): VNode {
    const { rate, low, high, hits, cases } = pick(row);
    const counts = cases === undefined ? '' : `, ${hits} of ${cases}`;
    return (
      <>
        <b>{percent(rate)}</b>
        <br />
        <small>{cases === 0 ? 'no cases' : `${percent(low)} to ${percent(high)}${counts}`}</small>
      </>
    );
  }
  return { title, cell, numeric: true };
}

const RESULTS: Column<Row>[] = [
  { title: 'Condition', cell: ({ name }) => capitalized(name) },
  { title: 'Encounters', cell: ({ encounters }) => count(encounters), numeric: true },
  estimate('Right that a code is missing', ({ modelRight }) => modelRight.missing),
  estimate('Right that one is unsupported', ({ modelRight }) => modelRight.unsupported),
  estimate('Right where both agree', ({ modelRight }) => modelRight.agreed),
  estimate('Miscoded', ({ miscoded }) => miscoded),
  estimate('Miscoded and flagged', ({ miscodedAndFlagged }) => miscodedAndFlagged),
  { title: 'Undecided', cell: ({ undecided }) => count(undecided), numeric: true },
];

const CASES: Column<ReviewReport['cases'][number]>[] = [
  { title: 'Patient', cell: ({ patientId }) => patientId },
  { title: 'Encounter', cell: ({ encounterId }) => encounterId },
  { title: 'Code', cell: ({ code }) => <code>{code}</code> },
  { title: 'Model and coder', cell: ({ stratum }) => STRATA[stratum] },
  { title: 'Model', cell: ({ probability }) => chance(probability), numeric: true },
  {
    title: 'Verdicts',
    cell: ({ verdicts }) =>
      verdicts
        .map(
          ({ present, confidence }) =>
            `${confidence === 'high' ? 'surely' : 'probably'} ${present ? 'present' : 'absent'}`,
        )
        .join(', '),
  },
];

export function Report({ review }: { review: Review }): VNode {
  const loaded = useLoad(() => api<ReviewReport>(`../worklist/reviews/${review.id}/report`), [review.id]);
  const [set, setSet] = useState<(typeof VERDICT_SETS)[number]['value']>('allVerdicts');
  return (
    <Await loaded={loaded} what="Making the report">
      {(report) => (
        <>
          <section class="panel">
            <div class="spread">
              <h2>How often the model was right</h2>
              <Switch label="Verdicts" options={VERDICT_SETS} value={set} onChange={setSet} />
            </div>
            <Table
              label="Results"
              rows={[...report[set].conditions, { ...report[set].overall, name: 'all conditions' }]}
              columns={RESULTS}
            />
            <p class="soft">With 95% intervals. The sample's seed is {report.design.seed}.</p>
          </section>
          <section class="panel">
            <h2>The cases, unblinded</h2>
            <Table label="Cases" rows={report.cases} columns={CASES} />
          </section>
        </>
      )}
    </Await>
  );
}
