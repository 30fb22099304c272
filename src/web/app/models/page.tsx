import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { ModelInfo, Models, Usage } from '../../../views/app/api.js';
import { Switch } from '../../ui/controls.js';
import { day, DAY_MS } from '../../ui/format.js';
import { useLoad } from '../../ui/hooks.js';
import { Markdown } from '../../ui/markdown.js';
import { Await } from '../../ui/states.js';
import { api } from '../session.js';
import { DriftPanel } from './drift.js';
import { ModelUsage } from './usage.js';
import { ValidationPanel } from './validation.js';

const PERIODS = [
  { value: 30, title: '30 days' },
  { value: 90, title: '90 days' },
  { value: 365, title: '1 year' },
  { value: 0, title: 'All' },
];

function Model({ model }: { model: ModelInfo }): VNode {
  const { task, version, service, starter, validation, card } = model;
  const [days, setDays] = useState(PERIODS[0]!.value);
  const from = days > 0 ? day(Date.now() - (days - 1) * DAY_MS) : undefined;
  const usage = useLoad((signal) => api<Usage>('api/usage', { query: { from }, signal }), [from]);
  return (
    <>
      <p class="soft">
        Version <code>{version}</code> · {service ? `Serves ${service}` : 'No service shows it'}
      </p>
      {starter && (
        <p class="notice">A starter model: trained on public cohorts, and not validated on this site's patients.</p>
      )}
      <section class="panel">
        <div class="spread">
          <h2>Use here</h2>
          <Switch label="Period" options={PERIODS} value={days} onChange={setDays} />
        </div>
        <Await loaded={usage} what="Counting cards">
          {({ models }) => <ModelUsage use={models.find((use) => use.task === task)} />}
        </Await>
      </section>
      <DriftPanel task={task} />
      {validation.map((each) => (
        <ValidationPanel key={each} validation={each} />
      ))}
      <section class="panel">
        <h2>Model card</h2>
        {card ? <Markdown text={card.replace(/^# .*/, '')} /> : <p class="soft">This bundle has none.</p>}
      </section>
    </>
  );
}

export function ModelsPage(): VNode {
  const loaded = useLoad(() => api<Models>('api/models'), []);
  const [place, setPlace] = useState(0);
  return (
    <Await loaded={loaded} what="Reading the models">
      {({ models }) => (
        <div class="page">
          <h1>Models</h1>
          <Switch
            look="tabs"
            label="Model"
            options={models.map(({ task }, value) => ({ value, title: task }))}
            value={place}
            onChange={setPlace}
          />
          <Model model={models[place]!} />
        </div>
      )}
    </Await>
  );
}
