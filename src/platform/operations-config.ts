// What the config says of limits, metrics, stopping and retention.

import { z } from 'zod';
import { MAX_BODY_BYTES } from './http.js';
import { secret } from './oauth-config.js';

const positive = z.int().min(1);
const days = positive.max(36_500).optional();
const milliseconds = z.int().min(0).max(3_600_000);

export const operationsKeys = {
  limits: z
    .strictObject({
      requestsInFlight: positive.default(1000),
      /** No less than one body of the largest size. */
      megabytesInFlight: z
        .int()
        .min(MAX_BODY_BYTES / 2 ** 20)
        .default(256),
      queueMs: milliseconds.min(1).default(3000),
      requestsPerMinute: positive.default(60_000),
      signInsPerMinute: positive.default(3000),
    })
    .prefault({}),
  /** Whose `X-Forwarded-For` is believed. */
  trustedProxies: z
    .array(z.union([z.ipv4(), z.ipv6(), z.cidrv4(), z.cidrv6()], 'must be an IP address or a CIDR range'))
    .refine((ranges) => !ranges.some((range) => range.endsWith('/0')), 'must not take in every address')
    .default([]),
  metrics: z.strictObject({ token: secret.optional() }).prefault({}),
  drain: z.strictObject({ delayMs: milliseconds.default(0), timeoutMs: milliseconds.default(20_000) }).prefault({}),
  /** What is not named is kept for ever. */
  retentionDays: z.strictObject({ cards: days, findings: days, reviews: days, accessLog: days }).prefault({}),
};
