// The strata of the blinded review: how the model's opinion of a condition stands to the coder's.

export const STRATA = [
  'missing',
  'unsupported',
  'agreedPresent',
  'agreedAbsent',
  'unsureCoded',
  'unsureUncoded',
] as const;
export type Stratum = (typeof STRATA)[number];

export function stratumOf(opinion: 'present' | 'absent' | 'unsure', coded: boolean): Stratum {
  if (opinion === 'present') return coded ? 'agreedPresent' : 'missing';
  if (opinion === 'absent') return coded ? 'unsupported' : 'agreedAbsent';
  return coded ? 'unsureCoded' : 'unsureUncoded';
}

export function isCoded(stratum: Stratum): boolean {
  return stratum === 'unsupported' || stratum === 'agreedPresent' || stratum === 'unsureCoded';
}

/** How many encounters one condition had in each stratum when the sample was drawn. */
export interface Population {
  readonly code: string;
  readonly name: string;
  readonly encounters: Readonly<Record<Stratum, number>>;
}
