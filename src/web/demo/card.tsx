import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Card, DemoFeedback, DemoFeedbackRequest } from '../../views/app/api.js';
import { Dialog, Form, Input, Select } from '../ui/controls.js';
import { useAction } from '../ui/hooks.js';
import { request } from '../ui/http.js';
import { Markdown } from '../ui/markdown.js';
import { Refusal } from '../ui/states.js';

interface CardProps {
  readonly card: Card;
  readonly onFeedback: (feedback: DemoFeedback) => void;
  readonly onLaunch: (appContext: string) => void;
}

/** A CDS Hooks card, as an EHR would draw it. */
export function CardView({ card, onFeedback, onLaunch }: CardProps): VNode {
  const { uuid, summary, detail, indicator, source, suggestions = [], links = [], overrideReasons } = card;
  const [accepted, setAccepted] = useState<readonly string[]>([]);
  const [override, setOverride] = useState<{ reason: string; comment: string }>();
  const [isOverridden, setOverridden] = useState(false);
  const { run, error } = useAction();
  const reasons = overrideReasons.map(({ code = '', display = code }) => ({ value: code, title: display }));
  const tell = async (body: DemoFeedbackRequest): Promise<void> =>
    onFeedback(await request<DemoFeedback>('demo/api/feedback', { body }));

  async function accept(suggestion: string): Promise<void> {
    const all = [...new Set([...accepted, suggestion])];
    await tell({ card: uuid, outcome: 'accepted', suggestions: all });
    setAccepted(all);
  }

  async function dismiss({ reason, comment }: NonNullable<typeof override>): Promise<void> {
    await tell({ card: uuid, outcome: 'overridden', reason, comment: comment.trim() || undefined });
    setOverridden(true);
  }

  if (isOverridden) {
    return (
      <article class="card soft">
        <p role="status">
          <span class="tag">Overridden</span> {summary}
        </p>
      </article>
    );
  }
  return (
    <article class={`card ${indicator}`}>
      <header>
        <small>
          {source.label} · {indicator === 'warning' ? 'Warning' : 'Information'}
        </small>
        <h3>{summary}</h3>
      </header>
      <Markdown text={detail} />
      {suggestions.length > 0 && (
        <ul class="suggestions">
          {suggestions.map(({ uuid: id, label }) => (
            <li key={id}>
              <span>{label}</span>
              <button
                class="small"
                aria-label={`${accepted.includes(id) ? 'Accepted' : 'Accept'}: ${label}`}
                aria-pressed={accepted.includes(id)}
                onClick={() => run(() => accept(id))}
              >
                {accepted.includes(id) ? 'Accepted' : 'Accept'}
              </button>
            </li>
          ))}
        </ul>
      )}
      {!override && <Refusal error={error} />}
      <footer class="row">
        {links.map(({ label, appContext }) => (
          <button class="primary" onClick={() => onLaunch(appContext)}>
            {label}
          </button>
        ))}
        {accepted.length === 0 && (
          <button onClick={() => setOverride({ reason: reasons[0]!.value, comment: '' })}>Override</button>
        )}
      </footer>
      {override && (
        <Dialog title="Override this card" onClose={() => setOverride(undefined)}>
          <Form class="stack" onSubmit={() => run(() => dismiss(override))}>
            <Select
              label="Reason"
              options={reasons}
              value={override.reason}
              onChange={(reason) => setOverride({ ...override, reason })}
            />
            <Input
              label="Comment"
              maxLength={2000}
              value={override.comment}
              onChange={(comment) => setOverride({ ...override, comment })}
            />
            <Refusal error={error} />
            <button class="primary">Send the override</button>
          </Form>
        </Dialog>
      )}
    </article>
  );
}
