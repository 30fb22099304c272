import { settingKey } from '../../bundle/format.js';
import { isStarterFor } from '../../findings/finding.js';
import type { AuditReport } from '../../findings/audit/code-audit.js';
import type { AuditFinding, BrokenRule, Uncoded, Undocumented, Unsupported } from '../../findings/audit/finding.js';
import { releaseCaveat } from '../../findings/edits/index.js';
import { isCalibrated } from '../../findings/finding.js';
import type { Terminology } from '../../terminology/terminology.js';
import {
  type Card,
  type CardView,
  ICD10CM_SYSTEM,
  makeCard,
  type Subject,
  suggestCode,
  type Suggestion,
  suggestTask,
} from '../card.js';
import { FINDING_KEYS } from '../finding-keys.js';
import { escapeMarkdown } from '../markdown.js';
import { describeDriver, describeLimits, describeNotAssessed, describeSpread, percent } from '../phrases.js';
import { evidenceFor, lineOf, nounOf, type Query, queryOf, queryText, shownCode, summaryOf } from './wording.js';

export interface AuditCardSettings {
  readonly cardLimit: number;
  /** A physician gets the queries alone. */
  readonly audience: 'coder' | 'physician';
  readonly billingCategories: readonly string[];
}

interface Context {
  readonly report: AuditReport;
  readonly subject: Subject;
  readonly terminology: Terminology;
  readonly billingCategories: readonly string[];
}

interface Content {
  readonly paragraphs: readonly string[];
  readonly suggestions: readonly Suggestion[];
  readonly indicator: Card['indicator'];
}

const bullets = (lines: readonly string[]): string => lines.map((line) => `- ${escapeMarkdown(line)}`).join('\n');
export const isQueried = (finding: AuditFinding): finding is Undocumented | Unsupported =>
  finding.kind === 'undocumented' || finding.kind === 'unsupported';

function suggestQuery(query: Query, { indicators }: AuditFinding, subject: Subject): Suggestion {
  const sources = new Set(indicators.flatMap(({ events }) => events.slice(-3).flatMap(({ source }) => source ?? [])));
  return suggestTask('Send the drafted query to the provider', subject, {
    code: { text: 'Clinical documentation query' },
    description: queryText(query),
    ...(sources.size > 0 && {
      input: [...sources].map((reference) => ({ type: { text: 'Clinical indicator' }, valueReference: { reference } })),
    }),
  });
}

/** The provider's Condition is there already. A code goes where the site keeps its final codes, or else to a coder as a Task. */
function suggestFinalCode(code: string, { subject, terminology, billingCategories }: Context): Suggestion {
  const [category] = billingCategories;
  if (category !== undefined) {
    const bar = category.lastIndexOf('|');
    const coding = { ...(bar > 0 && { system: category.slice(0, bar) }), code: category.slice(bar + 1) };
    return suggestCode(code, subject, terminology, coding);
  }
  const display = terminology.title(`ICD10CM/${code}`) ?? code;
  const label = `Add ${code} ${display} to the claim`;
  return suggestTask(label, subject, {
    code: { text: 'Coding correction' },
    description: label,
    reasonCode: { coding: [{ system: ICD10CM_SYSTEM, code, display }] },
  });
}

function modelParagraph(finding: Undocumented | Unsupported, { report, terminology }: Context): string {
  const { probability, drivers = [], code, rule } = finding;
  if (probability === undefined) return '';
  const noun = nounOf(report.audited.visit);
  const among =
    rule === 'drug-model' ? 'people with such drugs and diagnoses have it' : `such ${noun}s are coded with it`;
  const estimate = isCalibrated(report.limits)
    ? `${percent(probability)} of ${among}`
    : 'no percentage, for the reason below';
  const reasons = drivers
    .map((driver) => describeSpread(driver, terminology) ?? describeDriver(driver, code, report.patient, terminology))
    .join('; ');
  return `**Model:** ${estimate}.${reasons && ` Raised by ${escapeMarkdown(reasons)}.`}`;
}

function queriedContent(finding: Undocumented | Unsupported, context: Context): Content {
  const { report, subject, terminology } = context;
  const lines = evidenceFor(finding, report.audited, terminology).map(lineOf);
  const nextStep =
    finding.kind === 'unsupported'
      ? 'Forechart found no supporting results or drugs, and reads no notes. Check the notes. If they give no clinical ' +
        "basis, query the provider: the code stands on the provider's statement until that changes."
      : "check the notes, and query the provider if they are silent. A code rests on the provider's statement, never on " +
        `results or drugs alone.${shownCode(finding) === 'E11' ? ' E11 stands here for any type of diabetes.' : ''}`;
  return {
    paragraphs: [
      `**Clinical indicators**\n\n${bullets(lines)}`,
      modelParagraph(finding, context),
      `**Next step:** ${nextStep}`,
    ],
    suggestions: [suggestQuery(queryOf(finding, report.audited, terminology), finding, subject)],
    indicator: finding.indicators.some(({ criterion }) => criterion) ? 'warning' : 'info',
  };
}

function uncodedContent(finding: Uncoded, context: Context): Content {
  const { report, terminology } = context;
  const { diagnosis, suggestedCodes } = finding;
  const notes = [
    suggestedCodes.length > 0
      ? `Check that it was assessed or treated at this ${nounOf(report.audited.visit)}, and that the notes say nothing more specific.`
      : 'It may replace a code that is there, or need more detail: choose the code from the notes.',
    diagnosis.translated && "The provider's term came through a map, so check the code against it.",
    diagnosis.provisional &&
      'It is documented as uncertain. For a stay it is coded only if it still was so at discharge (Official Guidelines III.C).',
    releaseCaveat(report.audited.date),
  ];
  return {
    paragraphs: [
      bullets(evidenceFor(finding, report.audited, terminology).map(lineOf)),
      `**Next step:** ${escapeMarkdown(notes.filter(Boolean).join(' '))}`,
    ],
    suggestions: suggestedCodes.map((code) => suggestFinalCode(code, context)),
    indicator: finding.isRequired ? 'warning' : 'info',
  };
}

function editContent(finding: BrokenRule, context: Context): Content {
  const { edit, rule } = finding;
  const { report, terminology } = context;
  const steps = [
    edit.add.length > 0 && `add ${edit.add.join(' and ')}`,
    edit.remove.length > 0 && `remove ${edit.remove.join(' and ')}`,
  ].filter(Boolean);
  return {
    paragraphs: [
      rule === 'ruled-out' ? bullets(evidenceFor(finding, report.audited, terminology).map(lineOf)) : '',
      escapeMarkdown(edit.explanation),
      steps.length > 0 ? `**Next step:** if the notes give no exception, ${escapeMarkdown(steps.join(', and '))}.` : '',
      escapeMarkdown(releaseCaveat(report.audited.date) ?? ''),
    ],
    // Accepting it would only add, and leave the code that it replaces.
    suggestions: edit.remove.length > 0 ? [] : edit.add.map((code) => suggestFinalCode(code, context)),
    indicator: edit.certainty === 'certain' ? 'warning' : 'info',
  };
}

/** Epic remembers overrides by this, and takes only letters and digits. */
const topicCode = (...words: string[]): string => ['CodeAudit', ...words].join('').replace(/[^A-Za-z0-9]/g, '');

function coderCard(finding: AuditFinding, context: Context, footer: readonly string[]): Card {
  const { report, terminology } = context;
  const content = isQueried(finding)
    ? queriedContent(finding, context)
    : finding.kind === 'uncoded'
      ? uncodedContent(finding, context)
      : editContent(finding, context);
  const isMissing = finding.key.startsWith('missing:');
  return makeCard({
    suggestions: content.suggestions,
    indicator: content.indicator,
    summary: summaryOf(finding, report.audited, terminology),
    paragraphs: [...content.paragraphs, ...footer],
    topic: {
      code: isMissing ? topicCode(finding.code) : topicCode(finding.kind, finding.rule, finding.code),
      display: `Code audit: ${'name' in finding ? finding.name : finding.code}`,
    },
  });
}

/** It names what to look at, and not what is suspected. */
export function querySummary({ indicators }: Undocumented | Unsupported, terminology: Terminology): string {
  const first = indicators[0]!.events.at(-1)!;
  const about = first.kind === 'diagnosis' ? 'an earlier diagnosis' : (terminology.title(first.code) ?? 'the chart');
  return `Documentation query: please review ${about}`;
}

function physicianCard(finding: Undocumented | Unsupported, { report, terminology }: Context): Card {
  const { indicators, question, choices, closing = '' } = queryOf(finding, report.audited, terminology);
  const first = finding.indicators[0]!.events.at(-1)!;
  return makeCard({
    summary: querySummary(finding, terminology),
    paragraphs: [
      `**Clinical indicators**\n\n${bullets(indicators)}`,
      `${escapeMarkdown(question)}\n\n${bullets(choices)}`,
      closing,
    ],
    topic: {
      code: topicCode('Query', first.kind === 'diagnosis' ? 'History' : first.code),
      display: 'Documentation query',
    },
  });
}

/** A card for each of the first findings. With none, a card says so if the chart was too incomplete to tell. */
export function codeAuditCards(
  report: AuditReport,
  subject: Subject,
  terminology: Terminology,
  { cardLimit, audience, billingCategories }: AuditCardSettings,
): CardView[] {
  const { findings, notAssessed, limits, model, audited } = report;
  const context = { report, subject, terminology, billingCategories };
  const viewOf = (finding: AuditFinding, card: Card): CardView => ({
    card,
    key: FINDING_KEYS.audit(finding.key),
    findings: [{ code: finding.code, probability: 'probability' in finding ? finding.probability : undefined }],
    substance: JSON.stringify([
      audited.visit.id,
      finding.kind === 'undocumented' ? finding.code : `${finding.kind} ${finding.key}`,
      finding.indicators.map(({ statement }) => statement),
    ]),
  });
  if (audience === 'physician') {
    const queries = findings.filter(isQueried).slice(0, cardLimit);
    return queries.map((finding) => viewOf(finding, physicianCard(finding, context)));
  }

  const names = notAssessed.map(({ name }) => name);
  const caveats = (withModel: boolean, outcomes: readonly string[] = []): string[] => [
    describeNotAssessed(names),
    escapeMarkdown(
      describeLimits(withModel ? limits : { ...limits, outOfRange: [] }, {
        starter: withModel && isStarterFor(model, outcomes),
      }).join(' '),
    ),
  ];
  if (findings.length === 0 && notAssessed.some(({ isLost }) => isLost)) {
    const card = makeCard({
      summary: 'Code audit incomplete: part of the chart could not be read or used',
      paragraphs: caveats(true),
      topic: { code: 'CodeAuditIncomplete', display: 'Code audit: incomplete' },
    });
    return [{ card, findings: [], substance: JSON.stringify([audited.visit.id, names]) }];
  }
  const more = findings.length - cardLimit;
  return findings.slice(0, cardLimit).map((finding, index) => {
    const overflow =
      more > 0 && index === cardLimit - 1
        ? `${more} more ${more === 1 ? 'finding is' : 'findings are'} on the worklist.`
        : '';
    const usesModel = 'probability' in finding && finding.probability !== undefined;
    const outcome = settingKey(finding.code, audited.stay.inpatient);
    return viewOf(finding, coderCard(finding, context, [...caveats(usesModel, [outcome]), overflow]));
  });
}
