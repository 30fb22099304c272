import { pipeline } from 'node:stream/promises';
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Response } from 'express';
import { csvCell } from '../../platform/csv.js';
import type { Evidence } from '../../store/audit-record.js';
import type { ExportedFinding } from '../../store/worklist.js';

/** Without it, Excel does not read the file as UTF-8. */
const BYTE_ORDER_MARK = '\uFEFF';

const evidenceText = ({ statement, entries }: Evidence): string =>
  entries.length === 0 ? statement : `${statement} (${entries.map(({ text }) => text).join('; ')})`;

const COLUMNS: Readonly<Record<string, (finding: ExportedFinding) => string | undefined>> = {
  id: ({ id }) => id,
  client: ({ client }) => client,
  patient_id: ({ patientId }) => patientId,
  encounter_id: ({ encounterId }) => encounterId,
  encounter_at: ({ encounterAt }) => encounterAt,
  setting: ({ setting }) => setting,
  kind: ({ kind }) => kind,
  rule: ({ rule }) => rule,
  code: ({ code }) => code,
  summary: ({ summary }) => summary,
  priority: ({ priority }) => priority.toFixed(6),
  probability: ({ probability }) => probability?.toFixed(6),
  state: ({ state }) => state,
  decision: ({ decision }) => decision,
  reason: ({ reason }) => reason,
  suggested_codes: ({ suggestedCodes }) => suggestedCodes.join(' '),
  assigned_codes: ({ codes }) => codes?.join(' '),
  evidence: ({ evidence }) => evidence.map(evidenceText).join('\n'),
  query: ({ query }) => query,
  model_version: ({ modelVersion }) => modelVersion,
  created_at: ({ createdAt }) => createdAt,
  updated_at: ({ updatedAt }) => updatedAt,
};

const line = (cells: readonly (string | undefined)[]): string =>
  `${cells.map((text) => (text ? csvCell(text) : '')).join(',')}\r\n`;

async function* csvOf(batches: AsyncIterable<readonly ExportedFinding[]>): AsyncGenerator<string> {
  yield BYTE_ORDER_MARK + line(Object.keys(COLUMNS));
  const cells = Object.values(COLUMNS);
  for await (const findings of batches) {
    yield findings.map((finding) => line(cells.map((cell) => cell(finding)))).join('');
    // SQLite never gives up the thread, and a fast reader does not either. Hooks need their turn.
    await nextTurn();
  }
}

/** Sends findings as a CSV file, no faster than the caller reads. A failure cuts the connection, so no part passes for the whole. */
export async function sendCsv(response: Response, batches: AsyncIterable<readonly ExportedFinding[]>): Promise<void> {
  response.attachment('worklist.csv');
  try {
    await pipeline(csvOf(batches), response);
  } catch (error) {
    const callerLeft = (error as NodeJS.ErrnoException).code === 'ERR_STREAM_PREMATURE_CLOSE';
    if (!callerLeft) throw error;
  }
}
