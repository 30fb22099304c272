import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Card, DemoFeedback, DemoHookRequest, DemoHooks, DemoPatient, Exchange } from '../../views/app/api.js';
import { Switch } from '../ui/controls.js';
import { capitalized, day, demographics } from '../ui/format.js';
import { useLoad } from '../ui/hooks.js';
import { request } from '../ui/http.js';
import { Await, Empty } from '../ui/states.js';
import { CardView } from './card.js';
import { cardsOf, Exchanges } from './exchanges.js';

type View = 'cards' | 'chart' | 'calls';

export interface LaunchContext {
  readonly encounterId?: string;
  readonly appContext?: string;
}

interface ChartProps {
  readonly patient: DemoPatient;
  readonly notes?: readonly string[];
  readonly onChange: (patient: DemoPatient) => void;
  readonly onLaunch: (context: LaunchContext) => void;
}

function Lists({ diagnoses, drugs }: DemoPatient): VNode {
  const list = (title: string, items: readonly string[]): VNode => (
    <section class="panel">
      <h3 class="label">{title}</h3>
      <ul class="bullets">
        {items.map((item) => (
          <li>{item}</li>
        ))}
      </ul>
      {items.length === 0 && <p class="soft">None recorded.</p>}
    </section>
  );
  return (
    <div class="lists">
      {list(
        'Diagnoses',
        diagnoses.map(({ code, title }) => `${code} ${title}`),
      )}
      {list('Drugs', drugs.map(capitalized))}
    </div>
  );
}

const isUrgent = ({ indicator }: Card): number => Number(indicator === 'warning');

function faultOf({ service, response }: Exchange): string[] {
  return 'issue' in response ? [`${service}: ${response.issue[0].diagnostics}`] : [];
}

/** A patient's chart in the sample EHR, with the cards that its last hook got. */
export function Chart({ patient, notes = [], onChange, onLaunch }: ChartProps): VNode {
  const [call, setCall] = useState<DemoHookRequest>({ patientId: patient.id, hook: patient.hook });
  const [view, setView] = useState<View>('cards');
  const [feedback, setFeedback] = useState<readonly Exchange[]>([]);
  const [justCreated, setCreated] = useState<readonly string[]>([]);
  const loaded = useLoad((signal) => request<DemoHooks>('demo/api/hooks', { body: call, signal }), [call]);
  const encounterId = loaded.data?.encounterId;
  const cards = loaded.data?.exchanges.flatMap(cardsOf).sort((a, b) => isUrgent(b) - isUrgent(a));

  const hookButton = (hook: DemoHookRequest['hook'], title: string): VNode => (
    <button
      aria-pressed={call.hook === hook}
      onClick={() => {
        setFeedback([]);
        setCreated([]);
        setCall({ ...call, hook });
      }}
    >
      {title}
    </button>
  );

  function onFeedback({ exchange, created, patient: changed }: DemoFeedback): void {
    setCreated(created.map(({ resourceType }) => resourceType));
    setFeedback((earlier) => [...earlier, exchange]);
    onChange(changed);
  }

  const views = [
    { value: 'cards', title: cards ? `Cards (${cards.length})` : 'Cards' },
    { value: 'chart', title: 'Chart' },
    { value: 'calls', title: 'Request and response' },
  ] as const;
  return (
    <main class="chart">
      <header class="spread">
        <div>
          <h2>{patient.name ?? 'Unnamed patient'}</h2>
          <p class="soft">
            {demographics(patient)}
            {patient.encounter && ` · ${patient.encounter.title}, ${day(patient.encounter.start)}`}
          </p>
        </div>
        <div class="row">
          {hookButton('patient-view', 'Open chart')}
          {patient.encounter && hookButton('encounter-discharge', 'Discharge')}
          <button onClick={() => onLaunch({ encounterId })}>Launch the app</button>
        </div>
      </header>
      <Switch<View> look="tabs" label="View" options={views} value={view} onChange={setView} />
      <div class="scroll padded stack" role="group" aria-label="The chart's content" tabIndex={0}>
        {notes.map((note) => (
          <p class="notice">{note}</p>
        ))}
        {view === 'chart' && <Lists {...patient} />}
        <div hidden={view === 'chart'}>
          <Await loaded={loaded} what={`Firing ${call.hook}`}>
            {({ exchanges }) => (
              <>
                {view === 'calls' && <Exchanges exchanges={[...exchanges, ...feedback]} />}
                <div class="stack" hidden={view !== 'cards'}>
                  <p class="soft">
                    {patient.about && `${patient.about}. `}The EHR fired <code>{call.hook}</code>, and Forechart
                    answered in {Math.max(...exchanges.map(({ ms }) => ms))} ms.
                  </p>
                  {exchanges.flatMap(faultOf).map((fault) => (
                    <p class="notice bad">{fault}</p>
                  ))}
                  {cards!.map((card) => (
                    <CardView
                      key={card.uuid}
                      card={card}
                      onFeedback={onFeedback}
                      onLaunch={(appContext) => onLaunch({ encounterId, appContext })}
                    />
                  ))}
                  {cards!.length === 0 && (
                    <Empty title="No cards">
                      Forechart stays quiet when it has nothing to add, or when its card was already answered.
                    </Empty>
                  )}
                </div>
              </>
            )}
          </Await>
        </div>
      </div>
      {justCreated.length > 0 && (
        <p class="notice good" role="status">
          The EHR filed a {justCreated.join(' and a ')}.
          {justCreated.includes('Task') && ' A Task asks someone to act, and changes no code by itself.'}
        </p>
      )}
    </main>
  );
}
