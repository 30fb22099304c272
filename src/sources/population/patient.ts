import { ForechartError } from '../../platform/errors.js';
import type { Terminology } from '../../terminology/terminology.js';
import type { Timeline } from '../../timeline/timeline.js';
import { readPatientFiles } from '../fhir/files.js';
import { toTimeline } from '../fhir/to-timeline.js';
import { withPopulation } from './open.js';
import { detectFormat } from './shards.js';

/** One patient's chart from an input of any format. */
export async function readPatient(
  input: string,
  choice: { patientId?: string; encounterId?: string },
  terminology: Terminology,
  now: number,
): Promise<Timeline> {
  const { name } = detectFormat(input).format;
  if (name === 'FHIR') {
    const { chart, ...rest } = await readPatientFiles(input, choice);
    return toTimeline(chart, { ...rest, terminology, now });
  }
  const { patientId } = choice;
  if (patientId === undefined) throw new ForechartError('invalid-input', `With ${name}, choose one with --patient ID.`);
  return withPopulation(input, { terminology }, async (population) => {
    for await (const [timeline] of population.batches(undefined, new Set([patientId]))) return timeline!;
    throw new ForechartError('invalid-input', 'The input has no patient with that id.');
  });
}
