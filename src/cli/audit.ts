// The part of `forechart score` that audits past encounters.

import { formatTable } from '../evaluation/table.js';
import type { Config } from '../platform/config.js';
import { formatCount } from '../platform/counts.js';
import { ForechartError } from '../platform/errors.js';
import { writeWhole } from '../platform/files.js';
import { parseAsOf, parseSpan } from '../platform/time.js';
import { auditEach, findingLines, FINDINGS_HEADER } from '../population/audit.js';
import type { Model } from '../scoring/model.js';
import { loadServices } from '../services/services.js';
import type { AuditRecord } from '../store/audit-record.js';
import { Store } from '../store/store.js';
import { clientId } from '../store/user.js';
import type { Terminology } from '../terminology/terminology.js';
import type { Timeline } from '../timeline/timeline.js';
import { refuse } from './recipe-flags.js';

export interface AuditOptions {
  readonly findings?: string;
  readonly worklist?: true;
  readonly since?: string;
  readonly outpatient?: true;
  readonly dataDir?: string;
  readonly client?: string;
  readonly tenant?: string;
}

export type Audit = (
  model: Model,
  people: AsyncIterable<readonly Timeline[]>,
  terminology: Terminology,
) => Promise<void>;

/** Checks the options before anything is read. Undefined if they ask for no audit. */
export function planAudit(options: AuditOptions, at: number, task: string, config: Config): Audit | undefined {
  const { findings, worklist, since, outpatient, dataDir, client, tenant } = options;
  if (task !== 'code-audit') refuse(task, { '--findings': findings, '--worklist': worklist });
  if (!worklist) refuse('use without --worklist', { '--client': client, '--tenant': tenant });
  if (!findings && !worklist) {
    refuse('use without --findings or --worklist', { '--since': since, '--outpatient': outpatient });
    return undefined;
  }
  if (worklist && dataDir === undefined && config.databaseUrl === undefined) {
    throw new ForechartError('invalid-input', '--worklist needs --data-dir, or a databaseUrl in the config');
  }
  const from = since === undefined ? -Infinity : (parseSpan(since)?.first ?? parseAsOf(since, '--since'));
  if (from > at) throw new ForechartError('invalid-input', '--since is after --at');
  const scope = { since: from, at, outpatient: outpatient === true };
  const owner = worklist ? ownerOf(options, config) : '';

  return async (model, people, terminology) => {
    const service = loadServices(config, new Map([[model.task, model]])).get('code-audit')!;
    if (service.task !== 'code-audit')
      throw new ForechartError('invalid-config', 'The service code-audit has another task');
    const store = worklist && (await Store.open({ dataDir, databaseUrl: config.databaseUrl }));
    const tally = emptyTally();
    async function* lines(): AsyncGenerator<string> {
      yield FINDINGS_HEADER;
      for await (const records of auditEach(
        model,
        people,
        scope,
        service as typeof service & { task: 'code-audit' },
        terminology,
      )) {
        records.forEach((record) => count(tally, record));
        const changes = await store?.worklist.recordAll(owner, records, Date.now());
        for (const change of ['added', 'updated', 'closed'] as const) tally[change] += changes?.[change] ?? 0;
        yield records.flatMap(findingLines).join('');
      }
    }
    try {
      if (findings) await writeWhole(findings, lines());
      else for await (const text of lines()) void text;
    } finally {
      await store?.close();
    }
    report(tally, options);
  };
}

/** Findings are kept by the EHR that they are from, and a bulk audit must meet those of its hooks. */
function ownerOf({ client, tenant }: AuditOptions, { clients }: Config): string {
  if (clients.length === 0 && client === undefined && tenant === undefined) return '';
  const named =
    client === undefined && clients.length === 1 ? clients[0] : clients.find(({ issuer }) => issuer === client);
  if (!named) {
    const issuers = clients.map(({ issuer }) => issuer).join(', ') || 'none';
    throw new ForechartError('invalid-input', `--client must be the issuer of one of the config's clients: ${issuers}`);
  }
  if (named.tenants && !named.tenants.includes(tenant ?? '')) {
    throw new ForechartError('invalid-input', `--tenant must be one of that client's: ${named.tenants.join(', ')}`);
  }
  return clientId(named.issuer, tenant);
}

type Tally = Record<'encounters' | 'coded' | 'flagged' | 'added' | 'updated' | 'closed', number> & {
  readonly byRule: Map<string, number>;
};

function emptyTally(): Tally {
  return { encounters: 0, coded: 0, flagged: 0, added: 0, updated: 0, closed: 0, byRule: new Map() };
}

function count(tally: Tally, { codes, findings }: AuditRecord): void {
  tally.encounters++;
  tally.coded += Number(codes !== undefined);
  tally.flagged += Number(findings.length > 0);
  for (const { kind, rule } of findings)
    tally.byRule.set(`${kind} ${rule}`, (tally.byRule.get(`${kind} ${rule}`) ?? 0) + 1);
}

function report(
  { encounters, coded, flagged, byRule, added, updated, closed }: Tally,
  { findings, worklist, outpatient }: AuditOptions,
): void {
  const rows = [...byRule].sort(([, a], [, b]) => b - a).map(([key, total]) => [...key.split(' '), formatCount(total)]);
  if (rows.length > 0) console.log(`${formatTable(['kind', 'rule', 'findings'], rows)}\n`);
  console.log(
    `Encounters audited: ${formatCount(encounters)}. With final codes: ${formatCount(coded)}. With a finding: ${formatCount(flagged)}.`,
  );
  if (encounters === 0 && !outpatient) console.log('Only stays are audited, unless you give --outpatient.');
  if (encounters > 0 && coded === 0) {
    console.log(
      "With no final codes by --at, only undocumented conditions are raised. If they are Conditions, set the service's billingCategories.",
    );
  }
  if (findings) console.log(`Wrote the findings to ${findings}`);
  if (worklist)
    console.log(
      `Worklist: ${formatCount(added)} added, ${formatCount(updated)} updated, ${formatCount(closed)} closed.`,
    );
}
