import { readFileSync } from 'node:fs';
import type { z } from 'zod';
import { type ErrorCode, ForechartError } from './errors.js';

const MAX_ISSUES_NAMED = 5;

/** Checks `value` against `schema`. The error names each wrong key, and never quotes a value. */
export function validate<T>(
  schema: z.ZodType<T>,
  value: unknown,
  code: ErrorCode,
  what: string,
  error?: z.core.$ZodErrorMap,
): T {
  const result = schema.safeParse(value, error && { error });
  if (result.success) return result.data;
  const issues = result.error.issues.slice(0, MAX_ISSUES_NAMED).map((issue) => {
    const { path } = issue;
    const { message } = issue.code === 'invalid_key' ? (issue.issues[0] ?? issue) : issue;
    const reason = message.endsWith('received undefined') ? 'is missing' : message;
    return path.length > 0 ? `${path.join('.')}: ${reason}` : reason;
  });
  throw new ForechartError(code, `${what}: ${issues.join('; ')}`);
}

/** Reads a file of settings or metadata, never one of patient data: a syntax error is quoted. */
export function readJsonFile<T>(schema: z.ZodType<T>, path: string, code: ErrorCode): T {
  let value: unknown;
  try {
    value = JSON.parse(new TextDecoder().decode(readFileSync(path)));
  } catch (cause) {
    throw new ForechartError(code, `Cannot read ${path}: ${(cause as Error).message}`, { cause });
  }
  return validate(schema, value, code, path);
}
