// The validation report as one file, with no script, that asks nothing of any host.

import { formatPercent } from '../../evaluation/table.js';
import {
  type Figures,
  MIN_CELL,
  type Outcome,
  ROUNDED_TO,
  type Validation,
  type ValidationReport,
} from '../../evaluation/validation/report.js';
import * as tables from '../../evaluation/validation/tables.js';
import { type Markup, markup } from '../markup.js';
import { calibrationPlot, netBenefitPlot } from './plots.js';

const STYLE = markup`
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2630; background: #fff; max-width: 960px; margin: 0 auto; padding: 36px 24px; }
h1 { font-size: 28px; line-height: 1.2; margin: 2px 0 6px; } h2 { font-size: 21px; margin: 44px 0 6px; padding-top: 14px; border-top: 2px solid #1c2630; }
h3, caption, figcaption { font-size: 15px; font-weight: 650; text-align: left; } h3 { margin: 22px 0 4px; } caption { padding-bottom: 2px; }
p { margin: 6px 0; } a { color: #14598a; } .quiet, .key, dt, thead th { color: #505c68; } .quiet, .key { font-size: 13px; }
.kicker { font-size: 13px; letter-spacing: .06em; text-transform: uppercase; color: #14598a; font-weight: 650; margin: 0; }
nav { font-size: 13px; display: flex; flex-wrap: wrap; gap: 2px 16px; margin-top: 12px; }
.table { overflow-x: auto; margin: 22px 0 4px; } table { border-collapse: collapse; width: 100%; font-size: 13.5px; font-variant-numeric: tabular-nums; }
th, td { text-align: left; vertical-align: top; padding: 4px 14px 4px 0; font-weight: 400; border-top: 1px solid #e1e5e9; }
thead th { font-size: 12px; font-weight: 600; vertical-align: bottom; border: 0; border-bottom: 1px solid #98a3ad; }
tr.more > :empty:not(:last-child) { border: 0; } td span { color: #505c68; font-size: 12px; } td.figure { white-space: nowrap; }
tr.marked { background: #eaf2f8; } tr.marked > * { font-weight: 600; } tr.suspect { background: #fdf0e6; }
.warnings { background: #fdf6ea; border-left: 4px solid #b96a00; padding: 10px 16px; margin: 22px 0; } .warnings h3 { margin: 0; }
.warnings ul { margin: 4px 0; padding-left: 18px; font-size: 14px; } .warnings li { margin: 3px 0; }
.pair { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(300px, 100%), 1fr)); gap: 0 36px; } figure { margin: 22px 0 0; }
figure > svg { width: 100%; display: block; } text { font-size: 11.5px; fill: #505c68; } polyline { fill: none; stroke-linejoin: round; }
.grid { stroke: #e9ecef; } .ideal { stroke: #505c68; stroke-dasharray: 2 3; } .reach { stroke: #14598a; opacity: .5; stroke-width: 1.5; }
polyline.model { stroke: #14598a; stroke-width: 2; } circle.model { fill: #14598a; }
polyline.other { stroke: #b0520e; stroke-width: 1.5; stroke-dasharray: 7 4; } circle.other { fill: #fff; stroke: #b0520e; }
.key { display: flex; flex-wrap: wrap; gap: 0 16px; justify-content: center; margin: 0; } .key svg { width: 26px; height: 8px; margin-right: 6px; }
dl { display: grid; grid-template-columns: 11em 1fr; gap: 6px 16px; font-size: 13.5px; } dt { font-weight: 600; } dd { margin: 0; }
@page { margin: 16mm 14mm; }
@media print { body { padding: 0; max-width: none; zoom: .8; print-color-adjust: exact; } nav { display: none; } .table { overflow: visible; }
  h2, h3, caption { break-after: avoid; } tr, figure, .short, .warnings li { break-inside: avoid; } .outcome { break-before: page; } }
`;

const MAX_UNBROKEN_ROWS = 14;

const CARDS: Record<Validation['kind'], string> = {
  'next-visit':
    "A visit has a card when any code passes, within the card's limit on codes. Precision is the share of those codes that the visit got. Cards also hold back sensitive and lapsed codes, so fewer are shown.",
  onset:
    "A card needs a risk in the model's top share and the service's multiple of the usual one at that age. Precision is the share of cards that the onset followed.",
  warning:
    "A card needs a risk in the model's top share, or frequent use last year. Precision is the share of cards that the outcome followed.",
  'code-audit':
    'A flag becomes a card only where the visit lacks the code, and the chart shows grounds, so fewer are shown. Precision is the share of flags that were coded. Only a review of charts can say how many cards are right.',
};

const METHODS = {
  Intervals: 'In brackets, at 95%. They allow for one person having many predictions.',
  AUROC:
    'The chance that a case outscores a non-case; 0.5 is a coin toss. Where labels are taken together, knowing which are common earns much of it, so read it beside the baselines.',
  AUPRC: 'The mean precision over the cases. Chance gives the share that are cases.',
  'Expected / observed': 'The sum of the probabilities over the number of cases. Above 1, the model predicts too many.',
  'Calibration slope': '1 is right. Under 1, high risks are too high and low ones too low.',
  'Net benefit':
    "Cases found per 100 predictions, less the false flags weighed by the threshold's odds. The model is worth using at the thresholds where its line is highest.",
  Explanations:
    'Shapley values, before calibration, of a sample of cases and one of others. They are associations, not causes.',
  Privacy: `No patient is named. A count of 1 to ${MIN_CELL - 1} people is shown as <${MIN_CELL}, a count of their visits or cases as ${tables.HIDDEN}, and a figure that rests on so few as ${tables.WITHHELD}. Other counts are rounded to ${ROUNDED_TO}, so they may not add up.`,
};

function cellOf(text: string): Markup {
  const [, figure, rest] = /^([−+]?[\d.]+%?) (\(.*\))$/.exec(text) ?? [];
  return figure
    ? markup`<td class="${/\d to /.test(rest!) && 'figure'}">${figure} <span>${rest}</span></td>`
    : markup`<td>${text}</td>`;
}

function table(
  caption: string,
  { header, rows }: tables.Table,
  classOf: (row: number) => string | false = () => false,
): Markup {
  const body = rows.map(
    ([first, ...cells], row) =>
      markup`<tr class="${classOf(row) || (!first && 'more')}">${first ? markup`<th scope="row">${first}</th>` : markup`<td></td>`}${cells.map(cellOf)}</tr>\n`,
  );
  return markup`<div class="table ${rows.length <= MAX_UNBROKEN_ROWS && 'short'}" tabindex="0"><table><caption>${caption}</caption>
<thead><tr>${header.map((title) => markup`<th scope="col">${title}</th>`)}</tr></thead><tbody>${body}</tbody></table></div>`;
}

const note = (text: string): Markup => markup`<p class="quiet">${text}</p>`;

function figuresOf(name: string, figures: Figures, validation: Validation, before?: Figures): Markup {
  const { discrimination, calibration, netBenefit, thresholds, explanations } = figures;
  const { slope, brier, brierOfRate } = calibration;
  const inputs = explanations?.inputs.length ? explanations : undefined;
  return markup`${table('Discrimination', tables.comparedTable(discrimination))}
<div class="pair">${calibrationPlot(name, calibration, before?.calibration)}${netBenefitPlot(name, netBenefit)}</div>
${table('Calibration by band', tables.bandsTable(figures))}
${note(`Calibration slope ${slope?.toFixed(2) ?? tables.WITHHELD}. Brier score ${brier}, against ${brierOfRate} for giving everyone the observed rate; lower is better.`)}
${table('Cards at each threshold', tables.thresholdsTable(figures, validation), (row) => thresholds[row]!.inUse && 'marked')}
${note(CARDS[validation.kind])}
${table('Subgroups', tables.subgroupsTable(figures))}
${note('Cards and recall are at the threshold in use.')}
${inputs && table('What the model goes by', tables.explanationsTable(inputs), (row) => inputs.inputs[row]!.isSuspect && 'suspect')}
${inputs && note(`From the charts of ${tables.amountOf(inputs.cases, 'cases')} and ${tables.amountOf(inputs.others, 'others')}. The inputs that most set the cases' scores apart come first.`)}`;
}

function outcomeSection(
  { name, people, predictions, cases, figures }: Outcome,
  id: string,
  validation: Validation,
  before?: Outcome,
): Markup {
  const counts = `It has ${tables.amountOf(cases, 'cases')} in ${tables.amountOf(predictions, 'predictions')}${figures ? ` (${formatPercent(figures.rate)})` : ''}, of ${tables.count(people)} people.`;
  return markup`<section class="${figures && 'outcome'}"><h2 id="${id}">${name}</h2><p>${counts} ${!figures && 'That is too few of one class for any figures.'}</p>
${figures && figuresOf(name, figures, validation, before?.figures)}</section>`;
}

function validationSections(validation: Validation, id: string, before?: Validation): Markup {
  const { cohort, warnings, ranking, attrition, records, outcomes } = validation;
  return markup`<section><h2 id="${id}">Summary for ${cohort}</h2><p>${tables.describeSample(validation)}</p>
${table('Each outcome, at the thresholds in use', tables.summaryTable(validation))}
${warnings.length > 0 && markup`<div class="warnings"><h3>Read first</h3><ul>${warnings.map((warning) => markup`<li>${warning}</li>`)}</ul></div>`}
${before && table('What recalibration changed, on these people', tables.changeTable(before, validation))}
${ranking?.length ? table("Ranking one visit's codes", tables.comparedTable(ranking)) : false}</section>
<section><h2 id="${id}-cohort">Who was judged</h2><div class="pair">${attrition.map((one) => table(one.name, tables.attritionTable(one)))}
${records.length > 0 && table('Their records', tables.recordsTable(validation))}</div></section>
${outcomes.map((outcome, index) => outcomeSection(outcome, `${id}-${index}`, validation, before?.outcomes[index]))}`;
}

export function validationPage({ model, validations, before }: ValidationReport): string {
  const links = validations.flatMap(({ cohort, outcomes }, v) => [
    [`v${v}`, validations.length > 1 ? cohort : 'Summary'],
    [`v${v}-cohort`, 'Who was judged'],
    ...outcomes.map(({ name }, index) => [`v${v}-${index}`, name]),
  ]);
  return markup`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Validation of ${model.task} model ${model.version}</title><style>${STYLE}</style></head><body>
<header><p class="kicker">Forechart validation report</p><h1>${model.task}</h1>
<p>Model ${model.version}, ${model.starter && 'a starter, '}trained on ${model.cohorts.join(', ')}.</p>
<p class="quiet">These figures are from past records. They do not show that its cards change care.</p>
<nav aria-label="Contents">${[...links, ['methods', 'How to read this']].map(([id, text]) => markup`<a href="#${id}">${text}</a>`)}</nav></header>
<main>${validations.map((validation, index) => validationSections(validation, `v${index}`, before))}
<section><h2 id="methods">How to read this</h2><dl>${Object.entries(METHODS).map(([term, text]) => markup`<dt>${term}</dt><dd>${text}</dd>`)}</dl></section>
</main></body></html>
`.source;
}
