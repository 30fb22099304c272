// The routes for an orchestrator and for monitoring. They answer under overload too.

import { hash, timingSafeEqual } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Express, Request } from 'express';
import { ForechartError } from '../../platform/errors.js';
import type { Store } from '../../store/store.js';
import type { Dependencies } from '../dependencies.js';
import { TryLater } from '../outcomes.js';

const PROBE_EVERY_MS = 1000;
const PROBE_TIMEOUT_MS = 2000;

/** Whether the store takes a write. Anyone may ask, so one probe runs at a time and its answer is kept for a moment. */
function probeOf(store: Store): () => Promise<boolean> {
  let answer: Promise<boolean>;
  let staleAt = -Infinity;
  return () => {
    if (performance.now() < staleAt) return answer;
    staleAt = Infinity;
    const probe = store
      .probe()
      .then(
        () => true,
        () => false,
      )
      .finally(() => (staleAt = performance.now() + PROBE_EVERY_MS));
    return (answer = Promise.race([probe, sleep(PROBE_TIMEOUT_MS, false, { ref: false })]));
  };
}

/** Throws unless the request may read the metrics. A server with no clients is reached from its own machine alone. */
function metricsGuard({ metricsToken, config: { clients } }: Dependencies): (request: Request) => void {
  const digestOf = (text: string): Buffer => hash('sha256', text, 'buffer');
  const expected = metricsToken && digestOf(metricsToken);
  return ({ headers: { authorization = '' } }) => {
    if (expected) {
      if (timingSafeEqual(digestOf(authorization.replace(/^Bearer +/i, '')), expected)) return;
      throw new ForechartError('unauthorized', 'Send the config\'s metrics.token as "Authorization: Bearer <token>".');
    }
    if (clients.length > 0)
      throw new ForechartError('forbidden', 'The metrics are closed. Add "metrics.token" to the config to open them.');
  };
}

export function addOperationsRoutes(app: Express, dependencies: Dependencies): void {
  const { store, catalog, dispatcher, metrics, traffic } = dependencies;
  const storeWorks = probeOf(store);
  const guard = metricsGuard(dependencies);

  app.get('/healthz', (_request, response) => void response.json({ status: 'ok' }));

  app.get('/readyz', async (_request, response) => {
    if (traffic.isDraining) throw new TryLater('unavailable', 'Forechart is stopping.');
    if (!(await storeWorks())) throw new TryLater('unavailable', 'The database does not take writes.');
    response.json({ status: 'ok' });
  });

  app.get('/metrics', async (request, response) => {
    guard(request);
    const isReady = !traffic.isDraining && (await storeWorks());
    const { inFlight, bytesInFlight } = traffic;
    const threadsReady = dispatcher.readyFor(catalog());
    const text = await metrics.render({
      isReady,
      inFlight,
      bytesInFlight,
      threadsReady,
      models: catalog().models.values(),
    });
    response.setHeader('Content-Type', metrics.contentType).end(text);
  });
}
