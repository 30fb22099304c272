import type { VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { BlindCases, Review, Verdict } from '../../../views/app/api.js';
import { Key, Meter } from '../../ui/controls.js';
import { useAction, useLoad } from '../../ui/hooks.js';
import { Await, Empty, Refusal } from '../../ui/states.js';
import { EvidenceList } from '../evidence.js';
import { api } from '../session.js';
import { pressShortcut } from '../shortcuts.js';

type Cases = BlindCases['cases'];

const PAGE_SIZE = 500;

const VERDICTS: [string, Verdict][] = [
  ['Yes, surely', { present: true, confidence: 'high' }],
  ['Probably', { present: true, confidence: 'low' }],
  ['Probably not', { present: false, confidence: 'low' }],
  ['Surely not', { present: false, confidence: 'high' }],
];

async function readCases({ id, cases: size }: Review): Promise<Cases> {
  const cases: Cases[number][] = [];
  for (let offset = 0; offset < size; offset += PAGE_SIZE) {
    const query = { offset, limit: PAGE_SIZE };
    cases.push(...(await api<BlindCases>(`../worklist/reviews/${id}/cases`, { query })).cases);
  }
  return cases;
}

function Judging({
  review,
  cases,
  onChange,
}: {
  review: Review;
  cases: Cases;
  onChange: (cases: Cases) => void;
}): VNode {
  const firstLeft = cases.findIndex(({ verdict }) => !verdict);
  const [place, setPlace] = useState(Math.max(0, firstLeft));
  const { run, busy, error } = useAction();
  const box = useRef<HTMLElement>(null);
  useLayoutEffect(() => box.current!.focus(), []);
  const current = cases[place]!;
  const judged = cases.filter(({ verdict }) => verdict).length;
  const move = (step: number): void => setPlace(Math.max(0, Math.min(cases.length - 1, place + step)));

  async function judge(verdict: Verdict): Promise<void> {
    await api(`../worklist/reviews/${review.id}/cases/${current.id}/verdict`, { body: verdict });
    onChange(cases.with(place, { ...current, verdict }));
    move(1);
  }

  return (
    <section class="panel judge" aria-label="Case" ref={box} tabIndex={-1} onKeyDown={pressShortcut}>
      <div class="spread">
        <span class="rate" role="status">
          <Meter share={judged / cases.length} /> {judged} of {cases.length} judged
        </span>
        <div class="row">
          <button class="small" aria-keyshortcuts="K" aria-disabled={place === 0} onClick={() => move(-1)}>
            Previous
          </button>
          <button
            class="small"
            aria-keyshortcuts="J"
            aria-disabled={place === cases.length - 1}
            onClick={() => move(1)}
          >
            Next
          </button>
        </div>
      </div>
      {firstLeft < 0 && (
        <p class="notice good">Every case has your verdict. You may change one until the review closes.</p>
      )}
      <h2 aria-live="polite">
        Case {place + 1}: does this patient have {current.condition}?
      </h2>
      <div class="row">
        {VERDICTS.map(([title, verdict], index) => (
          <button
            aria-keyshortcuts={String(index + 1)}
            aria-pressed={
              current.verdict?.present === verdict.present && current.verdict.confidence === verdict.confidence
            }
            aria-disabled={busy}
            disabled={review.closedAt !== undefined}
            onClick={() => run(() => judge(verdict))}
          >
            {title} <Key name={String(index + 1)} />
          </button>
        ))}
      </div>
      <Refusal error={error} />
      <EvidenceList evidence={current.facts} />
    </section>
  );
}

/** The cases one by one, with neither the codes nor the model's opinion. */
export function Judge({ review }: { review: Review }): VNode {
  const loaded = useLoad(() => readCases(review), [review.id]);
  return (
    <Await loaded={loaded} what="Reading the cases">
      {(cases) =>
        cases.length > 0 ? (
          <Judging {...{ review, cases }} onChange={loaded.replace} />
        ) : (
          <Empty title="It has no cases" />
        )
      }
    </Await>
  );
}
