// The floor for a hook: Express parses the body and answers with no cards.

import express from 'express';

express()
  .disable('etag')
  .post('/*path', express.json({ limit: '50mb' }), (_request, response) => response.json({ cards: [] }))
  .get('/healthz', (_request, response) => response.end())
  .listen(Number(process.argv[2]), '127.0.0.1');
