// https://cds-hooks.hl7.org/#calling-a-cds-service

import { z } from 'zod';
import { ForechartError } from '../../platform/errors.js';
import { validate } from '../../platform/validate.js';
import type { Service } from '../../services/services.js';
import { FHIR_ID, targetOf } from '../../sources/fhir/elements.js';

const id = z.string().regex(FHIR_ID, 'must be a bare FHIR id');
/** The specification forbids `null` for what is absent, and clients send it. */
const absent = <T>(schema: z.ZodType<T>): z.ZodType<T | undefined> =>
  schema.nullish().transform((value) => value ?? undefined);

export const requestSchema = z
  .object({
    hook: z.string(),
    hookInstance: z.string().min(1).max(256),
    context: z.object({
      userId: z
        .string()
        .max(1024)
        .refine((reference) => targetOf({ reference })?.type, 'must be a reference such as Practitioner/123'),
      patientId: id,
      encounterId: z.union([z.literal('').transform(() => undefined), absent(id)], 'must be a bare FHIR id').optional(),
    }),
    prefetch: absent(z.record(z.string(), z.unknown())).optional(),
    fhirServer: absent(z.url({ protocol: /^https?$/ })).optional(),
    fhirAuthorization: absent(
      z.object({ access_token: z.string().regex(/^[!-~]+$/, 'must be printable ASCII, with no space') }),
    ).optional(),
    extension: z.unknown().optional(),
  })
  .refine(({ fhirServer, fhirAuthorization }) => fhirServer !== undefined || fhirAuthorization === undefined, {
    path: ['fhirServer'],
    message: 'is needed with fhirAuthorization',
  });

export type HookRequest = z.output<typeof requestSchema>;

export function parseHookRequest(body: unknown, service: Service): HookRequest {
  const request = validate(requestSchema, body, 'invalid-input', 'Invalid hook request');
  const fault = !(service.hooks as string[]).includes(request.hook)
    ? `hook: ${service.id} answers only ${service.hooks.join(' and ')}`
    : request.hook !== 'patient-view' && request.context.encounterId === undefined
      ? 'context.encounterId: is missing'
      : undefined;
  if (fault) throw new ForechartError('invalid-input', `Invalid hook request: ${fault}`);
  return request;
}

/** Patients and their relatives open charts too, through portals. */
export function isClinician(reference: string): boolean {
  const type = targetOf({ reference })?.type;
  return type === 'Practitioner' || type === 'PractitionerRole';
}

const EPIC_TRIGGER = 'com.epic.cdshooks.request.bpa-trigger-action';
const EPIC_DISCHARGE = '27';

/** Epic has no `encounter-discharge`: it sends `patient-view` and names the trigger. */
export function isDischarge({ hook, extension }: HookRequest): boolean {
  const trigger = (extension as Record<string, string | number> | null | undefined)?.[EPIC_TRIGGER];
  return hook === 'encounter-discharge' || trigger === EPIC_DISCHARGE || trigger === Number(EPIC_DISCHARGE);
}
