// The JSON of /app/api, /worklist and /demo/api, which docs/app-api.md describes. These files have only types, so that
// the pages can import them. Every string is plain text, and may come from a chart, unless it says otherwise. An
// instant that is no `Time` is an ISO 8601 string.

export type * from './api/demo.js';
export type * from './api/drift.js';
export type * from './api/errors.js';
export type * from './api/models.js';
export type * from './api/patient.js';
export type * from './api/session.js';
export type * from './api/worklist.js';
