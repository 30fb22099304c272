import { join } from 'node:path';
import type { Express } from 'express';
import { z } from 'zod';
import { releaseCaveat } from '../../findings/edits/index.js';
import { ForechartError } from '../../platform/errors.js';
import { isoDate } from '../../platform/time.js';
import { describeDrift } from '../../services/drift.js';
import { releaseOn } from '../../terminology/icd10cm-releases.js';
import { searchIcd10cm } from '../../terminology/icd10cm-search.js';
import type * as Api from '../../views/app/api.js';
import { codeOf } from '../../views/app/draft.js';
import { needs, signedIn, type UserResponse } from '../auth/user-jwt.js';
import type { Dependencies } from '../dependencies.js';
import { addSignInRoutes } from '../smart/routes.js';
import { Sessions } from '../smart/sessions.js';
import { parse, periodQuery, whole } from '../worklist/requests.js';
import { describeModels, describeUsage } from './models.js';
import { servePages } from './pages.js';
import { addPatientRoutes } from './patient-routes.js';

export const codeQuery = z.strictObject({
  q: z.string().max(200).optional(),
  under: z.string().max(8).optional(),
  date: z.iso.date().optional(),
  limit: whole(1, 500).default(50),
  offset: whole(0, 1e6).default(0),
});

/** Answers everything under /app. */
export function addAppRoutes(app: Express, dependencies: Dependencies): void {
  const { config, providers, catalog, store, clock, webDir } = dependencies;
  if (providers.length === 0) {
    app.use('/app', () => {
      const advice = 'Add "smart" to the config, or "signIn" to one of its "users"';
      throw new ForechartError('app-closed', `The app is closed. ${advice}.`);
    });
    return;
  }
  const sessions = new Sessions(dependencies);
  addSignInRoutes(app, sessions, dependencies);
  addPatientRoutes(app, sessions, dependencies);

  const [user, analyst] = [signedIn(dependencies), needs('manager', 'analyst')];
  app.get('/app/api/models', user, analyst, (_request, response) => void response.json(describeModels(catalog())));

  app.get('/app/api/drift', user, analyst, async (_request, response: UserResponse) => {
    response.json(await describeDrift(store, catalog().models.values(), clock(), response.locals.user));
  });

  app.get('/app/api/usage', user, analyst, async (request, response: UserResponse) => {
    const usage = await store.cardUsage(response.locals.user, parse(periodQuery, request.query));
    response.json(describeUsage(usage, catalog()));
  });

  app.get('/app/api/icd10cm', user, (request, response) => {
    const { q, under, date = isoDate(clock()), limit, offset } = parse(codeQuery, request.query);
    const { terminology } = catalog();
    const found = searchIcd10cm({ text: q, under, date });
    const codes = found.slice(offset, offset + limit).map((code) => codeOf(code, terminology));
    const release = releaseOn(date).label;
    response.json({ release, date, caveat: releaseCaveat(date), total: found.length, codes } satisfies Api.CodeSearch);
  });

  // Relative, so that it holds behind a path prefix. The pages' own URLs are relative too, and need the slash.
  app.get(/^\/app$/, ({ url }, response) => response.redirect(`app/${url.slice('/app'.length)}`));
  const frameAncestors = config.smart.flatMap((entry) => entry.frameAncestors);
  app.use('/app', servePages(join(webDir, 'app'), /^\/(?!api$)[a-z-]*$/, { frameAncestors }));
  app.use('/app', () => {
    throw new ForechartError('not-found', 'No such route under /app. They are listed in docs/app-api.md.');
  });
}
