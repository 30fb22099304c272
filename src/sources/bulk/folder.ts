// An export's folder. Its visible files change only in `publish`, by renames that a later run can finish.

import { chmodSync, existsSync, mkdirSync, readdirSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import Libsql from 'libsql';
import { z } from 'zod';
import { ForechartError } from '../../platform/errors.js';
import { readJsonFile } from '../../platform/validate.js';
import { type Part, partSchema } from './parts.js';

const HOME = '.forechart-export';
const STATE = `${HOME}/state.json`;
const GAPS = `${HOME}/gaps.json`;
const UNFINISHED = `${HOME}/unfinished`;
const LOCK = `${HOME}/lock`;
const KEYS = `${HOME}/keys`;
const TRASH = `${HOME}/trash`;
export const REFUSAL = `${HOME}/last-refusal.txt`;
export const REPORTS = `${HOME}/reports`;
export const REMOVED_PATIENTS = `${HOME}/removed-patients.csv`;
/** All that belongs to a run that has not ended. */
export const WORK = `${HOME}/work`;
const JOURNAL = `${WORK}/journal.json`;

export const version = z.literal(1, 'is of a newer Forechart');
export const sourceSchema = z.object({ base: z.string(), operation: z.string(), filters: z.array(z.string()) });

const stateSchema = z.object({
  version,
  source: sourceSchema,
  /** Up to when the folder holds each type whole. It is null for a gap. */
  types: z.record(z.string(), z.string().nullable()),
  parts: z.array(partSchema),
  /** No name is used twice, so a reader that overlaps an update fails rather than mixing two exports. */
  partsNamed: z.int(),
});

export type State = z.output<typeof stateSchema>;
export type Move = [from: string, to: string];

const journalSchema = z.object({
  version,
  removals: z.array(z.string()),
  moves: z.array(z.tuple([z.string(), z.string()])),
});

export const gapsOf = ({ types }: State): string[] => Object.keys(types).filter((type) => types[type] === null);

/** Its methods take paths relative to `root`. */
export class Folder {
  readonly #lock: Libsql.Database;

  /** Takes the folder for this process, and finishes a change that a crash broke off. */
  constructor(readonly root: string) {
    this.makeDir('.');
    const isOurs = this.has(HOME);
    if (!isOurs && readdirSync(root).some((name) => !name.startsWith('.') && name !== 'lost+found')) {
      throw new ForechartError('invalid-input', `${root} holds other files. Give --out a new or empty folder.`);
    }
    if (!isOurs && statSync(root).mode & 0o077) chmodSync(root, 0o700);
    this.makeDir(KEYS);
    // SQLite's lock is the operating system's, so it ends with the process, however that ends.
    if (!this.has(LOCK)) writeFileSync(this.path(LOCK), '', { mode: 0o600, flag: 'a' });
    this.#lock = new Libsql(this.path(LOCK), { timeout: 0 });
    try {
      this.#lock.exec('PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE');
    } catch (cause) {
      throw new ForechartError('conflict', `Another export is writing to ${root}, or it cannot be locked.`, { cause });
    }
    this.remove(TRASH);
    this.#replay();
    if (!this.has(STATE)) this.write(UNFINISHED, '');
    this.remove(REFUSAL);
  }

  close(): void {
    this.#lock.exec('ROLLBACK');
    this.#lock.close();
  }

  path(name: string): string {
    return join(this.root, name);
  }

  has(name: string): boolean {
    return existsSync(this.path(name));
  }

  makeDir(name: string): void {
    mkdirSync(this.path(name), { recursive: true, mode: 0o700 });
  }

  remove(name: string): void {
    rmSync(this.path(name), { recursive: true, force: true });
  }

  move(from: string, to: string): void {
    this.makeDir(dirname(to));
    renameSync(this.path(from), this.path(to));
  }

  read<T>(schema: z.ZodType<T>, name: string): T | undefined {
    return this.has(name) ? readJsonFile(schema, this.path(name), 'invalid-input') : undefined;
  }

  /** The file is whole and on the disk, or as it was. */
  write(name: string, value: string | object): void {
    this.makeDir(dirname(name));
    const text = typeof value === 'string' ? value : JSON.stringify(value);
    writeFileSync(this.path(`${name}.partial`), text, { mode: 0o600, flush: true });
    this.move(`${name}.partial`, name);
  }

  /** What the folder holds. A type that has lost a file since, or had one changed, is a gap. */
  state(): State | undefined {
    const state = this.read(stateSchema, STATE);
    if (!state) return undefined;
    const isIntact = ({ data, keys, gzipBytes }: Part): boolean =>
      this.has(keys) && statSync(this.path(data), { throwIfNoEntry: false })?.size === gzipBytes;
    const damaged = new Set(state.parts.filter((part) => !isIntact(part)));
    for (const { type } of damaged) state.types[type] = null;
    return { ...state, parts: state.parts.filter((part) => !damaged.has(part)) };
  }

  discardWork(): void {
    if (this.has(WORK)) this.move(WORK, TRASH);
    this.remove(TRASH);
  }

  /** Makes `parts` the visible files, and ends the run. All that needs room is written before anything changes. */
  publish({ source, types, parts }: Omit<State, 'version' | 'partsNamed'>, alongside: readonly Move[]): State {
    const before = this.read(stateSchema, STATE);
    const moves = [...alongside];
    let partsNamed = before?.partsNamed ?? 0;
    const named = parts.map((part) => {
      if (!part.data.startsWith(WORK)) return part;
      const stem = `${part.type}.${String(++partsNamed).padStart(6, '0')}`;
      const [data, keys] = [`${stem}.ndjson.gz`, `${KEYS}/${stem}.csv.gz`];
      moves.push([part.data, data], [part.keys, keys]);
      return { ...part, data, keys };
    });
    const kept = new Set(named.map(({ data }) => data));
    const removals = (before?.parts ?? []).flatMap(({ data, keys }) => (kept.has(data) ? [] : [data, keys]));
    const state: State = { version: 1, source, types, parts: named, partsNamed };
    const stage = (name: string, value: string | object): Move => {
      const staged = `${WORK}/staged/${name}`;
      this.write(staged, value);
      return [staged, name];
    };
    moves.unshift(stage(UNFINISHED, ''));
    moves.push(stage(GAPS, { version: 1, types: gapsOf(state) }), stage(STATE, state));
    this.remove(REPORTS);
    this.write(JOURNAL, { version: 1, removals, moves });
    this.#replay();
    return state;
  }

  #replay(): void {
    const journal = this.read(journalSchema, JOURNAL);
    if (!journal) return;
    for (const [from, to] of journal.moves) if (this.has(from)) this.move(from, to);
    for (const name of journal.removals) this.remove(name);
    this.remove(UNFINISHED);
    this.discardWork();
  }
}
