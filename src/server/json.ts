// JSON bodies as they cross threads: bytes in, and text out.

import type { ServerResponse } from 'node:http';
import { ForechartError } from '../platform/errors.js';

export function parseBody(body: Uint8Array): object {
  try {
    const json: unknown = JSON.parse(new TextDecoder().decode(body));
    if (typeof json === 'object' && json !== null) return json;
  } catch {
    // The parser's own message quotes the body, which is patient data.
  }
  throw new ForechartError('invalid-input', 'The body is not a valid JSON object.');
}

export function sendJson(response: ServerResponse, type: string, json: string): void {
  response.setHeader('Content-Type', `${type}; charset=utf-8`).end(json);
}
