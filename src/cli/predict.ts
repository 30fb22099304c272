import { Command } from 'commander';
import { dataDirOption } from './options.js';

interface Options {
  at?: string;
  encounter?: string;
  patient?: string;
  config?: string;
  dataDir?: string;
  json?: boolean;
}

async function predict(path: string, options: Options): Promise<void> {
  const { parseAsOf } = await import('../platform/time.js');
  const { loadModels, terminologyOf } = await import('../services/models.js');
  const { reviewChart } = await import('../services/review.js');
  const { loadServices } = await import('../services/services.js');
  const { readPatient } = await import('../sources/population/patient.js');
  const { startEngine } = await import('../tensor/engine.js');
  const { renderReview } = await import('../views/review.js');
  const { assertDataDir } = await import('./bundles.js');
  const { loadSite } = await import('./site.js');

  const now = Date.now();
  const at = options.at === undefined ? undefined : parseAsOf(options.at, '--at');
  const encounterId = options.encounter?.replace(/^Encounter\//, '');
  const { config, environment, ...site } = loadSite(options.config);
  assertDataDir(options.dataDir);
  const models = await loadModels(config, startEngine({ device: 'cpu' }), environment, options.dataDir);
  const terminology = terminologyOf(models, site.terminology);
  const services = loadServices(config, models);

  const timeline = await readPatient(
    path,
    { patientId: options.patient?.replace(/^Patient\//, ''), encounterId },
    terminology,
    now,
  );
  const review = await reviewChart(services.values(), terminology, timeline, { now, at, encounterId });
  console.log(options.json ? JSON.stringify(review, null, 2) : renderReview(review));
}

export function predictCommand(): Command {
  return new Command('predict')
    .description("print one patient's cards")
    .argument(
      '<file>',
      'FHIR (a Bundle, an NDJSON file, or a folder of these, gzipped or not), or an OMOP or MEDS folder',
    )
    .option('--at <date>', 'use only what was known by this date (the end of that day, UTC) or instant; default: now')
    .option('--encounter <id>', 'the likely diagnoses as this encounter began, and its code audit')
    .option('--patient <id>', 'the patient, when the input has several')
    .option('--config <file>', "the config file, for a site's models, services and code maps")
    .addOption(dataDirOption())
    .option('--json', 'print JSON')
    .action(predict);
}
