// Fits boosted trees beside LightGBM, and skip-gram beside gensim, on the same inputs with the same settings.
// usage: npm run bench:learners [-- --shared DIR], with PYTHON naming the interpreter.

import { execFileSync } from 'node:child_process';
import console from 'node:console';
import { cpus } from 'node:os';
import { join } from 'node:path';
import process from 'node:process';
import { parseArgs } from 'node:util';
import { formatScore, formatTable } from '../dist/evaluation/table.js';
import { auroc, mean } from '../dist/evaluation/metrics.js';
import { fitBoosted } from '../dist/learners/boosting.js';
import { addOutcome, noOutcomes } from '../dist/learners/outcomes.js';
import { createPredictor } from '../dist/learners/predictor.js';
import { fitSkipGram, nearest } from '../dist/learners/skip-gram.js';
import { rowOf } from '../dist/learners/sparse.js';
import { shippedPath } from '../dist/platform/paths.js';

const MIN_SHARE_OF_PEER_SPEED = 1 / 2;
const MAX_LOSS_OF_QUALITY = 0.02;
/** With this much patience, both sides grow every tree and then keep the best run of them. */
const TREES = { trees: 300, patience: 300, learningRate: 0.03, leaves: 15, minLeafRows: 20, minLeafWeight: 1, l2: 10 };
const BOOSTING = { ...TREES, columnShare: 0.5, rowShare: 1, seed: 1 };
const SKIP_GRAM = { window: 5, negatives: 5, epochs: 5, subsample: 0.001, seed: 1 };
const JOBS = {
  boosting: [
    { cohort: 'meps-years', task: 'onset-diabetes-1y', settings: BOOSTING },
    { cohort: 'olmsted', task: 'onset-hypertension-3y', settings: BOOSTING },
  ],
  skipGram: { cohort: 'meps-years', runs: [32, 128].map((size) => ({ ...SKIP_GRAM, size })) },
};
/** Rarer codes say too little about their neighbours. */
const MIN_HELD_OUT_PEOPLE = 30;
const NEIGHBOURS = 10;

const { values: options } = parseArgs({
  options: { shared: { type: 'string', default: shippedPath('..', 'shared') } },
});

function runPeers() {
  const args = [shippedPath('bench', 'learners.py'), join(options.shared, 'cohorts')];
  // Idle threads that spin would be counted as the peers' CPU time.
  const env = { ...process.env, OPENBLAS_NUM_THREADS: '1', OMP_WAIT_POLICY: 'passive' };
  const how = { input: JSON.stringify(JOBS), env, maxBuffer: Infinity, stdio: ['pipe', 'pipe', 'inherit'] };
  return JSON.parse(execFileSync(process.env.PYTHON ?? 'python3', args, how));
}

function timed(fit) {
  const start = process.cpuUsage();
  const model = fit();
  const { user, system } = process.cpuUsage(start);
  return { model, cpu: (user + system) / 1e6 };
}

function toData({ columns, starts, indices, values, y }) {
  const entries = { indices: Int32Array.from(indices), values: Float32Array.from(values) };
  return { x: { rows: y.length, columns, starts: Int32Array.from(starts), ...entries }, y: Uint8Array.from(y) };
}

function compareBoosting({ cohort, settings }, peer) {
  const splits = peer.splits.map(toData);
  const [train, tuning] = splits;
  const { rows, columns, values } = train.x;
  const { model, cpu } = timed(() => fitBoosted(train, tuning, settings));
  const predictor = createPredictor({ kind: 'trees', columns, forests: [model] });
  function aurocs(split) {
    const { x, y } = splits[split];
    const [ours, theirs] = [noOutcomes(), noOutcomes()];
    y.forEach((label, r) => {
      addOutcome(ours, predictor.margins(rowOf(x, r))[0], label === 1);
      addOutcome(theirs, peer.margins[split][r], label === 1);
    });
    return [ours, theirs].map(auroc);
  }
  const name = `${cohort}, ${rows} × ${columns}, ${Math.round(values.length / rows)} a row`;
  return { name, cpu, peer, qualities: { 'tuning AUROC': aurocs(1), 'held_out AUROC': aurocs(2) } };
}

/** Two measures of vectors, from what neither learner saw: other people's charts, and the codes' own spelling. */
function vectorJudges({ codes, heldOut }) {
  const together = codes.map(() => new Int32Array(codes.length));
  for (const ids of heldOut.map((sentence) => new Set(sentence)))
    for (const a of ids) for (const b of ids) together[a][b]++;
  const common = new Set([...codes.keys()].filter((id) => id > 0 && together[id][id] >= MIN_HELD_OUT_PEOPLE));
  const lift = (a, b) => (together[a][b] * heldOut.length) / (together[a][a] * together[b][b]);
  const diagnoses = new Set([...common].filter((id) => codes[id].startsWith('ICD10CM/')));
  const letterOf = (id) => codes[id]['ICD10CM/'.length];
  const around = (vectors, id, among) =>
    nearest(vectors, vectors.length / codes.length, id, codes.length).filter((other) => among.has(other.id));
  return {
    'pair AUROC': (vectors) => {
      const outcomes = noOutcomes();
      for (const a of common) {
        for (const { id, similarity } of around(vectors, a, common)) addOutcome(outcomes, similarity, lift(a, id) >= 5);
      }
      return auroc(outcomes);
    },
    'same letter': (vectors) =>
      mean(
        [...diagnoses].flatMap((a) =>
          around(vectors, a, diagnoses)
            .slice(0, NEIGHBOURS)
            .map(({ id }) => Number(letterOf(id) === letterOf(a))),
        ),
      ),
  };
}

function compareSkipGram({ cohort, runs }, peers) {
  const sentences = peers.train.map((ids) => Int32Array.from(ids));
  const tokens = sentences.reduce((sum, { length }) => sum + length, 0);
  const judges = Object.entries(vectorJudges(peers));
  return runs.map((settings, run) => {
    const { model, cpu } = timed(() => fitSkipGram(sentences, peers.codes.length, settings));
    const peer = peers.runs[run];
    const qualities = judges.map(([name, judge]) => [name, [model, Float32Array.from(peer.vectors)].map(judge)]);
    const name = `${cohort}, ${tokens} tokens, size ${settings.size}`;
    return { name, cpu, peer, qualities: Object.fromEntries(qualities) };
  });
}

function report(title, results) {
  const measures = Object.keys(results[0].qualities);
  const rows = results.map(({ name, cpu, peer, qualities }) => [
    name,
    `${cpu.toFixed(2)} / ${peer.one.cpu.toFixed(2)}`,
    `${(peer.one.cpu / cpu).toFixed(2)}×`,
    ...Object.values(qualities).map((pair) => pair.map((value) => formatScore(value)).join(' / ')),
    `${peer.one.wall.toFixed(2)}, ${peer.two.wall.toFixed(2)}`,
  ]);
  console.log(`\n${title}`);
  console.log(formatTable(['', 'CPU s', 'our speed', ...measures, "peer's wall s on 1, 2 threads"], rows));
  for (const { name, cpu, peer, qualities } of results) {
    const misses = measures.filter((measure) => qualities[measure][0] < qualities[measure][1] - MAX_LOSS_OF_QUALITY);
    if (peer.one.cpu / cpu < MIN_SHARE_OF_PEER_SPEED) misses.push('speed');
    if (misses.length === 0) continue;
    console.error(`Missed on ${name}: ${misses.join(', ')}`);
    process.exitCode = 1;
  }
}

console.error('Fitting the peers...');
const peers = runPeers();
console.log(`${cpus().length} cores of ${cpus()[0].model}, Node ${process.version}. Ours / the peer's, on one thread.`);
const boosted = JOBS.boosting.map((job, i) => compareBoosting(job, peers.boosting[i]));
report(`Boosted trees / LightGBM: ${BOOSTING.trees} trees of ${BOOSTING.leaves} leaves, binning included`, boosted);
report(`Skip-gram / gensim: ${SKIP_GRAM.epochs} epochs`, compareSkipGram(JOBS.skipGram, peers.skipGram));
console.log('\npair AUROC: how well the cosine picks the pairs of codes that held_out people share at 5 times chance.');
console.log(`same letter: the share of a diagnosis's ${NEIGHBOURS} nearest diagnoses that have its ICD-10-CM letter.`);
