import { encodePerceptrons, perceptronNetwork, readPerceptrons } from '../../src/learners/perceptron/network.js';
import { perceptronPredictor, weightProduct } from '../../src/learners/perceptron/predict.js';
import { perceptronFeeds, trainPerceptron } from '../../src/learners/perceptron/train.js';
import { seededRandom } from '../../src/learners/random.js';
import { rowOf, stackRows } from '../../src/learners/sparse.js';
import { freshState } from '../../src/tensor/adamw.js';
import { startEngine } from '../../src/tensor/engine.js';
import { initialWeights } from '../../src/tensor/network.js';
import { openStepper } from '../../src/tensor/steps.js';

const wave = (length: number, phase: number) => Float32Array.from({ length }, (_, k) => Math.sin(phase + 1.7 * k * k));
const SIZES = [5, 4, 4, 4, 4, 4, 4, 4, 4, 1];
const layers = SIZES.slice(1).map((size, l) => ({ weights: wave(SIZES[l] * size, l), bias: wave(size, l + 0.5) }));
const x = stackRows(3, 5, (r) => ({ indices: [0, 1, 2, 3, 4], values: wave(15, 20).subarray(5 * r, 5 * r + 5) }));
const rows = [0, 1, 2].map((r) => rowOf(x, r));
const near = (values: number[], digits = 5) => values.map((value) => expect.closeTo(value, digits));

/** From PyTorch in double precision, with the same weights, rows, targets and row weights. */
const TORCH = {
  margins: [2.956243, 2.9638333, 2.9549952],
  loss: 0.3029104,
  gradientNorm: 0.0627158,
  product: [-0.6939042, -9.0334493, -7.4522342, -1.1026731, 7.5348725],
};

test("margins and the product of the weights are PyTorch's", () => {
  const predictor = perceptronPredictor([layers]);
  expect(rows.map((row) => predictor.margins(row)[0])).toEqual(near(TORCH.margins));
  expect([...weightProduct(layers)]).toEqual(near(TORCH.product));
});

test("the weighted squared error and its gradient are PyTorch's", async () => {
  const network = perceptronNetwork(5, { hiddenLayers: 8, width: 4, dropout: 0 }, seededRandom(1));
  layers.forEach(({ weights, bias }, l) => {
    network.parameters[`${l}.weights`].initial.set(weights);
    network.parameters[`${l}.bias`].initial.set(bias);
  });
  const settings = { learningRate: 0.01, weightDecay: 0, maxGradientNorm: 1, totalSteps: 1, random: seededRandom(1) };
  const stepper = await openStepper(network, freshState(initialWeights(network)), settings, { device: 'cpu' });
  const data = { x, y: Uint8Array.of(1, 0, 0), weights: Float64Array.of(2, 0.5, 0.5) };
  const { loss, gradientNorm } = await stepper.step(0, perceptronFeeds(data, [0, 1, 2], 1 / 3), seededRandom(1));
  await stepper.close();
  expect([loss, gradientNorm]).toEqual(near([TORCH.loss, TORCH.gradientNorm]));
});

test('the shares add up to the margin less that of zeros', () => {
  const predictor = perceptronPredictor([layers]);
  const [reference] = predictor.margins({ indices: [], values: [] });
  const totals = rows.map((row) => predictor.shap(row, 0).reduce((sum, share) => sum + share, reference));
  expect(totals).toEqual(near(TORCH.margins));
});

test('ONNX Runtime runs the stored model, and one of other columns or labels is refused', async () => {
  const onnx = encodePerceptrons([layers, layers]);
  const engine = startEngine({ device: 'cpu' });
  const margins = await (await engine.load(onnx)).run([rows[1]]);
  await engine.close();
  expect(Array.from(margins)).toEqual(near([TORCH.margins[1], TORCH.margins[1]], 4));
  expect(readPerceptrons(onnx, 2, 5)).toEqual([layers, layers]);
  expect(() => readPerceptrons(onnx, 2, 6)).toThrow(/do not fit together/);
  expect(() => readPerceptrons(onnx, 3, 5)).toThrow(/a label has no output/);
});

test('it learns what no linear model can', async () => {
  const random = seededRandom(1);
  const points = Array.from({ length: 400 }, () => [2 * random() - 1, 2 * random() - 1]);
  const data = {
    x: stackRows(400, 2, (r) => ({ indices: [0, 1], values: points[r] })),
    y: Uint8Array.from(points, ([a, b]) => Number(a * b > 0)),
    weights: new Float64Array(400).fill(1),
  };
  const schedule = { learningRate: 0.01, weightDecay: 0, batchSize: 32, maxEpochs: 30, patience: 30, seed: 1 };
  const shape = { hiddenLayers: 3, width: 16, dropout: 0.05 };
  const predictor = perceptronPredictor([
    await trainPerceptron(data, data, { ...shape, ...schedule }, { device: 'cpu' }),
  ]);
  const right = points.filter((_, r) => Number(predictor.margins(rowOf(data.x, r))[0] > 0) === data.y[r]);
  expect(right.length).toBeGreaterThan(360);
});
