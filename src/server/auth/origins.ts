import cors from 'cors';
import type { NextFunction, Request, Response } from 'express';
import type { Config } from '../../platform/config.js';
import { isLoopbackHost } from '../../platform/urls.js';

/** CORS for `corsOrigins`, and for each client's own origins; with no clients, for pages on this machine. */
export function allowOrigins({
  corsOrigins,
  clients,
}: Config): (request: Request, response: Response, next: NextFunction) => void {
  const ofClients = clients
    .flatMap(({ issuer, fhirServers }) => [issuer, ...fhirServers])
    .flatMap((url) => (/^https?:/.test(url) ? (URL.parse(url)?.origin ?? []) : []));
  const listed = new Set([...corsOrigins, ...ofClients]);
  const isAllowed = (origin: string): boolean =>
    listed.has(origin) || (clients.length === 0 && isLoopbackHost(URL.parse(origin)?.hostname ?? ''));
  return cors({
    // An empty list, unlike `false`, still answers the preflight: with no permission in it.
    origin: (origin, decide) => decide(null, origin !== undefined && isAllowed(origin) ? origin : []),
    methods: ['GET', 'POST'],
    allowedHeaders: ['Authorization', 'Content-Type'],
    maxAge: 600,
  });
}
