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
  const inputs = new Float64Array(vocabularySize * size);
  for (let at = 0; at < inputs.length; at++) if (counts[Math.floor(at / size)]) inputs[at] = (2 * random() - 1) / size;
  const learn = sentenceLearner(inputs, noiseTable(counts), settings, random);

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

function sentenceLearner(
  inputs: Float64Array,
  noise: Int32Array,
  { size, window, negatives }: SkipGramSettings,
  random: Random,
): (ids: Int32Array, length: number, rate: number) => void {
  const outputs = new Float64Array(inputs.length);
  const targets = new Int32Array(2 * window + negatives + BLOCK);
  const steps = new Float64Array(targets.length);
  return (ids, length, rate) => {
    if (length < 2) return;
    for (let i = 0; i < length; i++) {
      const reach = 1 + Math.floor(random() * window);
      let count = 0;
      for (let j = Math.max(i - reach, 0), last = Math.min(i + reach, length - 1); j <= last; j++) {
        if (j !== i) targets[count++] = ids[j]! * size;
      }
      const contexts = count;
      while (count < contexts + negatives || count % BLOCK !== 0) {
        targets[count++] = noise[Math.floor(random() * noise.length)]! * size;
      }
      const noiseRate = (rate * contexts * negatives) / (count - contexts);
      const centre = ids[i]! * size;
      for (let t = 0; t < count; t += BLOCK) {
        dots(inputs, centre, outputs, targets, t, size, steps);
        for (let k = t; k < t + BLOCK; k++) {
          const p = sigmoid(steps[k]!);
          steps[k] = k < contexts ? rate * (1 - p) : -noiseRate * p;
        }
        update(inputs, centre, outputs, targets, t, size, steps);
      }
    }
  };
}

function dots(
  inputs: Float64Array,
  centre: number,
  outputs: Float64Array,
  targets: Int32Array,
  t: number,
  size: number,
  out: Float64Array,
): void {
  const a = targets[t]!,
    b = targets[t + 1]!,
    c = targets[t + 2]!,
    e = targets[t + 3]!;
  let sa = 0,
    sb = 0,
    sc = 0,
    se = 0;
  for (let d = 0; d < size; d++) {
    const x = inputs[centre + d]!;
    sa += x * outputs[a + d]!;
    sb += x * outputs[b + d]!;
    sc += x * outputs[c + d]!;
    se += x * outputs[e + d]!;
  }
  out[t] = sa;
  out[t + 1] = sb;
  out[t + 2] = sc;
  out[t + 3] = se;
}

function update(
  inputs: Float64Array,
  centre: number,
  outputs: Float64Array,
  targets: Int32Array,
  t: number,
  size: number,
  steps: Float64Array,
): void {
  const a = targets[t]!,
    b = targets[t + 1]!,
    c = targets[t + 2]!,
    e = targets[t + 3]!;
  const ga = steps[t]!,
    gb = steps[t + 1]!,
    gc = steps[t + 2]!,
    ge = steps[t + 3]!;
  for (let d = 0; d < size; d++) {
    const x = inputs[centre + d]!;
    const oa = outputs[a + d]!;
    outputs[a + d] = oa + ga * x;
    const ob = outputs[b + d]!;
    outputs[b + d] = ob + gb * x;
    const oc = outputs[c + d]!;
    outputs[c + d] = oc + gc * x;
    const oe = outputs[e + d]!;
    outputs[e + d] = oe + ge * x;
    inputs[centre + d] = x + ga * oa + gb * ob + gc * oc + ge * oe;
  }
}
