import type { VNode } from 'preact';

export function Guide(): VNode {
  return (
    <aside class="guide stack" aria-label="What this is">
      <h2>What you are looking at</h2>
      <p>
        This page plays a hospital's EHR. Forechart is the server behind it, which reads the chart over FHIR and answers
        with cards.
      </p>
      <ol class="steps">
        <li>
          <strong>Open a chart.</strong> The cards give the likely diagnoses, the diseases that may be coming, and who
          is headed for hospital.
        </li>
        <li>
          <strong>Press “Open in Forechart”.</strong> The app launches here, and shows what raised and lowered each
          finding, down to the record.
        </li>
        <li>
          <strong>Discharge a patient.</strong> Alice Dummyworth's kidney injury was never coded. The audit finds it,
          and drafts the query.
        </li>
        <li>
          <strong>Be the coder.</strong> The worklist, at the top, has every audit's findings, by patient id.
        </li>
      </ol>
      <p class="soft">
        The patients are invented, and the models are starters trained on public cohorts. The hooks and the SMART
        handshake are real. All is forgotten when the demo stops.
      </p>
    </aside>
  );
}
