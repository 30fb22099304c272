import type { VNode } from 'preact';
import type { DemoLaunch, DemoLaunchRequest } from '../../views/app/api.js';
import { useAction, useLoad } from '../ui/hooks.js';
import { request } from '../ui/http.js';
import { Await, Refusal } from '../ui/states.js';

const launchUrl = async (body: DemoLaunchRequest): Promise<string> =>
  (await request<DemoLaunch>('demo/api/launch', { body })).url;

/** The SMART app in a frame of another site, as an EHR's side panel has it. */
export function AppPanel({ launch, onClose }: { launch: DemoLaunchRequest; onClose: () => void }): VNode {
  const loaded = useLoad(() => launchUrl({ ...launch, crossSite: true }), [launch]);
  const { run, error } = useAction();
  return (
    <aside class="app-panel" aria-label="The SMART app">
      <header class="spread">
        <h2 class="label">SMART app</h2>
        <div class="row">
          <button class="small" onClick={() => run(async () => open(await launchUrl(launch), '_blank', 'noopener'))}>
            Full screen
          </button>
          <button class="small" onClick={onClose}>
            Close
          </button>
        </div>
      </header>
      <Refusal error={error} />
      <Await loaded={loaded} what="Launching">
        {(url) => <iframe key={url} title="Forechart" src={url} />}
      </Await>
    </aside>
  );
}
