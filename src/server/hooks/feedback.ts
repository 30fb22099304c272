// https://cds-hooks.hl7.org/#feedback

import { z } from 'zod';
import { parseSpan } from '../../platform/time.js';
import { validate } from '../../platform/validate.js';
import type { Service } from '../../services/services.js';
import type { FeedbackRecord } from '../../store/store.js';
import { WRONG_RECIPIENT } from '../../views/card.js';

export const MAX_BATCH = 10_000;
const MAX_COMMENT_LENGTH = 100_000;

const uuid = z.string().min(1).max(256);
const overrideReason = z.object({
  reason: z.object({ code: z.string().max(256).nullish() }).nullish(),
  userComment: z.string().max(MAX_COMMENT_LENGTH).nullish(),
});

export const itemSchema = z
  .object({
    card: uuid,
    outcome: z.enum(['accepted', 'overridden']),
    outcomeTimestamp: z.string().refine((text) => {
      const span = parseSpan(text);
      return span !== undefined && span.first === span.last;
    }, 'must be an RFC 3339 instant'),
    acceptedSuggestions: z.array(z.object({ id: uuid })).nullish(),
    overrideReason: overrideReason.nullish(),
    /** Epic's spelling. */
    overrideReasons: overrideReason.nullish(),
  })
  .refine(({ outcome, acceptedSuggestions }) => outcome !== 'accepted' || acceptedSuggestions?.length, {
    path: ['acceptedSuggestions'],
    message: 'is needed when the outcome is accepted',
  });

// The batch is measured before any of its items is read.
const bodySchema = z.object({ feedback: z.array(z.unknown()).min(1).max(MAX_BATCH).pipe(z.array(itemSchema)) });

export function parseFeedback(body: unknown, client: string, { id: service, task }: Service): FeedbackRecord[] {
  return validate(bodySchema, body, 'invalid-input', 'Invalid feedback').feedback.map((item) => {
    const { reason, userComment } = item.overrideReason ?? item.overrideReasons ?? {};
    const audience = reason?.code === WRONG_RECIPIENT ? 'its user' : 'everyone';
    return {
      row: {
        card: item.card.toLowerCase(),
        client,
        service,
        outcome: item.outcome,
        outcome_at: new Date(parseSpan(item.outcomeTimestamp)!.first).toISOString(),
        suggestions: JSON.stringify(item.acceptedSuggestions?.map(({ id }) => id) ?? []),
        reason: reason?.code ?? '',
        comment: userComment ?? '',
      },
      // An accepted code shows in the chart, but an accepted referral does not, and would be offered again.
      silences: item.outcome === 'overridden' || task === 'warning' ? audience : undefined,
    };
  });
}
