// What a bundle says of a network that reads visits as tokens.

import { z } from 'zod';

const size = z.int().positive();

export const architectureSchema = z.strictObject({
  width: size.max(4096),
  heads: size,
  feedForward: size.max(16_384),
  encoderLayers: size.max(48),
  decoderLayers: z.int().nonnegative().max(48),
  maxTokens: size.min(8).max(8192),
  maxCodes: size.max(256),
  time: z.boolean(),
});

/** Commonest first. A token's id is its position, counted from the first id that is not special. */
const tokens = z.array(z.string());

export const transformerSchema = z.object({
  architecture: architectureSchema,
  tokens,
  /** Its decoder was trained to generate the next visit. */
  generates: z.boolean(),
});

export const recurrentSchema = z.object({ maxTokens: size, tokens });

export type TransformerDescription = z.output<typeof transformerSchema>;
