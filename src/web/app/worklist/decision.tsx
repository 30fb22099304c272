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
}

export function Decision({ finding: { id, version, state, code }, onDecided, onChanged }: DecisionProps): VNode {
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
      if (!(failure instanceof Failure && failure.problem === 'conflict')) throw failure;
      onChanged(await api<WorklistDetail>(path));
      throw new Error('This finding changed while you had it open, so your decision was not saved. Look at it again.');
    }
  }

  if (!ACTIONS.some(({ leadsTo }) => leadsTo === state)) {
    return <p class="decision soft">{error?.message} An audit has closed this finding, so it takes no decision.</p>;
  }
  return (
    <div class="decision">
      {reason === undefined && <Refusal error={error} />}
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
