// A shard's records, patient by patient, in bounded memory.

import { closeSync, existsSync, openSync, readSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { ForechartError } from '../../../platform/errors.js';
import { privateFolder, writingIn } from '../../../platform/files.js';
import { forEachLine, hashOf, NEWLINE, Spill, textsOf } from './lines.js';

/** A larger shard is sorted once more, into parts of this size. */
const BYTES_IN_MEMORY = 48 * 2 ** 20;
/** Only a chart of nearly this size can make a part so large. */
const MAX_PART_BYTES = 2 ** 30;
const TAB = 9;

type Patients = Iterable<readonly [key: string, records: readonly string[]]>;

/** Fresh memory costs more than the reading, so a buffer is used again. */
let spare: Buffer | undefined;

/** One part of the shard at a time. A patient's records are in the order of the input. */
export async function* patientsIn(
  files: readonly string[],
  bytes: number,
  dir: string,
  keys: ReadonlySet<string> | undefined,
): AsyncGenerator<Patients> {
  const parts = Math.ceil(bytes / BYTES_IN_MEMORY);
  if (parts <= 1) {
    yield grouped(files, keys);
    return;
  }
  const folder = privateFolder(dir);
  const pathOf = (part: number): string => join(folder.path, String(part));
  try {
    await writingIn(dir, async () => {
      const spill = new Spill(parts, pathOf);
      const put = (record: string): void => {
        const key = record.slice(0, record.indexOf('\t'));
        if (keys?.has(key) ?? true) spill.write(hashOf(key, 1) % parts, `${record}\n`);
      };
      for (const path of files) for await (const text of textsOf(path)) forEachLine(text, put);
      spill.close();
    });
    for (let part = 0; part < parts; part++) yield grouped([pathOf(part)].filter(existsSync), keys);
  } finally {
    folder.remove();
  }
}

/** The records stay outside the heap until their patient's turn. */
function* grouped(files: readonly string[], keys: ReadonlySet<string> | undefined): Patients {
  const size = files.reduce((sum, path) => sum + statSync(path).size, 0);
  if (size > MAX_PART_BYTES)
    throw new ForechartError('too-large', 'One patient has about a gigabyte of resources, or more.');
  const buffer = spare && spare.length >= size ? spare : Buffer.allocUnsafeSlow(Math.ceil(size * 1.25));
  spare = undefined;
  let filled = 0;
  for (const path of files) {
    const file = openSync(path, 'r');
    for (let length; (length = readSync(file, buffer, filled, buffer.length - filled, null)) > 0;) filled += length;
    closeSync(file);
  }

  const bytes = buffer.subarray(0, filled);
  const spans = new Map<string, number[]>();
  for (let start = 0, end; (end = bytes.indexOf(NEWLINE, start)) >= 0; start = end + 1) {
    let tab = start;
    while (tab < end && bytes[tab] !== TAB) tab++;
    const key = bytes.toString('latin1', start, tab);
    const own = spans.get(key);
    if (own) own.push(start, end);
    else if (keys?.has(key) ?? true) spans.set(key, [start, end]);
  }
  for (const key of [...spans.keys()].sort()) {
    const [own, records] = [spans.get(key)!, [] as string[]];
    for (let i = 0; i < own.length; i += 2) records.push(bytes.toString('latin1', own[i], own[i + 1]));
    yield [key, records];
  }
  spare = buffer;
}
