import fc from 'fast-check';
import { seededRandom } from '../../src/learners/random.js';
import { fitSkipGram, nearest } from '../../src/learners/skip-gram.js';

const SETTINGS = { size: 10, window: 3, negatives: 5, epochs: 3, subsample: 0, seed: 1 };
/** Ids 1 to 20, in five topics of four. A sentence keeps to one topic, but for one token in ten. */
const VOCABULARY = 21;
const topicOf = (id: number) => Math.floor((id - 1) / 4);
const random = seededRandom(1);
const sentences = Array.from({ length: 1000 }, (_, s) =>
  Int32Array.from({ length: 8 }, () => 1 + Math.floor(random() < 0.1 ? 20 * random() : 4 * ((s % 5) + random()))),
);

test.each([0, 0.01])("an id's nearest are the rest of its topic, with a subsample of %d", (subsample) => {
  const vectors = fitSkipGram(sentences, VOCABULARY, { ...SETTINGS, subsample });
  for (let id = 1; id < VOCABULARY; id++) {
    const found = nearest(vectors, SETTINGS.size, id, 4);
    expect(found.map((other) => topicOf(other.id) === topicOf(id))).toEqual([true, true, true, false]);
    expect(found[2].similarity - found[3].similarity).toBeGreaterThan(0.2);
  }
});

test('the seed decides the vectors', () => {
  const fit = (seed: number) => fitSkipGram(sentences.slice(0, 50), VOCABULARY, { ...SETTINGS, seed });
  expect(fit(1)).toEqual(fit(1));
  expect(fit(1)).not.toEqual(fit(2));
});

test('any text gives finite vectors, which are zero for padding and unseen ids alone', () => {
  const texts = fc.array(fc.int32Array({ min: 0, max: 7, maxLength: 30 }), { maxLength: 6 });
  const small = (min: number) => fc.integer({ min, max: 7 });
  const settings = fc.record({ size: small(1), window: small(1), negatives: small(0), seed: fc.nat() });
  const property = fc.property(texts, settings, (text, drawn) => {
    const vectors = fitSkipGram(text, 8, { ...SETTINGS, ...drawn });
    expect(vectors).toHaveLength(8 * drawn.size);
    expect(vectors.every(Number.isFinite)).toBe(true);
    for (let id = 0; id < 8; id++) {
      const isUsed = id > 0 && text.some((sentence) => sentence.includes(id));
      expect(vectors.subarray(id * drawn.size, (id + 1) * drawn.size).some((value) => value !== 0)).toBe(isUsed);
    }
  });
  fc.assert(property, { seed: 1 });
});

test('progress rises to the total, once', () => {
  const reports: number[][] = [];
  fitSkipGram(sentences, VOCABULARY, { ...SETTINGS, size: 2, epochs: 13 }, (...report) => reports.push(report));
  expect(reports).toEqual([50_000, 100_000, 104_000].map((done) => [done, 104_000]));
});

test('an id outside the vocabulary is refused', () => {
  expect(() => fitSkipGram(sentences, VOCABULARY - 1, SETTINGS)).toThrow(TypeError);
});

test('nearest goes by cosine, and leaves out the id itself and vectors of zeros', () => {
  const vectors = Float32Array.from([0, 0, 1, 0, -2, 0, 30, 40, 0.5, 0]);
  expect(nearest(vectors, 2, 1, 9)).toEqual([
    { id: 4, similarity: 1 },
    { id: 3, similarity: 0.6 },
    { id: 2, similarity: -1 },
  ]);
  expect(nearest(vectors, 2, 0, 9)).toEqual([]);
});
