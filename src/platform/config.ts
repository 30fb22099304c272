import { dirname, resolve } from 'node:path';
import { z } from 'zod';
import { ForechartError } from './errors.js';
import { hasDistinctIssuers, keySources, secureUrl } from './keys-config.js';
import { operationsKeys } from './operations-config.js';
import { appSchema, checkSmart, smartSchema } from './smart-config.js';
import { withoutTrailingSlash } from './urls.js';
import { checkUsers, usersSchema } from './users-config.js';
import { readJsonFile, validate } from './validate.js';

const text = z.string().min(1);
const webUrl = z.url({ protocol: /^https?$/ });

const clientSchema = z
  .strictObject({
    issuer: text,
    ...keySources,
    fhirServers: z.array(secureUrl).default([]),
    tenants: z.array(text).min(1).optional(),
    requestsPerMinute: z.int().min(1).optional(),
  })
  .refine((client) => !client.jwks !== !client.jwksUri, 'needs either jwks or jwksUri');

const DATABASE_URL_VARIABLE = 'FORECHART_DATABASE_URL';
const databaseUrl = z
  .string()
  .refine(
    (url) => /^postgres(ql)?:\/\//.test(url) && URL.canParse(url),
    'must be a postgres:// URL, with any special characters of its password percent-encoded',
  );

const coding = z.strictObject({ system: text, code: text });

const configSchema = z
  .strictObject({
    publicUrl: webUrl.transform(withoutTrailingSlash).optional(),
    clients: z.array(clientSchema).refine(hasDistinctIssuers, 'names an issuer twice').default([]),
    fhirServers: z.array(secureUrl).default([]),
    corsOrigins: z.array(webUrl.transform((url) => new URL(url).origin)).default([]),
    users: usersSchema,
    smart: smartSchema,
    app: appSchema,
    databaseUrl: databaseUrl.optional(),
    deadlineMs: z.int().min(50).max(120_000).default(4000),
    ...operationsKeys,
    models: z.record(text, text.nullable()).default({}),
    /** By early-warning task, the file in which clinicians have reviewed its rules. */
    rules: z.record(text, text).default({}),
    /** A folder that `forechart environment import` fills. */
    environment: text.optional(),
    /** Laid over the files in cds-services/, and checked with them. */
    services: z.record(text, z.record(text, z.unknown())).default({}),
    terminology: z
      .strictObject({
        codeSystems: z.record(text, text).default({}),
        maps: z.array(coding.extend({ target: coding })).default([]),
        conceptMaps: z.array(text).default([]),
        /** Tables like the one that `forechart terminology unmapped` writes. */
        mapFiles: z.array(text).default([]),
        /** A folder that `forechart terminology import` fills. */
        imported: text.optional(),
      })
      .prefault({}),
  })
  .refine((config) => config.clients.length === 0 || config.publicUrl !== undefined, {
    path: ['publicUrl'],
    message: "is needed with clients, to check each JWT's audience",
  })
  .superRefine(checkUsers, { when: ({ issues }) => issues.length === 0 })
  .superRefine(checkSmart, { when: ({ issues }) => issues.length === 0 });

export type Config = z.output<typeof configSchema>;
export type ClientConfig = z.output<typeof clientSchema>;

export function parseConfig(json: unknown): Config {
  return validate(configSchema, json, 'invalid-config', 'Invalid config');
}

function readWithoutQuoting(path: string): Config {
  try {
    return readJsonFile(configSchema, path, 'invalid-config');
  } catch (error) {
    // Some syntax errors quote the text around the fault, which could be the database's password.
    const { cause } = error as Error;
    if (!String(cause).endsWith('is not valid JSON')) throw error;
    throw new ForechartError('invalid-config', `Cannot read ${path}: it is not valid JSON.`);
  }
}

function readConfigFile(path: string): Config {
  const config = readWithoutQuoting(path);
  const beside = (file: string): string => resolve(dirname(path), file);
  return {
    ...config,
    models: Object.fromEntries(Object.entries(config.models).map(([task, dir]) => [task, dir && beside(dir)])),
    rules: Object.fromEntries(Object.entries(config.rules).map(([task, file]) => [task, beside(file)])),
    environment: config.environment && beside(config.environment),
    terminology: {
      ...config.terminology,
      conceptMaps: config.terminology.conceptMaps.map(beside),
      mapFiles: config.terminology.mapFiles.map(beside),
      imported: config.terminology.imported && beside(config.terminology.imported),
    },
  };
}

/**
 * Reads a config file, or gives the defaults without one. The paths in it are relative to the file. A database URL in
 * the environment replaces the file's.
 */
export function readConfig(path?: string): Config {
  const config = path === undefined ? parseConfig({}) : readConfigFile(path);
  const url = process.env[DATABASE_URL_VARIABLE];
  return url ? { ...config, databaseUrl: validate(databaseUrl, url, 'invalid-config', DATABASE_URL_VARIABLE) } : config;
}
