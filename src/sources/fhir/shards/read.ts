// From a shard's records to Timelines.

import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { ForechartError } from '../../../platform/errors.js';
import { once } from '../../../platform/memo.js';
import type { Gap, Timeline } from '../../../timeline/timeline.js';
import type { ReadWork } from '../../population/format.js';
import { Chart } from '../chart.js';
import { type Entry, isResource } from '../elements.js';
import { type Deletion, deletionTest, faultOf, KINDS, parseJson } from '../folder.js';
import { pageOf, shortfallOf } from '../pages.js';
import { toTimeline } from '../to-timeline.js';
import { idFrom, keyOf, spillPath } from './lane.js';
import { patientsIn } from './group.js';
import { hashOf } from './lines.js';
import { openMedications, type SharedMedications } from './medications.js';
import { soleTypeIn } from './skim.js';

export interface Layout {
  /** The file in which each lane began, and how many of its lines the earlier lanes had. */
  readonly lanes: readonly { readonly file: number; readonly linesBefore: number }[];
  /** Of JSON, by shard. */
  readonly bytes: readonly number[];
}

export const NAMES_FILE = 'names.json';
export const DELETIONS_FILE = 'deletions.json';

/** Of JSON. A small batch is gone before the garbage collector has had to move it. */
const BYTES_A_BATCH = 2 ** 19;

let deletionsRead: { path: string; isDeleted: (entry: Entry) => boolean } | undefined;

function deletionsOf(dir: string): (entry: Entry) => boolean {
  const path = join(dir, DELETIONS_FILE);
  if (deletionsRead?.path !== path) {
    const deletions = existsSync(path) ? (JSON.parse(readFileSync(path, 'utf8')) as Deletion[]) : [];
    deletionsRead = { path, isDeleted: deletionTest(deletions) };
  }
  return deletionsRead.isDeleted;
}

export async function* readFhirShard(layout: Layout, shard: number, work: ReadWork): AsyncGenerator<Timeline[]> {
  const { dir, only } = work;
  const keys = only && new Set([...only].map(keyOf));
  if (keys && ![...keys].some((key) => hashOf(key) % layout.bytes.length === shard)) return;
  const files = layout.lanes.map((_, lane) => spillPath(dir, shard, lane)).filter(existsSync);
  // A file that is gone must not pass for one that was never needed.
  if (files.reduce((sum, path) => sum + statSync(path).size, 0) < layout.bytes[shard]!)
    throw new ForechartError(
      'unavailable',
      `Part of the sorted input in ${dir} is gone. Remove the folder and start again.`,
    );
  const medications = await openMedications(dir, deletionsOf(dir));
  const timelineOf = recordReader(layout, work, medications);
  try {
    let [batch, bytes]: [Timeline[], number] = [[], 0];
    for await (const patients of patientsIn(files, layout.bytes[shard]!, dir, keys)) {
      for (const [key, records] of patients) {
        const timeline = timelineOf(idFrom(key), records);
        if (timeline) batch.push(timeline);
        for (const record of records) bytes += record.length;
        if (bytes < BYTES_A_BATCH) continue;
        yield batch;
        [batch, bytes] = [[], 0];
      }
    }
    yield batch;
  } finally {
    medications?.close();
  }
}

/** Gives no Timeline for a patient who has been deleted, or of whom nothing could be read. */
function recordReader(
  { lanes }: Layout,
  { dir, terminology, now, tally }: ReadWork,
  medications: SharedMedications | undefined,
): (patientId: string, records: readonly string[]) => Timeline | undefined {
  const isDeleted = deletionsOf(dir);
  const names = once(() => JSON.parse(readFileSync(join(dir, NAMES_FILE), 'utf8')) as string[]);
  const setAside = (record: string, reason: string): void => {
    const [lane, file, line] = record.split('\t', 2)[1]!.split(',').map(Number) as [number, number, number];
    const { file: first, linesBefore } = lanes[lane]!;
    tally.setAside({ file: names()[file]!, number: line + (file === first ? linesBefore : 0) || undefined, reason });
  };

  return (patientId, records) => {
    const chart = new Chart([], medications?.find);
    const gaps = new Map<string, Gap>();
    const addGap = (description: string, kind?: Gap['kind']): unknown => gaps.set(description, { kind, description });
    let [isEmpty, isGone] = [true, false];
    const add = (entry: Entry): void => {
      if (isDeleted(entry)) return void (isGone ||= entry.resource.resourceType === 'Patient');
      chart.add(entry);
      isEmpty = false;
    };

    for (const record of records) {
      const json = record.slice(record.indexOf('\t', record.indexOf('\t') + 1) + 1);
      const resource = parseJson(json);
      if (!isResource(resource)) {
        const type = soleTypeIn(json);
        setAside(record, faultOf(json.replaceAll('\r', '\n')));
        addGap(`a ${type ?? 'Bundle'} that is malformed`, KINDS.get(type ?? ''));
      } else if (resource.resourceType === 'Bundle') {
        const page = pageOf(resource);
        page.entries.forEach(add);
        if (page.malformed) {
          // The rest of the Bundle is used, and counts toward the share.
          tally.read(page.entries.length);
          setAside(record, 'has entries that are no resources');
        }
        if (shortfallOf(page)) addGap(`part of a Bundle (${shortfallOf(page)})`);
      } else add({ resource });
    }
    const hasPatient = chart.all('Patient').size > 0;
    if (isEmpty || (isGone && !hasPatient)) return undefined;
    if (!hasPatient) addGap('the Patient resource (it is missing)');
    return toTimeline(chart, { patientId, terminology, now, gaps: gaps.size > 0 ? [...gaps.values()] : [] });
  };
}
