// The analyst's page: one file, with no script, that asks nothing of any host.

import { formatPercent, formatScore } from '../../evaluation/table.js';
import type { ClusterFigures, Discovery, DraftFigures } from '../../training/discovery/discover.js';
import { type Markup, markup } from '../markup.js';
import { plotFigure } from './plot.js';
import { componentTable, describeDropped, describeFit, modelTable, NO_DRAFTS, type Table } from './summary.js';

const STYLE = markup`
body { font: 15px/1.5 system-ui, sans-serif; color: #1f2933; background: #f6f7f8; max-width: 1080px; margin: 0 auto; padding: 24px; }
h1 { font-size: 26px; margin: 0; } h2 { font-size: 19px; margin: 36px 0 8px; } h3 { font-size: 17px; margin: 0; }
h3::first-letter, figcaption::first-letter { text-transform: uppercase; }
p { margin: 6px 0; } a { color: #1d5c8c; } .quiet, summary, figcaption span { color: #5a6672; font-weight: 400; }
table { border-collapse: collapse; margin: 12px 0; font-variant-numeric: tabular-nums; }
th, td { text-align: left; vertical-align: top; padding: 4px 24px 4px 0; border-bottom: 1px solid #dde1e5; }
th { font-size: 13px; color: #5a6672; } td:first-child { min-width: 7em; }
article { background: #fff; border: 1px solid #dde1e5; border-radius: 8px; padding: 18px 20px; margin: 16px 0; }
section { margin-top: 12px; } details { margin-top: 10px; } summary { cursor: pointer; }
.clusters, .plots { display: flex; flex-wrap: wrap; gap: 4px 20px; } section { min-width: 48%; }
figure { margin: 0; width: 330px; max-width: 100%; } figure:only-child { width: 420px; } figcaption { font-size: 13px; font-weight: 600; margin: 4px 0; }
pre { font-size: 12px; background: #f6f7f8; padding: 10px 12px; margin: 10px 0 0; white-space: pre-wrap; user-select: all; }
.higher { --ink: #b4451f; } .lower { --ink: #1d6a96; } section b { color: var(--ink); }
text { font-size: 11px; fill: #5a6672; } polyline { fill: none; stroke-linejoin: round; stroke-linecap: round; }
.grid { stroke: #eceef0; } .band { fill: #8795a1; opacity: 0.16; } .usual { stroke: #6b7885; stroke-dasharray: 3 4; }
.segment { stroke: var(--ink); opacity: 0.22; } .middle { stroke: var(--ink); stroke-width: 2.5; }
.span { stroke: var(--ink); stroke-width: 3; opacity: 0.55; }
.key { display: flex; flex-wrap: wrap; gap: 2px 20px; font-size: 13px; } .key svg { width: 24px; height: 10px; margin-right: 6px; }
`;

const KEY = markup`<p class="key quiet higher">${(
  [
    [markup`<polyline class="middle" points="2,5 22,5"/>`, "the cluster's median, or its mean count"],
    [markup`<polyline class="segment" points="2,5 22,5"/>`, "one person's effective segment"],
    [markup`<path class="span" d="M0 5H24"/>`, 'on the axis: the typical segment'],
    [
      markup`<rect class="band" width="24" height="10"/><polyline class="usual" points="0,5 24,5"/>`,
      'the middle 80% of the cohort',
    ],
  ] as const
).map(([mark, meaning]) => markup`<span><svg aria-hidden="true">${mark}</svg>${meaning}</span>`)}</p>`;

const tableOf = ({ header, rows }: Table | { header: string[]; rows: (Markup | string)[][] }): Markup =>
  markup`<table><tr>${header.map((title) => markup`<th>${title}</th>`)}</tr>
${rows.map((row) => markup`<tr>${row.map((cell) => markup`<td>${cell}</td>`)}</tr>`)}</table>`;

const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;

/** `first` is the key of the attribute to plot first. */
function clusterSection(cluster: ClusterFigures, baseRate: number, first?: string): Markup {
  const { people, outcomeRate, component, cell, side } = cluster;
  const plots = cluster.plots.toSorted((a, b) => Number(b.key === first) - Number(a.key === first));
  return markup`<section class="${outcomeRate > baseRate ? 'higher' : 'lower'}">
<p><b>${Math.round(100 * outcomeRate)}%</b> of ${people} people had the outcome; the base rate is ${formatPercent(baseRate)}.<br>
<small class="quiet">Component ${component}, cell ${cell}, ${side} activations</small></p>
<div class="plots">${plots.map((plot) => plotFigure(plot, cluster))}</div></section>`;
}

function draftArticle(draft: DraftFigures, baseRate: number, id: string): Markup {
  const { feature, risk, tuningAuroc, declared, clusters } = draft;
  // The cluster at the highest risk, and for contrast the one at the lowest.
  const isShown = ({ outcomeRate }: ClusterFigures, index: number): boolean =>
    index === 0 || (index === clusters.length - 1 && outcomeRate < baseRate);
  const shown = clusters.filter(isShown);
  const others = clusters.filter((cluster) => !shown.includes(cluster));
  const sections = (own: readonly ClusterFigures[]): Markup =>
    markup`<div class="clusters">${own.map((cluster) => clusterSection(cluster, baseRate, feature.of))}</div>`;
  return markup`<article id="${id}"><h3>${feature.name}</h3>
<p class="quiet">AUROC ${formatScore(tuningAuroc)} on tuning, with ${risk} values at risk.${declared && ' The task declares it already.'}</p>
${sections(shown)}<pre>${JSON.stringify(feature, null, 1).replace(/\n */g, ' ')}</pre>
${others.length > 0 && markup`<details><summary>${counted(others.length, 'more cluster')} with this feature, or one much like it</summary>${sections(others)}</details>`}
</article>`;
}

export function discoveryPage(discovery: Discovery): string {
  const { task, outcome, cohort, baseRate, drafts, undescribed, notes } = discovery;
  const confirmed = drafts.filter((draft) => draft.confirmed);
  const unconfirmed = drafts.filter((draft) => !draft.confirmed);
  const contents = tableOf({
    header: ['Feature', 'Risky values', 'AUROC on tuning', 'Clusters'],
    rows: confirmed.map(({ feature, risk, tuningAuroc, clusters }, index) => [
      markup`<a href="#draft-${index}">${feature.name}</a>`,
      risk,
      formatScore(tuningAuroc),
      String(clusters.length),
    ]),
  });
  const folded = (summary: string, parts: Markup[]): Markup | false =>
    parts.length > 0 && markup`<details><summary>${summary}</summary>${parts}</details>`;

  return markup`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Temporal features for ${task}</title><style>${STYLE}</style></head><body>
<h1>Temporal features for ${task}</h1>
<p class="quiet">Patterns that came before ${outcome} in ${cohort}. The plots show patients' data: keep this page as you would the cohort.</p>
<h2>The network</h2>
${[...notes, describeFit(discovery)].map((text) => markup`<p>${text}</p>`)}
${tableOf(modelTable(discovery))}${tableOf(componentTable(discovery))}
${describeDropped(discovery).map((text) => markup`<p>${text}</p>`)}
<h2>Drafted features</h2>
${
  confirmed.length > 0
    ? markup`<p>Each held on tuning, and is in features.json. They are associations, and no clinician has reviewed them.
A cluster's outcome rate is among training rows that were picked as extremes, so judge a draft by its AUROC.</p>${contents}`
    : markup`<p>${NO_DRAFTS}</p>`
}
${drafts.length + undescribed.length > 0 && KEY}
${confirmed.map((draft, index) => draftArticle(draft, baseRate, `draft-${index}`))}
${folded(
  `${counted(unconfirmed.length, 'draft')} that did not hold on tuning`,
  unconfirmed.map((draft, index) => draftArticle(draft, baseRate, `unconfirmed-${index}`)),
)}
${folded(
  `${counted(undescribed.length, 'cluster')} that no simple feature describes`,
  undescribed.map((cluster) => markup`<article>${clusterSection(cluster, baseRate)}</article>`),
)}
</body></html>
`.source;
}
