import { createHash } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { ZodType } from 'zod';
import type { Weights } from '../learners/predictor.js';
import { ForechartError } from '../platform/errors.js';
import { readJsonFile, validate } from '../platform/validate.js';
import {
  type Bundle,
  type Description,
  descriptionSchema,
  envelopeSchema,
  FILES,
  FORMAT_VERSION,
  manifestSchema,
} from './format.js';
import { decodeWeights } from './onnx.js';
import { type OnsetBundle, type OnsetDescription, onsetDescriptionSchema } from './onset.js';

const VERSION_LENGTH = 12;

export function sha256(content: Uint8Array | string): string {
  return createHash('sha256').update(content).digest('hex');
}

export type AnyBundle = Bundle | OnsetBundle;

/** Reads and verifies a bundle. `version` is a hash of all that decides its scores. */
export function readBundle(dir: string): AnyBundle & { version: string } {
  const manifestPath = join(dir, FILES.manifest);
  if (!existsSync(manifestPath)) {
    throw new ForechartError('invalid-bundle', `${dir} is not a model bundle: it has no ${FILES.manifest}`);
  }
  const envelope = readJsonFile(envelopeSchema.loose(), manifestPath, 'invalid-bundle');
  if (envelope.formatVersion !== FORMAT_VERSION) {
    const remedy = envelope.formatVersion > FORMAT_VERSION ? 'It is newer: upgrade Forechart' : 'Train it again';
    const versions = `format version ${envelope.formatVersion}, and this Forechart reads version ${FORMAT_VERSION}`;
    throw new ForechartError('invalid-bundle', `The model in ${dir} has ${versions}. ${remedy}`);
  }
  const checksums = validate(manifestSchema, envelope, 'invalid-bundle', manifestPath).sha256;

  function readVerified<T>(name: keyof typeof checksums, parse: (content: Buffer) => T): T {
    try {
      if (!existsSync(join(dir, name))) throw new Error('it is missing');
      const content = readFileSync(join(dir, name));
      if (sha256(content) !== checksums[name]) throw new Error("its checksum is not the manifest's");
      return parse(content);
    } catch (cause) {
      const message = `The model in ${dir} is damaged. ${name}: ${(cause as Error).message}`;
      throw new ForechartError('invalid-bundle', message, { cause });
    }
  }

  const description = readVerified(FILES.description, (content) => {
    const json = JSON.parse(content.toString()) as object;
    const schema: ZodType<Description | OnsetDescription> =
      'onset' in json ? onsetDescriptionSchema : descriptionSchema;
    return validate(schema, json, 'invalid-bundle', 'it is malformed');
  });
  const decode = (name: keyof typeof checksums): Weights =>
    readVerified(name, (content) => decodeWeights(content, description.labels.length, description.columns.length));
  readVerified(FILES.metrics, () => undefined);
  const deciding = Object.values(FILES).flatMap((name) => (name === FILES.metrics ? [] : (checksums[name] ?? [])));
  const version = sha256(deciding.join('')).slice(0, VERSION_LENGTH);
  if (!('onset' in description)) return { description, weights: decode(FILES.weights), version };

  const members = description.learners.map((learner) =>
    learner === 'bigru'
      ? { learner, graph: readVerified(FILES.bigru, (content) => content) }
      : { learner, weights: decode(FILES[learner]) },
  );
  const embeddings =
    FILES.embeddings in checksums
      ? readVerified(FILES.embeddings, (content) => new Float32Array(new Uint8Array(content).buffer))
      : undefined;
  return { description, members, embeddings, version };
}
