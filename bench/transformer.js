// Times a whole step of the transformer's pretraining beside PyTorch's.
// usage: npm run bench:transformer [-- --shape small --threads 1 --rounds 5 --device webgpu --no-peer],
// with TORCH_PYTHON naming an interpreter that has torch. On any device but the CPU, the peer takes CUDA.

import { seededRandom } from '../dist/learners/random.js';
import { FIRST_CODE_ID, PRESETS } from '../dist/learners/transformer/index.js';
import { planTransformer } from '../dist/learners/transformer/train.js';
import { benchmarkSteps, TRAINING } from './torch-steps.js';

const OUTPUTS = 280;
const CODES_A_VISIT = 3;

// Full rows are PyTorch's best case: it has no padding to compute or mask. Only `ragged` drops visits and varies the
// next visit's length, as pretraining does. `steps` is the length of a round.
const SHAPES = [
  { name: 'small', preset: 'small', batchSize: 128, length: 16, next: 3, vocabularySize: 1200, steps: 10 },
  {
    name: 'ragged',
    preset: 'small',
    batchSize: 128,
    length: 16,
    next: 8,
    vocabularySize: 1200,
    steps: 10,
    ragged: true,
  },
  { name: 'long', preset: 'small', batchSize: 32, length: 128, next: 7, vocabularySize: 1200, steps: 3 },
  { name: 'medium', preset: 'medium', batchSize: 32, length: 64, next: 7, vocabularySize: 5000, steps: 1 },
  { name: 'paper', preset: 'paper', batchSize: 4, length: 512, next: 7, vocabularySize: 10_000, steps: 1 },
].map((shape) => ({ ...shape, size: PRESETS[shape.preset].width }));

function prepare({ preset, batchSize, length, next, vocabularySize, ragged }) {
  const random = seededRandom(1);
  const zipfId = () => FIRST_CODE_ID - 1 + Math.floor((vocabularySize - FIRST_CODE_ID) ** random());
  const codes = (count) => Array.from({ length: count }, zipfId);
  const visits = Math.floor((length - 1) / CODES_A_VISIT);
  const examples = Array.from({ length: batchSize }, () => {
    const following = codes(ragged ? Math.floor((next + 1) ** random()) : next);
    return {
      history: {
        context: codes(length - 1 - visits * CODES_A_VISIT),
        visits: Array.from({ length: visits }, (_, i) => ({ codes: codes(CODES_A_VISIT), daysAgo: 30 * (visits - i) })),
      },
      next: following,
      positives: following.map((id) => id - FIRST_CODE_ID).filter((output) => output < OUTPUTS),
    };
  });
  const settings = {
    ...TRAINING,
    architecture: PRESETS[preset],
    vocabularySize,
    outputTokens: Array.from({ length: OUTPUTS }, (_, output) => FIRST_CODE_ID + output),
    objective: 'visit',
    visitDrop: ragged ? 0.15 : 0,
    batchSize,
  };
  return { plan: planTransformer(examples, examples, settings), settings };
}

await benchmarkSteps({ script: 'transformer.py', shapes: SHAPES, prepare, minSpeedUp: 1 });
