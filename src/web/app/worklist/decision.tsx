import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { DecisionRequest, WorklistDetail, WorklistState } from '../../../views/app/api.js';
import { Dialog, Form, Input, Key } from '../../ui/controls.js';
import { useAction } from '../../ui/hooks.js';
import { Failure } from '../../ui/http.js';
import { Refusal } from '../../ui/states.js';
import { api } from '../session.js';

const MAX_NOTE_LENGTH = 2000;

const ACTIONS: { action: DecisionRequest['action']; title: string; shortcut: string; leadsTo: WorklistState }[] = [
  { action: 'accept', title: 'Accept', shortcut: 'A', leadsTo: 'accepted' },
  { action: 'reject', title: 'Reject', shortcut: 'R', leadsTo: 'rejected' },
  { action: 'query', title: 'Query', shortcut: 'Q', leadsTo: 'queried' },
  { action: 'reopen', title: 'Reopen', shortcut: 'U', leadsTo: 'open' },
];

interface DecisionProps {
  readonly finding: WorklistDetail;
  readonly onDecided: (finding: WorklistDetail) => void;
  /** Someone else got there first, and this is the finding as it is now. */
  readonly onChanged: (finding: WorklistDetail) => void;
  /** By then the coder may be at another finding. */
  readonly onFailed: (error: Error) => void;
}

export function Decision({ finding, onDecided, onChanged, onFailed }: DecisionProps): VNode {
  const { id, version, state, code, patientId } = finding;
  const { run, busy, error } = useAction();
  const [reason, setReason] = useState<string>();
  const [comment, setComment] = useState('');

  async function decide(action: DecisionRequest['action']): Promise<void> {
    const path = `../worklist/findings/${id}`;
    const body = {
      action,
      version,
      reason: action === 'reject' ? reason : undefined,
      comment: comment.trim() || undefined,
    };
    try {
      const decided = await api<WorklistDetail>(`${path}/decision`, { body: body satisfies DecisionRequest });
      setReason(undefined);
      setComment('');
      onDecided(decided);
    } catch (failure) {
      const isConflict = failure instanceof Failure && failure.problem === 'conflict';
      const why = isConflict ? 'The finding changed while you had it open.' : (failure as Error).message;
      const refusal = new Error(`Your decision on ${code} for ${patientId} was not saved. ${why}`);
      onFailed(refusal);
      if (isConflict) onChanged(await api<WorklistDetail>(path));
      throw refusal;
    }
  }

  if (!ACTIONS.some(({ leadsTo }) => leadsTo === state)) {
    return <p class="decision soft">An audit has closed this finding, so it takes no decision.</p>;
  }
  return (
    <div class="decision">
      <div class="row">
        {ACTIONS.filter(({ leadsTo }) => leadsTo !== state).map(({ action, title, shortcut }) => (
          <button
            key={action}
            class={action === 'accept' ? 'primary' : undefined}
            aria-keyshortcuts={shortcut}
            aria-disabled={busy}
            onClick={() => (action === 'reject' ? setReason('') : run(() => decide(action)))}
          >
            {title} <Key name={shortcut} />
          </button>
        ))}
        <input
          aria-label="Comment"
          placeholder="Comment (optional)"
          maxLength={MAX_NOTE_LENGTH}
          value={comment}
          onInput={({ currentTarget }) => setComment(currentTarget.value)}
        />
      </div>
      {reason !== undefined && (
        <Dialog title={`Reject ${code}`} onClose={() => setReason(undefined)}>
          <Form class="stack" onSubmit={() => run(() => decide('reject'))}>
            <Input label="Reason" required maxLength={MAX_NOTE_LENGTH} value={reason} onChange={setReason} />
            <Refusal error={error} />
            <button class="primary">Reject the finding</button>
          </Form>
        </Dialog>
      )}
    </div>
  );
}
