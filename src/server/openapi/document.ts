// https://spec.openapis.org/oas/v3.1.0

import { z } from 'zod';
import { shippedPath } from '../../platform/paths.js';
import { readJsonFile } from '../../platform/validate.js';
import { ANSWERS } from './answers.js';
import { FHIR_JSON, GROUPS, type Operation } from './operations.js';

const bearer = (description: string): object => ({ type: 'http', scheme: 'bearer', description });
const named = (name: keyof typeof ANSWERS): object => ({ $ref: `#/components/schemas/${name}` });

function schemaOf(schema: z.ZodType, io: 'input' | 'output'): z.core.JSONSchema.BaseSchema {
  return {
    ...z.toJSONSchema(schema, {
      io,
      unrepresentable: 'any',
      // A review's seed is drawn anew each time.
      override: ({ jsonSchema, path }) => void (path.at(-1) === 'seed' && delete jsonSchema.default),
    }),
    $schema: undefined,
  };
}

function describe(path: string, [summary, answer, details = {}]: Operation): object {
  const { query, body, status = 200, type = 'application/json' } = details;
  const { properties = {}, required = [] } = query ? schemaOf(query, 'input') : {};
  const inPath = [...path.matchAll(/\{(\w+)\}/g)].map(([, name]) => ({ name, in: 'path', required: true }));
  return {
    summary,
    parameters: [
      ...inPath.map((parameter) => ({ ...parameter, schema: { type: 'string' } })),
      ...Object.entries(properties).map(([name, schema]) => ({
        name,
        in: 'query',
        required: required.includes(name),
        schema,
      })),
    ],
    requestBody: body && { required: true, content: { [type]: { schema: schemaOf(body, 'input') } } },
    responses: {
      [status]: { description: 'Done', content: { [type]: { schema: answer ? named(answer) : { type: 'string' } } } },
      default: { $ref: '#/components/responses/Problem' },
    },
  };
}

function build(): object {
  const paths: Record<string, Record<string, object>> = {};
  for (const { tag, security, operations } of GROUPS) {
    for (const [route, operation] of Object.entries(operations)) {
      const [method, path] = route.split(' ') as [string, string];
      const access = { tags: [tag], security: security ? [{ [security]: [] }] : [] };
      (paths[path] ??= {})[method.toLowerCase()] = { ...access, ...describe(path, operation) };
    }
  }
  const about = z.object({ version: z.string(), description: z.string() });
  return {
    openapi: '3.1.0',
    info: { title: 'Forechart', ...readJsonFile(about, shippedPath('package.json'), 'invalid-config') },
    paths,
    components: {
      schemas: Object.fromEntries(Object.entries(ANSWERS).map(([name, schema]) => [name, schemaOf(schema, 'output')])),
      responses: {
        Problem: {
          description: 'A refusal or a failure. `details` has its code.',
          headers: { 'Retry-After': { description: 'Seconds, with a 429 or a 503', schema: { type: 'integer' } } },
          content: { [FHIR_JSON]: { schema: named('OperationOutcome') } },
        },
      },
      securitySchemes: {
        client: bearer("An EHR's JWT for this URL, used once. A server with no clients needs none."),
        user: bearer("The token of a session, or, outside the session's own routes, a user's OpenID Connect token"),
        scraper: bearer("The config's metrics.token"),
      },
    },
  };
}

let built: object | undefined;

export function describeApi(publicUrl = '/'): object {
  return { ...(built ??= build()), servers: [{ url: publicUrl }] };
}
