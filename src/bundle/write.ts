import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, realpathSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { encodePerceptrons } from '../learners/perceptron/network.js';
import { ForechartError } from '../platform/errors.js';
import { readJsonFile, validate } from '../platform/validate.js';
import { addedFile, BUNDLE_KIND, envelopeSchema, FILES, FORMAT_VERSION, isBundleFile } from './format.js';
import { isNextVisit } from './next-visit.js';
import { encodeWeights } from './onnx.js';
import { isOnset } from './onset.js';
import { type AnyBundle, readBundle, schemaFor, sha256 } from './read.js';
import { isWarning } from './warning.js';

/** What a bundle says to people. */
export interface BundleRecord {
  readonly metrics: object;
  readonly card: string;
  /** The validation report, which names the version. */
  readonly page?: (version: string) => string;
}

/** Throws unless `dir` is absent, empty, or a bundle and nothing else. */
export function assertReplaceable(dir: string): void {
  if (!existsSync(dir)) return;
  const entries = statSync(dir).isDirectory() ? readdirSync(dir) : undefined;
  if (entries?.length === 0) return;
  if (entries?.every(isBundleFile) && hasManifest(dir)) return;
  const message = `${dir} holds something other than a model bundle, and is left as it is. Name a new folder`;
  throw new ForechartError('invalid-input', message);
}

/** Writes a bundle beside `dir`, reads it back, and only then moves it into place. Returns its version. */
export function writeBundle(dir: string, bundle: AnyBundle, { metrics, card, page }: BundleRecord): string {
  assertReplaceable(dir);
  const { description } = bundle;
  validate(schemaFor(description), description, 'cannot-train', 'The fitted model is unusable');
  const checked = {
    [FILES.description]: oneItemALine(description),
    ...weightFiles(bundle),
    [FILES.metrics]: `${JSON.stringify(metrics, null, 1)}\n`,
  };
  const checksums = Object.fromEntries(Object.entries(checked).map(([name, content]) => [name, sha256(content)]));
  const manifest = `${JSON.stringify({ kind: BUNDLE_KIND, formatVersion: FORMAT_VERSION, sha256: checksums }, null, 2)}\n`;

  const target = existsSync(dir) ? realpathSync(dir) : resolve(dir);
  const staging = join(dirname(target), `.${basename(target)}-${randomUUID()}`);
  mkdirSync(staging, { recursive: true });
  try {
    for (const [name, content] of Object.entries({ ...checked, [FILES.card]: card, [FILES.manifest]: manifest })) {
      writeFileSync(join(staging, name), content, { flush: true });
    }
    const { version } = readBundle(staging);
    if (page) writeFileSync(join(staging, FILES.report), page(version), { flush: true });
    replaceFolder(target, staging);
    return version;
  } finally {
    rmSync(staging, { recursive: true, force: true });
  }
}

function weightFiles(bundle: AnyBundle): Record<string, Uint8Array> {
  if (isWarning(bundle)) {
    return Object.fromEntries(bundle.members.map(({ name, weights }) => [FILES[name], encodeWeights(weights)]));
  }
  const files: Record<string, Uint8Array> = {};
  if (isOnset(bundle)) {
    for (const member of bundle.members) {
      files[FILES[member.learner]] = 'graph' in member ? member.graph : encodeWeights(member.weights);
    }
    if (bundle.embeddings) files[FILES.embeddings] = new Uint8Array(bundle.embeddings.slice().buffer);
    return files;
  }
  if (bundle.weights) files[FILES.weights] = encodeWeights(bundle.weights);
  if (isNextVisit(bundle)) {
    const { graphs, added, description } = bundle;
    for (const name of Object.keys(graphs) as (keyof typeof graphs)[])
      if (graphs[name]) files[FILES[name]] = graphs[name];
    added.forEach((weights, i) => {
      files[addedFile(description.labels.at(i - added.length)!.code)] = encodeWeights(weights);
    });
    return files;
  }
  if (bundle.boosted) files[FILES.boosted] = encodeWeights(bundle.boosted);
  if (bundle.perceptrons) files[FILES.network] = encodePerceptrons(bundle.perceptrons);
  if (bundle.companions) files[FILES.companions] = encodeWeights(bundle.companions);
  return files;
}

/** A folder cannot be renamed over another, so the old one steps aside, and returns if the new one fails to arrive. */
function replaceFolder(target: string, replacement: string): void {
  if (!existsSync(target)) return renameSync(replacement, target);
  const previous = `${replacement}-previous`;
  renameSync(target, previous);
  try {
    renameSync(replacement, target);
  } catch (error) {
    renameSync(previous, target);
    throw error;
  }
  rmSync(previous, { recursive: true });
}

function hasManifest(dir: string): boolean {
  try {
    readJsonFile(envelopeSchema, join(dir, FILES.manifest), 'invalid-bundle');
    return true;
  } catch {
    return false;
  }
}

/** JSON that is compact and can still be searched and compared by line. */
function oneItemALine(record: object): string {
  const fields = Object.entries(record).map(([key, value]) => {
    const items = Array.isArray(value) ? value.map((item) => JSON.stringify(item)) : undefined;
    return `"${key}": ${items ? `[\n${items.join(',\n')}\n]` : JSON.stringify(value)}`;
  });
  return `{\n${fields.join(',\n')}\n}\n`;
}
