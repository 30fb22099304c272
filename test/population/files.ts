import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { parse } from 'csv-parse/sync';

export const lines = (resources: any[]) => resources.map((resource) => `${JSON.stringify(resource)}\n`).join('');

export function writeFiles(dir: string, files: Record<string, string | Buffer>): string {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    writeFileSync(join(dir, name), content);
  }
  return dir;
}

/** A chart of the patient `p`, as another patient's. */
export const chartOf = (id: string, chart: any[]): any[] =>
  chart.map((resource) =>
    resource.resourceType === 'Patient'
      ? { ...resource, id }
      : { ...resource, id: `${id}-${resource.id}`, subject: { reference: `Patient/${id}` } },
  );

export const readCsv = (path: string): any[] => parse(readFileSync(path), { columns: true });
