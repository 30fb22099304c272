import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { Dialog, Form, Input } from '../../ui/controls.js';
import { useAction } from '../../ui/hooks.js';
import { Refusal } from '../../ui/states.js';
import { api } from '../session.js';
import { STRATA } from './report.js';

export function DrawDialog({ onClose, onDrawn }: { onClose: () => void; onDrawn: () => void }): VNode {
  const [typed, setTyped] = useState({ title: '', codes: 'E11, N17, N18', size: '20', from: '', to: '' });
  const { run, busy, error } = useAction();
  const bound = (name: keyof typeof typed): { value: string; onChange: (value: string) => void } => ({
    value: typed[name],
    onChange: (value) => setTyped({ ...typed, [name]: value }),
  });

  async function draw(): Promise<void> {
    const body = {
      title: typed.title,
      codes: typed.codes.toUpperCase().match(/[^\s,;]+/g) ?? [],
      sizes: Object.fromEntries(Object.keys(STRATA).map((stratum) => [stratum, Number(typed.size)])),
      from: typed.from || undefined,
      to: typed.to || undefined,
    };
    await api('../worklist/reviews', { body });
    onDrawn();
  }

  return (
    <Dialog title="Draw a blinded review" onClose={onClose}>
      <Form class="stack" onSubmit={() => run(draw)}>
        <Input label="Title" required maxLength={256} {...bound('title')} />
        <Input label="Conditions, by code" required {...bound('codes')} />
        <Input label="Cases from each stratum of each condition" type="number" required {...bound('size')} />
        <div class="filters">
          <Input label="Encounters from" type="date" {...bound('from')} />
          <Input label="To" type="date" {...bound('to')} />
        </div>
        <Refusal error={error} />
        <button class="primary" aria-disabled={busy}>
          Draw the sample
        </button>
      </Form>
    </Dialog>
  );
}
