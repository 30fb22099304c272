import type { VNode } from 'preact';
import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import type * as Api from '../../../views/app/api.js';
import { Switch } from '../../ui/controls.js';
import { day, demographics, localTime } from '../../ui/format.js';
import { useLoad, useWide } from '../../ui/hooks.js';
import { Await } from '../../ui/states.js';
import { Codes } from '../codes.js';
import { api } from '../session.js';
import { FindingSection } from './findings.js';
import { Gaps, unreadIn } from './gaps.js';
import { Labs } from './labs.js';
import { periodsOf } from './periods.js';
import { Records, type Selection } from './records.js';
import { Source } from './source.js';
import { Timeline } from './timeline.js';

type Tab = 'findings' | 'timeline' | 'labs' | 'codes' | 'gaps';

const HISTORY_DELAY_MS = 150;

/** What calls for action comes first. */
const SECTION_ORDER: Api.Section['kind'][] = ['warning', 'code-audit', 'next-visit', 'onset'];

/** The service whose card was followed comes before all. */
function inOrder(sections: readonly Api.Section[], openedFrom: string | undefined): Api.Section[] {
  const rank = ({ service, findings }: Api.Section): number =>
    service === openedFrom ? 0 : findings.some(({ raised }) => raised) ? 1 : 2;
  return sections
    .filter(({ status }) => status !== 'silent')
    .sort((a, b) => rank(a) - rank(b) || SECTION_ORDER.indexOf(a.kind) - SECTION_ORDER.indexOf(b.kind));
}

interface CaseProps {
  readonly page: Api.PatientPage;
  readonly needsBanner: boolean;
  /** A visit that the user chose in place of the launch's. */
  readonly encounter?: string;
  readonly onEncounter: (id?: string) => void;
  readonly onRefresh: () => void;
}

function Case({ page, needsBanner, encounter, onEncounter, onRefresh }: CaseProps): VNode {
  const { patient, unread, unmapped, timeline } = page;
  const wide = useWide();
  const records = useMemo(() => new Records(timeline, page.at), []);
  const focus = encounter ? undefined : page.focus;
  // Risks are of the present, so only the audit has anything to say of an earlier visit.
  const sections = inOrder(page.sections, focus?.service).filter(({ kind }) => !encounter || kind === 'code-audit');
  const encounterId = page.encounterId ?? sections.find((section) => section.encounterId)?.encounterId;
  const visit = timeline.visits.find(({ id }) => id === encounterId);
  const periods = useMemo(() => periodsOf(records, encounterId), []);
  // It reads the whole chart again, so it waits until this page is drawn.
  const history = useLoad(async (signal) => {
    await new Promise((drawn) => setTimeout(drawn, HISTORY_DELAY_MS));
    return api<Api.RiskHistory>('api/patient/history', { query: { encounter }, signal });
  }, []);

  const findings = sections.flatMap((section) => section.findings);
  const wanted = focus?.finding;
  const isGone = wanted !== undefined && !findings.some(({ key }) => key === wanted);
  const [openKey, setOpenKey] = useState(focus ? wanted : findings.find(({ raised }) => raised)?.key);
  const [chosenTab, setTab] = useState<Tab>('findings');
  const [period, setPeriod] = useState(periods.find(({ value }) => value === 'stay') ?? periods[0]!);
  const [search, setSearch] = useState('');
  const [selection, setSelection] = useState<Selection>();
  const [category, setCategory] = useState<string>();
  const tab = wide && chosenTab === 'findings' ? 'timeline' : chosenTab;

  // In a side panel, the button that was pressed goes out of sight with its tab.
  const side = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    if (!wide && (selection?.pointer ?? category)) side.current?.focus({ preventScroll: true });
  }, [selection?.pointer, category]);

  function select(next?: Selection): void {
    if (next && !records.within(next.shown, period.domain)) setPeriod(periods[0]!);
    if (!next) side.current!.focus({ preventScroll: true });
    setSelection(next);
  }

  function point(title: string, pointer: Api.Pointer): void {
    const next = records.select(title, pointer);
    if (tab !== 'labs' || !timeline.labs.some(({ entries }) => entries.includes(next.shown))) setTab('timeline');
    select(next);
  }

  function showCodes(under: string): void {
    setCategory(under);
    setTab('codes');
  }

  const gaps = unread.length + unmapped.length;
  const tabs = [
    ...(wide ? [] : [{ value: 'findings', title: 'Findings' } as const]),
    { value: 'timeline', title: 'Timeline' },
    { value: 'labs', title: 'Labs' },
    { value: 'codes', title: 'Codes' },
    { value: 'gaps', title: gaps > 0 ? `Gaps (${gaps})` : 'Gaps' },
  ] as const;
  const tabBar = <Switch<Tab> look="tabs" label="View" options={tabs} value={tab} onChange={setTab} />;
  const chart = { records, domain: period.domain, search: search.trim().toLowerCase(), selection, onSelect: select };
  const isChart = tab === 'timeline' || tab === 'labs';

  return (
    <div class="case">
      {/* The name stays even where the EHR has a banner, so that nobody can take one patient's findings for another's. */}
      <header class="banner">
        <div>
          <h1 title={patient.name}>{patient.name ?? `Patient ${patient.id}`}</h1>
          {needsBanner && <p class="soft">{demographics(patient)}</p>}
        </div>
        <p class="soft context">
          {visit && `${visit.title}, ${day(visit.start)} · `}Read {localTime(page.at)}
        </p>
        <button class="small" onClick={onRefresh}>
          Refresh
        </button>
      </header>
      <div class="notices">
        {encounter && (
          <p class="notice">
            This is the code audit of the visit that you chose.{' '}
            <button class="link" onClick={() => onEncounter()}>
              Back to all findings
            </button>
          </p>
        )}
        {isGone && <p class="notice">The card's finding is no longer raised. The chart may have changed since.</p>}
        {unreadIn(page).length > 0 && (
          <p class="notice">
            Part of the chart could not be read.{' '}
            <button class="link" onClick={() => setTab('gaps')}>
              See what
            </button>
          </p>
        )}
      </div>
      {!wide && tabBar}
      <div class="findings scroll" hidden={!wide && tab !== 'findings'}>
        {sections.map((section) => (
          <FindingSection
            key={section.service}
            {...{ section, history, openKey }}
            chosen={selection?.pointer}
            onOpen={setOpenKey}
            onPoint={point}
            onCodes={showCodes}
          />
        ))}
      </div>
      {tab !== 'findings' && (
        <div class="side" ref={side} tabIndex={-1}>
          {wide && tabBar}
          {isChart && (
            <div class="tools">
              <input
                type="search"
                aria-label="Filter by name or code"
                placeholder="Filter"
                value={search}
                onInput={({ currentTarget }) => setSearch(currentTarget.value)}
              />
              {periods.length > 1 && (
                <Switch
                  label="Period"
                  options={periods}
                  value={period.value}
                  onChange={(chosen) => setPeriod(periods.find(({ value }) => value === chosen)!)}
                />
              )}
            </div>
          )}
          {tab === 'timeline' && <Timeline {...chart} />}
          {tab === 'labs' && <Labs {...chart} />}
          {tab === 'gaps' && <Gaps {...page} />}
          {tab === 'codes' && (
            <div class="scroll padded">
              <Codes key={category} category={category} date={visit?.end === undefined ? undefined : day(visit.end)} />
            </div>
          )}
          {isChart && selection && (
            <Source {...{ records, selection, encounterId }} onSelect={select} onAssess={onEncounter} />
          )}
        </div>
      )}
    </div>
  );
}

export function PatientPage({ session: { needsBanner } }: { session: Api.Session }): VNode {
  const [encounter, setEncounter] = useState<string>();
  const loaded = useLoad(
    (signal) => api<Api.PatientPage>('api/patient', { query: { encounter }, signal }),
    [encounter],
  );
  return (
    <Await loaded={loaded} what="Reading the chart">
      {(page) => <Case {...{ page, needsBanner, encounter }} onEncounter={setEncounter} onRefresh={loaded.reload} />}
    </Await>
  );
}
