// Times a whole training step of the BiGRU beside PyTorch's.
// usage: npm run bench:bigru [-- --threads 1 --rounds 5], with TORCH_PYTHON naming an interpreter that has torch.

import { planBiGru, threadsFor } from '../dist/learners/bigru.js';
import { seededRandom } from '../dist/learners/random.js';
import { benchmarkSteps, TRAINING } from './torch-steps.js';

const OUTPUTS = 4;

// The paper embeds in 128 dimensions, and its rows have 511 tokens on average and 3,000 at most.
// Its text gives no state size or batch size. `steps` is the length of a round.
const SHAPES = [
  { name: 'short', batchSize: 128, length: 20, size: 64, vocabularySize: 1000, steps: 10 },
  { name: 'medium', batchSize: 128, length: 60, size: 128, vocabularySize: 1000, steps: 1 },
  { name: 'long', batchSize: 16, length: 512, size: 64, vocabularySize: 1000, steps: 2 },
  { name: "paper's mean", batchSize: 32, length: 511, size: 128, vocabularySize: 10_000, steps: 1 },
  { name: "paper's longest", batchSize: 8, length: 3000, size: 128, vocabularySize: 10_000, steps: 1 },
];

/** Full rows, which is PyTorch's best case: it skips packing and masking, while our graph masks as always. */
function prepare({ batchSize, length, size, vocabularySize }) {
  const random = seededRandom(1);
  const zipfId = () => Math.floor(vocabularySize ** random());
  const rows = {
    tokens: Array.from({ length: batchSize }, () => Int32Array.from({ length }, zipfId)),
    labels: Int8Array.from({ length: batchSize * OUTPUTS }, () => Number(random() < 0.1)),
  };
  const sizes = { batchSize, vocabularySize, outputs: OUTPUTS, embeddingSize: size, hiddenSize: size };
  return { plan: planBiGru(rows, rows, { ...TRAINING, ...sizes }), settings: TRAINING };
}

await benchmarkSteps({ script: 'bigru.py', shapes: SHAPES, prepare, threadsFor, minSpeedUp: 1.5 });
