import type { NextFunction, Request, Response } from 'express';
import { RateLimiterMemory, type RateLimiterRes } from 'rate-limiter-flexible';
import type { Config } from '../../platform/config.js';
import type { Locals } from '../dependencies.js';
import { TryLater } from '../outcomes.js';

type Limit = (key: string, next: NextFunction) => void;

function perMinute(points: number, what: string): Limit {
  const limiter = new RateLimiterMemory({ points, duration: 60 });
  return (key, next) =>
    void limiter.consume(key).then(
      () => next(),
      ({ msBeforeNext }: RateLimiterRes) =>
        next(new TryLater('rate-limited', `The limit is ${points} ${what}.`, Math.ceil(msBeforeNext / 1000))),
    );
}

/** Comes after the JWT's check, so that only a client itself can use up its allowance. Each tenant has its own. */
export function limitClients({
  clients,
  limits,
}: Config): (request: Request, response: Response<unknown, Locals>, next: NextFunction) => void {
  const byIssuer = new Map(
    clients.map(({ issuer, requestsPerMinute = limits.requestsPerMinute }) => [
      issuer,
      perMinute(requestsPerMinute, 'requests a minute for this client'),
    ]),
  );
  return (_request, { locals: { caller } }, next) => byIssuer.get(caller.issuer!)!(caller.id, next);
}

/** For the routes that need no token and yet call the EHR or write to the store. */
export function limitSignIns({
  clients,
  limits,
}: Config): (request: Request, response: Response, next: NextFunction) => void {
  if (clients.length === 0) return (_request, _response, next) => next();
  const limit = perMinute(limits.signInsPerMinute, 'sign-in requests a minute from one address');
  return ({ ip = '' }, _response, next) => limit(ip, next);
}
