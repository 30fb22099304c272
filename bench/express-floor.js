// The floor for a hook: Express parses the body and answers with no cards.

import express from 'express';

const server = express()
  .disable('etag')
  .post('/', express.json({ limit: '50mb' }), (_request, response) => response.json({ cards: [] }))
  .listen(0, '127.0.0.1', () => process.send(`http://127.0.0.1:${server.address().port}/`));
