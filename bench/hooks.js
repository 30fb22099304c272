// The parts of the benchmark that call the server: one call at a time, at peak load, at half of it, and with a huge chart.

import { availableParallelism } from 'node:os';
import { setTimeout } from 'node:timers/promises';
import { formatCount } from '../dist/platform/counts.js';
import { mimicPool, requestFor, samplePool, SERVICES } from './hook-charts.js';
import { closedLoop, openLoop, percentile, prepare } from './hook-load.js';

export const CHART_SIZES = [25, 250, 2500];
const [SMALL, USUAL] = CHART_SIZES;
const HUGE = 20_000;
const CALLS = [...SERVICES, '$predict'];
const CONNECTIONS = 8 * availableParallelism();

const ms = (value) => `${value.toFixed(value < 100 ? 2 : 0)} ms`;
const times = (ours, other) => `${(ours / other).toFixed(1)}×`;
const whole = (value) => formatCount(Math.round(value));
const median = (values) => percentile(values, 50);
const tail = (values) => [ms(median(values)), ms(percentile(values, 99))];
/** The floor gives no cards. */
const anyAnswer = (request) => ({ ...request, expected: '' });

/** Runs each `[server, request]` in turn, round after round, and gives each one's rounds. The first only warms up. */
async function alternate(pairs, rounds, options) {
  const results = pairs.map(() => []);
  for (let round = 0; round <= rounds; round++) {
    for (const [i, [server, request]] of pairs.entries()) results[i].push(await closedLoop(server, request, options));
  }
  return results.map((all) => all.slice(1));
}

const medianTime = (rounds) => median(rounds.flatMap((round) => round.times));
const medianRate = (rounds) => median(rounds.map((round) => round.perSecond));

/** Forechart and the floor, after enough of every call for V8 to have compiled them. Each thread compiles for itself. */
async function warmServers({ servers, timeScale }, pools = [samplePool]) {
  const [forechart, express] = await Promise.all([servers.forechart(), servers.express()]);
  for (const pool of pools) {
    for (const call of CALLS) {
      const [small, usual] = [SMALL, USUAL].map((size) => prepare(requestFor(call, size, pool)));
      await closedLoop(forechart, usual, { seconds: 2 * timeScale, connections: CONNECTIONS });
      await Promise.all([
        closedLoop(forechart, small, { seconds: 2 * timeScale }),
        closedLoop(express, anyAnswer(small), { seconds: timeScale }),
      ]);
    }
  }
  /** The median milliseconds of a lone call, and the floor's. */
  const timeAlone = async (request, seconds) => {
    const pairs = [
      [forechart, request],
      [express, anyAnswer(request)],
    ];
    return (await alternate(pairs, 4, { seconds: seconds * timeScale })).map(medianTime);
  };
  return { forechart, express, timeAlone };
}

export async function* calls(run) {
  const pools = { generated: samplePool, MIMIC: await mimicPool() };
  const { timeAlone } = await warmServers(run, Object.values(pools));
  const rows = [];
  for (const call of CALLS) {
    for (const [name, pool] of Object.entries(pools)) {
      const row = [`\`${call}\``, name];
      for (const size of CHART_SIZES) {
        const [ours, floor] = await timeAlone(prepare(requestFor(call, size, pool)), 0.2);
        row.push(`${ms(ours)}, ${times(ours, floor)}`);
      }
      rows.push(row);
    }
  }
  yield [['Call', 'Chart', ...CHART_SIZES.map((size) => `${formatCount(size)} resources`)], rows];
}

export async function* load(run) {
  if (!process.env.PYTHON) throw new Error('Set PYTHON to an interpreter that has bench/requirements.txt.');
  const peer = await run.servers.peer(process.env.PYTHON);
  const express = await run.servers.express(availableParallelism());
  const { forechart } = await warmServers(run);
  const rows = [];
  for (const service of SERVICES) {
    for (const size of [SMALL, USUAL]) {
      const request = prepare(requestFor(service, size));
      // HealthChain answers a handler's failure with a 200 and no cards.
      const pairs = [
        [forechart, request],
        [peer, { ...request, expected: '- Outcome' }],
        [express, anyAnswer(request)],
      ];
      const options = { seconds: 0.6 * run.timeScale, connections: CONNECTIONS };
      const [ours, theirs, floor] = (await alternate(pairs, 3, options)).map(medianRate);
      rows.push([
        `\`${service}\``,
        String(size),
        whole(ours),
        whole(theirs),
        times(ours, theirs),
        `${whole(floor)}, ${times(floor, theirs)}`,
      ]);
    }
  }
  yield [['Service', 'Resources', 'Forechart, calls a second', 'HealthChain', 'Ratio', 'Express, and its ratio'], rows];
}

export async function* latency(run) {
  const { forechart, express } = await warmServers(run);
  const rows = [];
  for (const call of CALLS) {
    for (const size of [SMALL, USUAL]) {
      const request = prepare(requestFor(call, size));
      const peak = { seconds: 2 * run.timeScale, connections: CONNECTIONS };
      const perSecond = medianRate((await alternate([[forechart, request]], 1, peak))[0]) / 2;
      const atHalf = (server, bytes, seconds) =>
        openLoop(server, bytes, { seconds: seconds * run.timeScale, perSecond });
      // V8 compiles anew when the traffic changes its pattern.
      await atHalf(forechart, request, 2);
      const ours = await atHalf(forechart, request, 4);
      const floor = await atHalf(express, anyAnswer(request), 1);
      const ratio = times(percentile(ours, 99), median(ours));
      rows.push([`\`${call}\``, String(size), whole(perSecond), ...tail(ours), ratio, tail(floor).join(', ')]);
    }
  }
  yield [['Call', 'Resources', 'Calls a second', 'p50', 'p99', 'p99 ÷ p50', "Express's p50, p99"], rows];
}

export async function* large(run) {
  const { forechart, timeAlone } = await warmServers(run);
  const rows = [];
  for (const call of CALLS) {
    const request = prepare(requestFor(call, HUGE));
    const [ours, floor] = await timeAlone(request, 0);
    rows.push([`\`${call}\``, (request.bytes.length / 1e6).toFixed(1), ms(ours), ms(floor), times(ours, floor)]);
  }
  yield [['Call', 'MB', `${formatCount(HUGE)} resources`, 'Express', 'Ratio'], rows];

  const [small, huge] = [SMALL, HUGE].map((size) => prepare(requestFor('likely-diagnoses', size)));
  const seconds = Math.ceil(4 * run.timeScale);
  const smallCalls = () => openLoop(forechart, small, { seconds, perSecond: 100 });
  const hugeCalls = Array.from({ length: seconds }, (_, second) => async () => {
    await setTimeout(1000 * second + 100);
    await closedLoop(forechart, huge, { seconds: 0 });
  });
  const alone = await smallCalls();
  const [beside] = await Promise.all([smallCalls(), ...hugeCalls.map((call) => call())]);
  const row = (name, values) => [name, ...tail(values), ms(Math.max(...values))];
  yield [
    ['Small calls', 'p50', 'p99', 'Slowest'],
    [row('alone', alone), row('beside one such chart a second', beside)],
  ];
}
