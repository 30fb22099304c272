// The code audit's cards on the MIMIC demo's stays, each scored by a model that never saw its patient:
// node bench/audit-cards.js [--read]. With --read it prints the findings that the figures count.

import { fileURLToPath } from 'node:url';
import { formatTable } from '../dist/evaluation/table.js';
import { auditCodes } from '../dist/findings/audit/code-audit.js';
import { parseConfig } from '../dist/platform/config.js';
import { shippedPath } from '../dist/platform/paths.js';
import { loadModel, modelOf } from '../dist/scoring/model.js';
import { loadServices } from '../dist/services/services.js';
import { readCohort } from '../dist/sources/population/cohort.js';
import { ownDiagnoses } from '../dist/tasks/code-audit.js';
import { startEngine } from '../dist/tensor/engine.js';
import { loadTerminology } from '../dist/terminology/terminology.js';
import { readRecipe, starterRecipePath } from '../dist/training/recipe.js';
import { evidenceFor, lineOf } from '../dist/views/audit/wording.js';
import { outOfFoldModels } from './audit-folds.js';

/** What counts as having each, and every code that implies it. ICD-9 codes are read as the ICD-10-CM that they map to. */
const CONDITIONS = {
  E11: { has: /\/(?:E0[89]|E1[013])/, implied: /\/(?:E0[89]|E1[013]|O24|Z79\.(?:4|8[45])|Z96\.41|T38\.3)/ },
  N18: { has: /\/N18/, implied: /\/(?:N1[89]|I1[23]|E[01]\d\.2|D63\.1|N25|Z49|Z91\.15|Z99\.2|O10\.[23])/ },
  N17: { has: /\/N17/, implied: /\/(?:N17|N99\.0|O90\.4|T79\.5|N14|K76\.7)/ },
};

const cohortNamed = (name) => readCohort(fileURLToPath(new URL(`../../shared/cohorts/${name}`, import.meta.url)));
const cohorts = [await cohortNamed('mimic-iv-demo'), await cohortNamed('nhanes')];
const engine = startEngine({ device: 'cpu' });
const terminology = loadTerminology();
const starter = await loadModel(shippedPath('models', 'code-audit'), engine);
const service = loadServices(parseConfig({}), new Map([['code-audit', starter]])).get('code-audit');

// The blend is only for outpatient visits, so the stays' scores are the same without it.
const recipe = { ...readRecipe(starterRecipePath('code-audit')), learner: 'logistic' };
const stays = [];
for (const { examples, bundle } of await outOfFoldModels(cohorts, recipe, {
  engine: { device: 'cpu' },
  progress() {},
})) {
  const model = await modelOf(bundle, engine);
  stays.push(
    ...examples.map((example) => ({ ...example, model, own: ownDiagnoses(example.timeline, example, Infinity) })),
  );
}

const audit = ({ model, timeline, at, visit }) =>
  auditCodes(model, timeline, { at, visit, codedBy: Infinity }, service);
const cardsOf = ({ findings }) => findings.slice(0, service.cardLimit);
const isAbout = (code) => (finding) => finding.key === `missing:${code}` || finding.key === `unsupported:${code}`;
const share = (count, total) => `${count} of ${total} (${Math.round((100 * count) / total)}%)`;
const print = (header, rows) => console.log(`${formatTable(header, rows)}\n`);

function show(stay, report, finding) {
  if (!process.argv.includes('--read')) return;
  const codes = stay.own.map(({ code }) => code.split('/')[1]).join(' ');
  const lines = evidenceFor(finding, report.audited, terminology).map(lineOf);
  const head = `${stay.visit.id} ${finding.key} ${finding.rule} ${finding.probability?.toFixed(2) ?? ''}`;
  console.log([head, ...lines, `Coded: ${codes}`].join('\n  '));
}

const rows = [];
for (const [code, { has, implied }] of Object.entries(CONDITIONS)) {
  const tally = { all: [0, 0], first: [0, 0], history: 0, flagged: 0 };
  for (const stay of stays.filter(({ own }) => own.some((event) => has.test(event.code)))) {
    const hidden = new Set(stay.own.filter((event) => implied.test(event.code)));
    const timeline = { ...stay.timeline, events: stay.timeline.events.filter((event) => !hidden.has(event)) };
    const report = await audit({ ...stay, timeline });
    const isFirst = !report.audited.stay.earlierDiagnoses.some((event) => has.test(event.code));
    for (const counts of isFirst ? [tally.all, tally.first] : [tally.all]) {
      counts[0] += Number(cardsOf(report).some(isAbout(code)));
      counts[1]++;
    }
    tally.history += Number(!isFirst);
  }
  const without = stays.filter(({ own }) => !own.some((event) => has.test(event.code)));
  for (const stay of without) tally.flagged += Number(cardsOf(await audit(stay)).some(isAbout(code)));
  rows.push([
    code,
    share(...tally.all),
    share(...tally.first),
    share(tally.history, tally.all[1]),
    share(tally.flagged, without.length),
  ]);
}
print(['Hidden', 'recovered', 'first occurrences', 'baseline: coded before', 'cards in stays without it'], rows);

let carded = 0;
for (const stay of stays) {
  const report = await audit(stay);
  const cards = cardsOf(report).filter((finding) => Object.keys(CONDITIONS).some((code) => isAbout(code)(finding)));
  carded += Number(cards.length > 0);
  for (const finding of cards) show(stay, report, finding);
}
console.log(`With the codes left in, ${share(carded, stays.length)} stays get a card about those three.\n`);

// The other rules need the whole starter, which has seen these stays.
const byRule = new Map();
const totals = [];
for (const stay of stays) {
  const report = await audit({ ...stay, model: starter });
  totals.push(report.findings.length);
  for (const finding of report.findings) {
    const key = `${finding.kind} ${finding.rule}`;
    byRule.set(key, (byRule.get(key) ?? 0) + 1);
    if (finding.kind !== 'edit' && !Object.keys(CONDITIONS).some((code) => isAbout(code)(finding)))
      show(stay, report, finding);
  }
}
print(
  ['Starter, codes left in', 'findings'],
  [...byRule].sort(([, a], [, b]) => b - a).map(([key, count]) => [key, String(count)]),
);
console.log(`${share(totals.filter((count) => count === 0).length, stays.length)} stays have no finding.`);
await engine.close();
