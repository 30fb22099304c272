import type { VNode } from 'preact';
import type { LaunchRequest, Provider, Providers } from '../../views/app/api.js';
import { useAction, useLoad } from '../ui/hooks.js';
import { request } from '../ui/http.js';
import { Await, Failed, Refusal } from '../ui/states.js';
import { beginLaunch } from './launch.js';
import type { AppState } from './session.js';

function waysIn({ kind, iss, name }: Provider): [string, LaunchRequest][] {
  const signIn: [string, LaunchRequest] = [`Sign in with ${name}`, { kind, iss, withPatient: false }];
  return kind === 'smart' ? [[`Choose a patient in ${name}`, { iss }], signIn] : [signIn];
}

export function SignIn({ page, failure }: AppState): VNode {
  const loaded = useLoad(() => request<Providers>('api/providers'), []);
  const { run, error } = useAction();
  // In an EHR's frame, choosing a patient here could put one patient's findings beside another's chart.
  const framed = window.top !== window;
  return (
    <main class="sign-in">
      <div class="panel">
        <h1 class="brand">
          <img src="icon.svg" alt="" /> Forechart
        </h1>
        {failure ? <Failed error={failure} /> : <p class="soft">Diagnoses, risks and coding, with their evidence.</p>}
        {framed ? (
          <p class="soft">Open Forechart from the chart to go on.</p>
        ) : (
          <Await loaded={loaded} what="Finding where you can sign in">
            {({ providers }) =>
              providers.flatMap(waysIn).map(([title, launch]) => {
                const target = launch.withPatient === false ? page : 'patient';
                return <button onClick={() => run(() => beginLaunch(launch, target))}>{title}</button>;
              })
            }
          </Await>
        )}
        <Refusal error={error} />
      </div>
    </main>
  );
}
