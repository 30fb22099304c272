// Times each service and $predict beside a bare Express server that only parses the same body.
// Each server has its own process. Calls are made one at a time on one connection, in alternating rounds.

import { fork, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { Agent, request } from 'node:http';
import { cpus, tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { prefetchFor } from '../dist/demo/prefetch.js';
import { shippedPath } from '../dist/platform/paths.js';
import { generatedChart, mimicChart } from './hook-charts.js';

const SIZES = process.argv.length > 2 ? process.argv.slice(2).map(Number) : [25, 250, 2500];
const ROUNDS = 10;
const agent = new Agent({ keepAlive: true, maxSockets: 1 });

async function post(url, body) {
  const call = request(url, { method: 'POST', agent, headers: { 'content-type': 'application/json' } }).end(body);
  const [response] = await once(call, 'response');
  const answer = await text(response);
  if (response.statusCode !== 200) throw new Error(answer);
  return answer;
}

/** The median milliseconds a call for each URL. The first rounds only warm the servers up. */
async function medians(urls, body, callsPerRound) {
  const times = urls.map(() => []);
  for (let round = -ROUNDS; round < ROUNDS; round++) {
    for (const [index, url] of urls.entries()) {
      for (let call = 0; call < callsPerRound; call++) {
        const started = performance.now();
        await post(url, body);
        if (round >= 0) times[index].push(performance.now() - started);
      }
    }
  }
  return times.map((all) => all.sort((a, b) => a - b)[all.length >> 1]);
}

const dataDir = mkdtempSync(join(tmpdir(), 'forechart-bench-'));
const serve = [shippedPath('dist/cli/main.js'), 'serve', '--port', '0', '--data-dir', dataDir];
const forechart = spawn(process.execPath, [...process.execArgv, ...serve], { stdio: ['ignore', 'pipe', 'inherit'] });
const floor = fork(new URL('express-floor.js', import.meta.url));
try {
  const [[firstLine], [floorUrl]] = await Promise.all([once(forechart.stdout, 'data'), once(floor, 'message')]);
  forechart.stdout.resume();
  const [url] = /http:[^"]+/.exec(firstLine);
  const { services } = await (await fetch(`${url}/cds-services`)).json();

  const oncePerService = services.filter(({ id }, index) => services.findIndex((other) => other.id === id) === index);

  const rows = [];
  async function measure(name, chart, resources, path, content) {
    const body = Buffer.from(JSON.stringify(content));
    const { cards } = JSON.parse(await post(url + path, body));
    const [ours, express] = await medians([url + path, floorUrl], body, Math.min(100, Math.ceil(25_000 / resources)));
    const [ms, expressMs, ratio] = [ours, express, ours / express].map((number) => Number(number.toFixed(2)));
    rows.push({
      call: name,
      chart,
      resources,
      kB: Math.round(body.length / 1000),
      cards: cards?.length,
      ms,
      expressMs,
      ratio,
    });
  }

  for (const [chart, make] of Object.entries({ generated: generatedChart, MIMIC: mimicChart })) {
    for (const size of SIZES) {
      for (const { id, hook, prefetch: templates } of oncePerService) {
        const types = new Set(Object.values(templates).map((template) => template.split(/[/?]/)[0]));
        const { resources, context } = make(size, types);
        const prefetch = prefetchFor(resources, templates, context);
        await measure(id, chart, size, `/cds-services/${id}`, {
          hook,
          hookInstance: crypto.randomUUID(),
          context,
          prefetch,
        });
        if (id !== 'likely-diagnoses') continue;
        const bundle = {
          resourceType: 'Bundle',
          type: 'collection',
          entry: resources.map((resource) => ({ resource })),
        };
        const at = resources.find((resource) => resource.id === context.encounterId).period.end;
        await measure('$predict', chart, size, `/fhir/$predict?task=next-visit&at=${encodeURIComponent(at)}`, bundle);
      }
    }
  }
  console.log(`${cpus().length} × ${cpus()[0].model}, Node ${process.version}`);
  console.table(rows);
} finally {
  agent.destroy();
  floor.kill();
  forechart.kill();
  await once(forechart, 'exit');
  rmSync(dataDir, { recursive: true });
}
