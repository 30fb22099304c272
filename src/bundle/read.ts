import { createHash } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { ZodType } from 'zod';
import { COLUMNS_PER_FEATURE } from '../features/temporal/scales.js';
import { readPerceptrons } from '../learners/perceptron/network.js';
import type { Weights } from '../learners/predictor.js';
import { ForechartError } from '../platform/errors.js';
import { readJsonFile, validate } from '../platform/validate.js';
import { type AuditBundle, type AuditDescription, auditDescriptionSchema } from './code-audit.js';
import { addedFile, envelopeSchema, FILES, FORMAT_VERSION, manifestSchema, type StoredColumn } from './format.js';
import {
  fittedLabels,
  networkParameters,
  type NextVisitBundle,
  type NextVisitDescription,
  nextVisitDescriptionSchema,
} from './next-visit.js';
import { decodeWeights } from './onnx.js';
import { type OnsetBundle, type OnsetDescription, onsetDescriptionSchema } from './onset.js';
import { type WarningBundle, type WarningDescription, warningDescriptionSchema } from './warning.js';

const VERSION_LENGTH = 12;

export function sha256(content: Uint8Array | string): string {
  return createHash('sha256').update(content).digest('hex');
}

export type AnyBundle = NextVisitBundle | AuditBundle | OnsetBundle | WarningBundle;

export function schemaFor(description: { readonly task?: unknown }): ZodType<AnyBundle['description']> {
  if ('warning' in description) return warningDescriptionSchema;
  if ('onset' in description) return onsetDescriptionSchema;
  return description.task === 'code-audit' ? auditDescriptionSchema : nextVisitDescriptionSchema;
}

/** Reads one of a bundle's files, once its checksum has been checked. */
type ReadFile = <T>(name: string, parse: (content: Buffer) => T) => T;

/** Reads and verifies a bundle. `version` is a hash of all that decides its scores. */
export function readBundle(dir: string): AnyBundle & { version: string } {
  const checksums = readChecksums(dir);
  const read: ReadFile = (name, parse) => {
    try {
      if (!existsSync(join(dir, name))) throw new Error('it is missing');
      const content = readFileSync(join(dir, name));
      if (sha256(content) !== checksums[name]) throw new Error("its checksum is not the manifest's");
      return parse(content);
    } catch (cause) {
      const message = `The model in ${dir} is damaged. ${name}: ${(cause as Error).message}`;
      throw new ForechartError('invalid-bundle', message, { cause });
    }
  };

  const description = read(FILES.description, (content) => {
    const json = JSON.parse(content.toString()) as object;
    return validate(schemaFor(json), json, 'invalid-bundle', 'it is malformed');
  });
  read(FILES.metrics, () => undefined);
  const names = new Set([...Object.values(FILES), ...Object.keys(checksums)]);
  const deciding = [...names].flatMap((name) => (name === FILES.metrics ? [] : (checksums[name] ?? [])));
  const version = sha256(deciding.join('')).slice(0, VERSION_LENGTH);

  if ('warning' in description) return { ...readWarning(description, read), version };
  if ('onset' in description) return { ...readOnset(description, read, FILES.embeddings in checksums), version };
  if (description.task === 'next-visit') return { ...readNextVisit(description, read), version };
  return { ...readAudit(description, read), version };
}

/** Scoring never parses this file, so a bundle may be sound though this is undefined. */
export function readMetrics(dir: string): unknown {
  try {
    return JSON.parse(readFileSync(join(dir, FILES.metrics), 'utf8'));
  } catch {
    return undefined;
  }
}

function readChecksums(dir: string): Record<string, string> {
  const path = join(dir, FILES.manifest);
  if (!existsSync(path)) {
    throw new ForechartError('invalid-bundle', `${dir} is not a model bundle: it has no ${FILES.manifest}`);
  }
  const envelope = readJsonFile(envelopeSchema.loose(), path, 'invalid-bundle');
  if (envelope.formatVersion > FORMAT_VERSION) {
    const versions = `format version ${envelope.formatVersion}, and this Forechart reads up to version ${FORMAT_VERSION}`;
    throw new ForechartError('invalid-bundle', `The model in ${dir} has ${versions}. It is newer: upgrade Forechart`);
  }
  return validate(manifestSchema, envelope, 'invalid-bundle', path).sha256;
}

const asItIs = (content: Buffer): Buffer => content;

function weightsOf(outputs: number, columns: readonly StoredColumn[]): (content: Buffer) => Weights {
  return (content) => decodeWeights(content, outputs, columns.length);
}

function readAudit(description: AuditDescription, read: ReadFile): AuditBundle {
  const { learner, labels, columns, companions = [], companionColumns = [] } = description;
  const ofLabels = weightsOf(labels.length, columns);
  return {
    description,
    ...(learner === 'network'
      ? { perceptrons: read(FILES.network, (content) => readPerceptrons(content, labels.length, columns.length)) }
      : { weights: read(FILES.weights, ofLabels) }),
    ...(learner === 'boosted' && { boosted: read(FILES.boosted, ofLabels) }),
    ...(companions.length > 0 && {
      companions: read(FILES.companions, weightsOf(companions.length, companionColumns)),
    }),
  };
}

function readOnset(description: OnsetDescription, read: ReadFile, hasEmbeddings: boolean): OnsetBundle {
  const members = description.learners.map((learner) =>
    learner === 'bigru' || learner === 'transformer'
      ? { learner, graph: read(FILES[learner], asItIs) }
      : { learner, weights: read(FILES[learner], weightsOf(description.labels.length, description.columns)) },
  );
  const embeddings = hasEmbeddings
    ? read(FILES.embeddings, (content) => new Float32Array(new Uint8Array(content).buffer))
    : undefined;
  return { description, members, embeddings };
}

function readWarning(description: WarningDescription, read: ReadFile): WarningBundle {
  const columns = COLUMNS_PER_FEATURE * description.features.length;
  const weights = (content: Buffer): Weights => decodeWeights(content, 1, columns);
  return { description, members: description.members.map((name) => ({ name, weights: read(FILES[name], weights) })) };
}

function readNextVisit(description: NextVisitDescription, read: ReadFile): NextVisitBundle {
  const { columns, labels } = description;
  const outputs = fittedLabels(description).length;
  const network = (name: 'network' | 'recommender'): Uint8Array | undefined =>
    description[name] &&
    read(FILES[name], (content) => (networkParameters(content, description[name]!.columns, outputs), content));
  const graph = (name: 'transformer' | 'recurrent'): Uint8Array | undefined =>
    description[name] && read(FILES[name], asItIs);
  return {
    description,
    weights: columns.length > 0 ? read(FILES.weights, weightsOf(outputs, columns)) : undefined,
    graphs: {
      network: network('network'),
      recommender: network('recommender'),
      transformer: graph('transformer'),
      recurrent: graph('recurrent'),
    },
    added: labels.slice(outputs).map((label) => read(addedFile(label.code), weightsOf(1, label.columns!))),
  };
}
