import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Review, Reviews } from '../../../views/app/api.js';
import { type Column, Dialog, Table } from '../../ui/controls.js';
import { count, day } from '../../ui/format.js';
import { useAction, useLoad } from '../../ui/hooks.js';
import { Await, Empty, Refusal } from '../../ui/states.js';
import { api, hasRole } from '../session.js';
import { DrawDialog } from './draw.js';
import { Judge } from './judge.js';
import { Report } from './report.js';

function CloseDialog({ review, onClose, onDone }: { review: Review; onClose: () => void; onDone: () => void }): VNode {
  const { run, error } = useAction();
  const close = (): void => run(() => api(`../worklist/reviews/${review.id}/close`, { body: {} }).then(onDone));
  return (
    <Dialog title={`End “${review.title}”?`} onClose={onClose}>
      <div class="stack">
        <p>
          {count(review.judged)} of {count(review.cases)} cases are judged. Ending the review unblinds it, and it cannot
          be opened again.
        </p>
        <Refusal error={error} />
        <button class="primary" onClick={close}>
          End and unblind
        </button>
      </div>
    </Dialog>
  );
}

export function ReviewsPage(): VNode {
  const [opened, setOpened] = useState<Review>();
  const [dialog, setDialog] = useState<Review | 'draw'>();
  const loaded = useLoad(() => api<Reviews>('../worklist/reviews'), [opened]);
  const isManager = hasRole('manager');
  const dismiss = (): void => setDialog(undefined);
  function done(): void {
    dismiss();
    loaded.reload();
  }

  if (opened) {
    return (
      <div class="page">
        <div class="spread">
          <h1>{opened.title}</h1>
          <button onClick={() => setOpened(undefined)}>All reviews</button>
        </div>
        {isManager ? <Report review={opened} /> : <Judge review={opened} />}
      </div>
    );
  }

  function actionOn(review: Review): VNode | false {
    const button = (title: string, act: (review: Review) => void): VNode => (
      <button class="small" onClick={() => act(review)}>
        {title}
      </button>
    );
    if (!isManager) return !review.closedAt && button('Judge', setOpened);
    return review.closedAt ? button('Report', setOpened) : button('End', setDialog);
  }

  const columns: Column<Review>[] = [
    {
      title: 'Review',
      cell: ({ title, createdAt }) => (
        <>
          <strong>{title}</strong> <time class="soft">{day(createdAt)}</time>
        </>
      ),
    },
    { title: 'Judged', cell: ({ judged, cases }) => `${count(judged)} of ${count(cases)}`, numeric: true },
    {
      title: 'State',
      cell: ({ closedAt }) => <span class={closedAt ? 'tag' : 'tag info'}>{closedAt ? 'Closed' : 'Open'}</span>,
    },
    { title: 'Action', cell: actionOn },
  ];
  return (
    <div class="page">
      <div class="spread">
        <h1>Blinded reviews</h1>
        {isManager && (
          <button class="primary" onClick={() => setDialog('draw')}>
            New review
          </button>
        )}
      </div>
      <p class="soft">Clinicians judge sampled cases without knowing what the model or the coder said.</p>
      <section class="panel">
        <Await loaded={loaded} what="Reading the reviews">
          {({ reviews }) =>
            reviews.length > 0 ? (
              <Table label="Reviews" rows={reviews} columns={columns} />
            ) : (
              <Empty title="No reviews yet">
                A manager draws one from the audited encounters whose codes are final.
              </Empty>
            )
          }
        </Await>
      </section>
      {dialog === 'draw' && <DrawDialog onClose={dismiss} onDrawn={done} />}
      {typeof dialog === 'object' && <CloseDialog review={dialog} onClose={dismiss} onDone={done} />}
    </div>
  );
}
