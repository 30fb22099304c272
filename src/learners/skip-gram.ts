// Skip-gram with negative sampling: Mikolov et al. 2013, "Distributed Representations of Words and Phrases", section 2.

import { sigmoid } from './logistic.js';
import { type Random, sample, seededRandom } from './random.js';

export interface SkipGramSettings {
  /** The length of a vector. */
  readonly size: number;
  /** The farthest that a context lies from its centre. Each centre draws its reach from 1 to this. */
  readonly window: number;
  /** How much noise there is for each context. */
  readonly negatives: number;
  readonly epochs: number;
  /** Tokens with more than about this share of the text are thinned out, as by word2vec's `sample`. 0 keeps all. */
  readonly subsample: number;
  readonly seed: number;
}

const FIRST_RATE = 0.025;
const LAST_RATE = 0.0001;
const NOISE_POWER = 0.75;
const NOISE_SLOTS_PER_ID = 64;
const TOKENS_PER_REPORT = 50_000;
/** Output vectors are updated this many at a time, so that each element of the centre's is loaded once for them all. */
const BLOCK = 4;

/**
 * A vector for each id below `vocabularySize`, row after row. Id 0 is padding, and is skipped. It and any id that
 * never occurs have a vector of zeros. `progress` counts tokens over all the epochs.
 */
export function fitSkipGram(
  sentences: readonly Int32Array[],
  vocabularySize: number,
  settings: SkipGramSettings,
  progress?: (done: number, total: number) => void,
): Float32Array {
  const { size, epochs } = settings;
  const random = seededRandom(settings.seed);
  const counts = countIds(sentences, vocabularySize);
  const keepChances = keepChancesOf(counts, settings.subsample);
  // Every id's input vector, then every id's output vector. In one array, the inner loops have registers to spare.
  const vectors = new Float64Array(2 * vocabularySize * size);
  const inputs = vectors.subarray(0, vocabularySize * size);
  for (let at = 0; at < inputs.length; at++) if (counts[Math.floor(at / size)]) inputs[at] = (2 * random() - 1) / size;
  const learn = sentenceLearner(vectors, noiseTable(counts), settings, random);

  const total = epochs * sentences.reduce((sum, { length }) => sum + length, 0);
  const kept = new Int32Array(sentences.reduce((most, { length }) => Math.max(most, length), 0));
  let [done, reported] = [0, 0];
  for (let epoch = 0; epoch < epochs; epoch++) {
    for (const sentence of sample(sentences, sentences.length, random)) {
      let length = 0;
      for (let i = 0; i < sentence.length; i++)
        if (random() < keepChances[sentence[i]!]!) kept[length++] = sentence[i]!;
      learn(kept, length, FIRST_RATE + ((LAST_RATE - FIRST_RATE) * done) / total);
      done += sentence.length;
      if (done - reported >= TOKENS_PER_REPORT && done < total) progress?.((reported = done), total);
    }
  }
  progress?.(total, total);
  return new Float32Array(inputs);
}

/** The `count` other ids whose vectors have the greatest cosine with this one's. A vector of zeros is near nothing. */
export function nearest(
  embeddings: Float32Array,
  size: number,
  id: number,
  count: number,
): { id: number; similarity: number }[] {
  function dot(a: number, b: number): number {
    let sum = 0;
    for (let d = 0; d < size; d++) sum += embeddings[a * size + d]! * embeddings[b * size + d]!;
    return sum;
  }
  return Array.from({ length: embeddings.length / size }, (_, other) => ({
    id: other,
    similarity: dot(id, other) / Math.sqrt(dot(id, id) * dot(other, other)),
  }))
    .filter((other) => other.id !== id && !Number.isNaN(other.similarity))
    .sort((a, b) => b.similarity - a.similarity)
    .slice(0, count);
}

function countIds(sentences: readonly Int32Array[], vocabularySize: number): Float64Array {
  const counts = new Float64Array(vocabularySize);
  for (const sentence of sentences) {
    for (let i = 0; i < sentence.length; i++) {
      const id = sentence[i]!;
      if (id < 0 || id >= vocabularySize) throw new TypeError(`Id ${id} is outside the vocabulary`);
      if (id > 0) counts[id]!++;
    }
  }
  return counts;
}

/** The formula of word2vec's code, which keeps a little more than its paper's equation 5. */
function keepChancesOf(counts: Float64Array, subsample: number): Float64Array {
  const threshold = subsample > 0 ? subsample * counts.reduce((sum, count) => sum + count, 0) : Infinity;
  return counts.map((count) => count && Math.sqrt(threshold / count) + threshold / count);
}

/** Each id fills a share of the slots that goes with its count to the power 3/4. */
function noiseTable(counts: Float64Array): Int32Array {
  const weights = counts.map((count) => count ** NOISE_POWER);
  const table = new Int32Array(NOISE_SLOTS_PER_ID * counts.length);
  const slotsPerWeight = table.length / weights.reduce((sum, weight) => sum + weight, 0);
  let filled = 0;
  weights.forEach((weight, id) => table.fill(id, Math.round(filled), Math.round((filled += weight * slotsPerWeight))));
  return table;
}

/**
 * word2vec draws fresh noise for each context. Here a centre's contexts share one draw, weighted by their number: the
 * same gradient on average, for a third of the arithmetic at the usual settings.
 */
function sentenceLearner(
  vectors: Float64Array,
  noise: Int32Array,
  { size, window, negatives }: SkipGramSettings,
  random: Random,
): (ids: Int32Array, length: number, rate: number) => void {
  const outputs = vectors.length / 2;
  const targets = new Int32Array(2 * window + negatives + BLOCK);
  const rates = new Float64Array(targets.length);
  const learnBlock = blockLearner(vectors, size, targets, rates);
  return (ids, length, rate) => {
    if (length < 2) return;
    for (let i = 0; i < length; i++) {
      const centre = ids[i]! * size;
      const reach = 1 + Math.floor(random() * window);
      let contexts = 0;
      for (let j = Math.max(i - reach, 0), last = Math.min(i + reach, length - 1); j <= last; j++) {
        if (j === i) continue;
        targets[contexts] = outputs + ids[j]! * size;
        rates[contexts++] = rate;
      }
      // More noise, at a lower weight, fills the last block.
      const count = BLOCK * Math.ceil((contexts + negatives) / BLOCK);
      const noiseRate = (rate * contexts * negatives) / (count - contexts);
      for (let t = contexts; t < count; t++) {
        const id = noise[Math.floor(random() * noise.length)]!;
        targets[t] = outputs + id * size;
        // A token is no noise for itself.
        rates[t] = id === ids[i] ? 0 : -noiseRate;
      }
      for (let t = 0; t < count; t += BLOCK) learnBlock(centre, t);
    }
  };
}

/** The gradient of log σ(score) for a context, whose rate is positive, or of log σ(−score) for noise, times the rate. */
function stepOf(score: number, rate: number): number {
  return rate * sigmoid(rate > 0 ? -score : score);
}

/** `centre` and `targets` are where vectors begin. `| 0` spares a check for overflow at every element. */
function blockLearner(
  vectors: Float64Array,
  size: number,
  targets: Int32Array,
  rates: Float64Array,
): (centre: number, first: number) => void {
  return (centre, first) => {
    const a = targets[first]!;
    const b = targets[first + 1]!;
    const c = targets[first + 2]!;
    const d = targets[first + 3]!;
    let scoreA = 0;
    let scoreB = 0;
    let scoreC = 0;
    let scoreD = 0;
    for (let k = 0; k < size; k++) {
      const x = vectors[(centre + k) | 0]!;
      scoreA += x * vectors[(a + k) | 0]!;
      scoreB += x * vectors[(b + k) | 0]!;
      scoreC += x * vectors[(c + k) | 0]!;
      scoreD += x * vectors[(d + k) | 0]!;
    }
    const stepA = stepOf(scoreA, rates[first]!);
    const stepB = stepOf(scoreB, rates[first + 1]!);
    const stepC = stepOf(scoreC, rates[first + 2]!);
    const stepD = stepOf(scoreD, rates[first + 3]!);
    // Each output is written before the next is read, since two of them may be the same.
    for (let k = 0; k < size; k++) {
      const x = vectors[(centre + k) | 0]!;
      const atA = vectors[(a + k) | 0]!;
      vectors[(a + k) | 0] = atA + stepA * x;
      const atB = vectors[(b + k) | 0]!;
      vectors[(b + k) | 0] = atB + stepB * x;
      const atC = vectors[(c + k) | 0]!;
      vectors[(c + k) | 0] = atC + stepC * x;
      const atD = vectors[(d + k) | 0]!;
      vectors[(d + k) | 0] = atD + stepD * x;
      vectors[(centre + k) | 0] = x + (stepA * atA + stepB * atB) + (stepC * atC + stepD * atD);
    }
  };
}
