import type { Express } from 'express';
import { z } from 'zod';
import type * as Api from '../../views/app/api.js';
import { smallJsonBody } from '../body.js';
import type { Dependencies } from '../dependencies.js';
import { limitSignIns } from '../ops/rate-limits.js';
import { parse } from '../worklist/requests.js';
import { pageUrl } from './card-links.js';
import { finishLaunch, startLaunch } from './launch.js';
import { publicPartOf } from './providers.js';
import type { Sessions } from './sessions.js';

const text = z.string().min(1).max(8192);

export const launchBody: z.ZodType<Api.LaunchRequest> = z.strictObject({
  kind: z.enum(['smart', 'oidc']).optional(),
  iss: text,
  launch: text.optional(),
  withPatient: z.boolean().optional(),
  loginHint: text.optional(),
});

/** Servers add parameters of their own to a callback. A page that has lost its secret gets `wrong-state`. */
export const callbackBody: z.ZodType<Api.CallbackRequest> = z.object({
  secret: z.string().catch(''),
  state: z.string().catch(''),
  code: text.optional(),
  error: text.optional(),
  iss: text.optional(),
});

export function addSignInRoutes(app: Express, sessions: Sessions, dependencies: Dependencies): void {
  const { config, providers } = dependencies;
  const keys = new Map(
    providers.flatMap(({ credentials: { publicKey: key } }) => (key ? [[JSON.stringify(key), key]] : [])),
  );

  const limited = limitSignIns(config);

  app.get('/app/jwks.json', (_request, response) => void response.json({ keys: [...keys.values()] }));

  app.get('/app/api/providers', (_request, response) => {
    response.json({ providers: providers.map(publicPartOf) } satisfies Api.Providers);
  });

  app.post('/app/api/launch', limited, smallJsonBody, async (request, response) => {
    response.json(
      await startLaunch(parse(launchBody, request.body), pageUrl('callback', request, config), dependencies),
    );
  });

  app.post('/app/api/callback', limited, smallJsonBody, async (request, response) => {
    const session = await sessions.start(await finishLaunch(parse(callbackBody, request.body), dependencies));
    response.json({ token: session.secret, session: sessions.describe(session) } satisfies Api.SignedIn);
  });

  app.get('/app/api/session', async (request, response) => {
    response.json(sessions.describe(await sessions.of(request)));
  });

  app.post('/app/api/sign-out', async (request, response) => {
    await sessions.end(await sessions.of(request));
    response.json({});
  });
}
