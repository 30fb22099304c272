import { Command } from 'commander';

interface Options {
  at?: string;
  encounter?: string;
  patient?: string;
  config?: string;
  json?: boolean;
}

async function predict(path: string, options: Options): Promise<void> {
  const [
    { parseAsOf },
    { readPatientFiles },
    { toTimeline },
    { reviewChart },
    { loadModels, loadServices },
    { renderReview },
    { loadSite },
  ] = await Promise.all([
    import('../platform/time.js'),
    import('../sources/fhir/files.js'),
    import('../sources/fhir/to-timeline.js'),
    import('../server/review.js'),
    import('../server/services.js'),
    import('../views/review.js'),
    import('./site.js'),
  ]);
  const now = Date.now();
  const at = options.at === undefined ? undefined : parseAsOf(options.at, '--at');
  const encounterId = options.encounter?.replace(/^Encounter\//, '');
  const { config, terminology } = loadSite(options.config);
  const services = loadServices(config, loadModels(config));

  const choice = { patientId: options.patient?.replace(/^Patient\//, ''), encounterId };
  const { patientId, chart, gaps } = await readPatientFiles(path, choice);
  const timeline = toTimeline(chart, { patientId, terminology, now, gaps });
  const review = reviewChart(services.values(), terminology, timeline, { now, at, encounterId });
  console.log(options.json ? JSON.stringify(review, null, 2) : renderReview(review));
}

export function predictCommand(): Command {
  return new Command('predict')
    .description("print one patient's cards")
    .argument('<file>', 'a FHIR Bundle, an NDJSON file, or a folder of these (gzipped or not)')
    .option('--at <date>', 'use only what was known by this date (the end of that day, UTC) or instant; default: now')
    .option('--encounter <id>', 'the likely diagnoses as this encounter began, and its code audit')
    .option('--patient <id>', 'the patient, when the input has several')
    .option('--config <file>', "the config file, for a site's models, services and code maps")
    .option('--json', 'print JSON')
    .action(predict);
}
