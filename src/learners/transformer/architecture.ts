// The sizes of TransformEHR (Yang et al. 2023), an encoder-decoder transformer over visits.

export interface TransformerArchitecture {
  /** A multiple of `heads`. */
  readonly width: number;
  readonly heads: number;
  /** The width inside a feed-forward block. */
  readonly feedForward: number;
  readonly encoderLayers: number;
  /** With 0 the model is an encoder alone, as BERT is. */
  readonly decoderLayers: number;
  /** The most that the encoder reads, with the summary token and the context. */
  readonly maxTokens: number;
  /** The most that the decoder generates. */
  readonly maxCodes: number;
  /** Whether an input's embedding includes its time. */
  readonly time: boolean;
}

export const PRESETS = {
  tiny: {
    width: 16,
    heads: 2,
    feedForward: 32,
    encoderLayers: 1,
    decoderLayers: 1,
    maxTokens: 32,
    maxCodes: 6,
    time: true,
  },
  small: {
    width: 64,
    heads: 4,
    feedForward: 128,
    encoderLayers: 2,
    decoderLayers: 1,
    maxTokens: 128,
    maxCodes: 16,
    time: true,
  },
  medium: {
    width: 256,
    heads: 4,
    feedForward: 1024,
    encoderLayers: 4,
    decoderLayers: 2,
    maxTokens: 256,
    maxCodes: 32,
    time: true,
  },
  /** The paper's depth and length, with BART-base's widths. */
  paper: {
    width: 768,
    heads: 12,
    feedForward: 3072,
    encoderLayers: 6,
    decoderLayers: 6,
    maxTokens: 512,
    maxCodes: 40,
    time: true,
  },
} as const satisfies Record<string, TransformerArchitecture>;

/** The share of a history's codes that code masking hides. */
export const MASKED_SHARE = 0.25;

/** The decoder must have a position for each code of a visit, and for each masked code of a history. */
export function decoderPositions({ maxCodes, maxTokens }: TransformerArchitecture): number {
  return Math.max(maxCodes, Math.ceil(maxTokens * MASKED_SHARE));
}

export function checkArchitecture(architecture: TransformerArchitecture): void {
  const { width, heads, feedForward, encoderLayers, decoderLayers, maxTokens, maxCodes } = architecture;
  const counts = [width / heads, heads, feedForward, encoderLayers, decoderLayers + 1, maxTokens, maxCodes];
  if (!counts.every((count) => Number.isInteger(count) && count > 0)) {
    throw new TypeError("A transformer's sizes must be whole and positive, and its width a multiple of its heads.");
  }
}
