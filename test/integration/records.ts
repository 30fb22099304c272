import { readdirSync, readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { shippedPath } from '../../src/platform/paths.js';

const linesOf = (path: string): any[] =>
  gunzipSync(readFileSync(path))
    .toString()
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

const MIMIC = shippedPath('../shared/records/mimic-iv-demo-fhir');

export const mimicStays = () => linesOf(`${MIMIC}/MimicEncounter.ndjson.gz`);

export const mimicResources = () =>
  readdirSync(MIMIC)
    .filter((name) => name.endsWith('.ndjson.gz'))
    .flatMap((name) => linesOf(`${MIMIC}/${name}`));

/** Each patient's resources. */
export const syntheaCharts = (): any[][] =>
  linesOf(shippedPath('../shared/records/synthea-fhir/bundles.ndjson.gz'))
    .map(({ entry }) => entry.map(({ resource }: any) => resource))
    .filter((resources) => resources.some(({ resourceType }: any) => resourceType === 'Patient'));
