import { render, type VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { DemoDrop, DemoEhr, DemoLaunchRequest, DemoPatient } from '../../views/app/api.js';
import { useLoad } from '../ui/hooks.js';
import { request } from '../ui/http.js';
import { Await } from '../ui/states.js';
import { AppPanel } from './app-panel.js';
import { Chart } from './chart.js';
import { Guide } from './guide.js';
import { Patients } from './patients.js';

const FIRST_PATIENT = 'office-at-risk';

/** The app's pages, each with the sample user who has its role. */
const STAFF_PAGES = [
  { page: 'worklist', title: 'Worklist', user: 'coder' },
  { page: 'reviews', title: 'Blinded review', user: 'reviewer' },
  { page: 'models', title: 'Models and reports', user: 'manager' },
  { page: 'access-log', title: 'Access log', user: 'privacy' },
];

function Ehr({ ehr, onChange }: { ehr: DemoEhr; onChange: (ehr: DemoEhr) => void }): VNode {
  const { patients } = ehr;
  const [chosen, setChosen] = useState(FIRST_PATIENT);
  const [launch, setLaunch] = useState<DemoLaunchRequest>();
  const [dropped, setDropped] = useState<DemoDrop>();
  const patient = patients.find(({ id }) => id === chosen) ?? patients[0]!;
  const put = (changed: DemoPatient): void =>
    onChange({ ...ehr, patients: [...new Map([...patients, changed].map((each) => [each.id, each])).values()] });

  function choose(id: string): void {
    setChosen(id);
    setLaunch(undefined);
  }

  /** The EHR may have let an earlier Bundle go. */
  async function onDrop(drop: DemoDrop): Promise<void> {
    onChange(await request<DemoEhr>('demo/api/ehr'));
    setDropped(drop);
    choose(drop.patient.id);
  }

  return (
    <div class="ehr">
      <Patients {...ehr} chosen={patient.id} onChoose={choose} onDrop={onDrop} />
      <Chart
        key={patient.id}
        patient={patient}
        notes={dropped?.patient.id === patient.id ? dropped.notes : undefined}
        onChange={put}
        onLaunch={(context) => setLaunch({ patientId: patient.id, ...context })}
      />
      {launch ? <AppPanel launch={launch} onClose={() => setLaunch(undefined)} /> : <Guide />}
    </div>
  );
}

function Demo(): VNode {
  const loaded = useLoad(() => request<DemoEhr>('demo/api/ehr'), []);
  const iss = loaded.data?.issuer;
  return (
    <>
      <header class="top">
        <h1>
          Sample EHR <small>Forechart's demo, with synthetic patients</small>
        </h1>
        <nav aria-label="Forechart's pages for staff">
          {iss &&
            STAFF_PAGES.map(({ page, title, user }) => (
              <a href={`app/${page}?${new URLSearchParams({ iss, login_hint: user }).toString()}`} target="_blank">
                {title}
              </a>
            ))}
        </nav>
      </header>
      <Await loaded={loaded} what="Opening the sample EHR">
        {(ehr) => <Ehr ehr={ehr} onChange={loaded.replace} />}
      </Await>
    </>
  );
}

render(<Demo />, document.getElementById('root')!);
