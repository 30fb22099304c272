import { type ComponentType, render, type VNode } from 'preact';
import { useEffect, useErrorBoundary, useLayoutEffect, useState } from 'preact/hooks';
import type { Session } from '../../views/app/api.js';
import { Failure } from '../ui/http.js';
import { Empty, Failed, Loading } from '../ui/states.js';
import { AccessLogPage } from './access-log.js';
import { arrive } from './launch.js';
import { ModelsPage } from './models/page.js';
import { PatientPage } from './patient/page.js';
import { ReviewsPage } from './reviews/page.js';
import { currentState, goTo, hasRole, signOut, watchState } from './session.js';
import { SignIn } from './sign-in.js';
import { WorklistPage } from './worklist/page.js';
import { RatesPage } from './worklist/rates.js';

interface Page {
  readonly title: string;
  readonly View: ComponentType<{ session: Session }>;
  /** Whether the menu has it. The server decides who gets its data. */
  readonly offered: (session: Session) => boolean;
}

const PAGES = new Map<string, Page>([
  ['patient', { title: 'Patient', View: PatientPage, offered: ({ patientId }) => patientId !== undefined }],
  ['worklist', { title: 'Worklist', View: WorklistPage, offered: () => hasRole('coder', 'manager') }],
  ['rates', { title: 'Acceptance', View: RatesPage, offered: () => hasRole('coder', 'manager') }],
  ['reviews', { title: 'Reviews', View: ReviewsPage, offered: () => hasRole('manager', 'reviewer') }],
  ['models', { title: 'Models', View: ModelsPage, offered: () => hasRole('manager', 'analyst') }],
  ['access-log', { title: 'Access log', View: AccessLogPage, offered: () => hasRole('privacy-officer') }],
]);

function Body({ name, session }: { name: string; session: Session }): VNode {
  const [crash, retry] = useErrorBoundary() as [Error | undefined, () => void];
  const page = PAGES.get(name);
  useEffect(() => void (document.title = page ? `${page.title} · Forechart` : 'Forechart'), []);
  if (crash) return <Failed error={crash} retry={retry} />;
  if (page) return <page.View session={session} />;
  if (name) return <Failed error={new Failure('not-found', 'There is no such page.')} />;
  return <Empty title="You have no role in Forechart">Open it from a chart, or ask your administrator for one.</Empty>;
}

function Shell({ page, session }: { page: string; session: Session }): VNode {
  const menu = [...PAGES].filter(([, { offered }]) => offered(session));
  const shown = page || (menu[0]?.[0] ?? '');
  const follow = (name: string) => (event: Event) => {
    event.preventDefault();
    goTo(name);
  };
  return (
    <>
      <header class="top">
        <span class="brand">
          <img src="icon.svg" alt="" /> <span>Forechart</span>
        </span>
        <nav aria-label="Pages">
          {menu.map(([name, { title }]) => (
            <a key={name} href={name} aria-current={name === shown ? 'page' : undefined} onClick={follow(name)}>
              {title}
            </a>
          ))}
        </nav>
        <span class="user">{session.user.name ?? session.fhirUser ?? session.user.subject}</span>
        <button class="quiet" onClick={signOut}>
          Sign out
        </button>
      </header>
      <main>
        <Body key={shown} name={shown} session={session} />
      </main>
    </>
  );
}

function App(): VNode {
  const [state, setState] = useState(currentState);
  useLayoutEffect(() => watchState(setState), []);
  return state.signedIn ? <Shell page={state.page} session={state.signedIn.session} /> : <SignIn {...state} />;
}

const root = document.getElementById('root')!;
render(
  <main>
    <Loading what="Signing in" />
  </main>,
  root,
);
if (await arrive()) render(<App />, root);
