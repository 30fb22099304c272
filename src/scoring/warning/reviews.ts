// The spreadsheet in which clinicians approve or drop a model's rules. It is kept apart from the bundle, so that training
// again loses none of their work.

import { ForechartError } from '../../platform/errors.js';
import { NoHeaderError, readTable } from '../../platform/table.js';

export const DECISIONS = ['unreviewed', 'approved', 'dropped'] as const;
export type Decision = (typeof DECISIONS)[number];

/** Between the interventions of one cell. A line break serves too. */
export const INTERVENTION_SEPARATOR = ' | ';

export interface Review {
  readonly decision: Decision;
  /** They replace the rule's own. Undefined if the file has no such column. */
  readonly interventions?: readonly string[];
  /** The whole row, by column. */
  readonly cells: Readonly<Record<string, string>>;
}

/** By the rule's id. */
export type Reviews = ReadonlyMap<string, Review>;

const SPELLINGS: Record<Decision, RegExp> = {
  unreviewed: /^(?:unreviewed|)$/i,
  approved: /^(?:approved?|keep|yes)$/i,
  dropped: /^(?:drop|dropped|reject|rejected|no)$/i,
};

export async function readReviews(path: string): Promise<Reviews> {
  const reviews = new Map<string, Review>();
  try {
    for await (const { line, cells } of readTable(
      path,
      (columns) => columns.includes('id') && columns.includes('decision'),
    )) {
      const refusal = (fault: string): Error => new ForechartError('invalid-config', `${path}, line ${line}: ${fault}`);
      const id = cells.id!.toLowerCase();
      const decision = DECISIONS.find((one) => SPELLINGS[one].test(cells.decision!));
      if (!/^r[0-9a-f]{8}$/.test(id))
        throw refusal(`"${cells.id}" is not the id of a rule. Leave the ids as they were written`);
      if (!decision) throw refusal(`the decision "${cells.decision}" must be approved, dropped or unreviewed`);
      if (reviews.has(id)) throw refusal(`the rule ${id} has an earlier row too. Keep one`);
      if (cells.interventions?.includes('\uFFFD')) throw refusal('its text is not UTF-8. Save the file as CSV UTF-8');
      const interventions = cells.interventions?.split(/[|\r\n]/).flatMap((text) => text.trim() || []);
      reviews.set(id, { decision, interventions, cells });
    }
  } catch (error) {
    if (!(error instanceof NoHeaderError)) throw error;
    throw new ForechartError('invalid-config', `${path} is no review of rules: it needs the columns id and decision`);
  }
  return reviews;
}
