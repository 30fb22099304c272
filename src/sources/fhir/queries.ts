import type { EventKind } from '../../timeline/timeline.js';
import type { ResourceType } from './chart.js';
import { EVENT_SOURCES, type EventSource } from './to-timeline.js';

/** A prefetch template: a read or search that gives one part of the chart. */
export interface Query {
  readonly key: string;
  readonly template: string;
  readonly type: ResourceType;
  /** Missing for the Patient. */
  readonly kind?: EventKind | 'visit';
  /** Without it the service cannot answer. */
  readonly required: boolean;
  /** Its key as words, for a card: `medicationRequests` gives "medication requests". */
  readonly label: string;
}

/** The types that a chart is made of. */
export const CHART_TYPES = ['Patient', 'Encounter', ...Object.keys(EVENT_SOURCES)];
const TOKEN = /\{\{context\.(patientId|encounterId)\}\}/g;

/** Whether the template asks for a type that we read, for one patient or encounter, with tokens that we can fill. */
export function isUsableTemplate(template: string): boolean {
  const filled = template.replace(TOKEN, 'id');
  return CHART_TYPES.includes(template.split(/[/?]/)[0]!) && filled !== template && !filled.includes('{{');
}

export function queryOf(key: string, template: string, required: boolean): Query {
  const type = template.split(/[/?]/)[0] as 'Patient' | 'Encounter' | EventSource;
  const kind = type === 'Patient' ? undefined : type === 'Encounter' ? 'visit' : EVENT_SOURCES[type].kind;
  const label = key.replace(/[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`).trim();
  return { key, template, type, kind, required, label };
}

export interface Context {
  readonly patientId: string;
  readonly encounterId?: string;
}

/** Whether the context has every token of the query. */
export function appliesTo({ template }: Query, { encounterId }: Context): boolean {
  return encounterId !== undefined || !template.includes('{{context.encounterId}}');
}

/** Whether it reads the context's own encounter, which a search of encounters brings too. */
export const isContextEncounter = ({ template }: Query): boolean => template.startsWith('Encounter/');

/** The most that Oracle Health gives on one page. Other servers clamp it themselves. */
const PAGE_SIZE = 200;

/** The URL, relative to the server's base, with which we run the query ourselves. */
export function urlOf({ template }: Query, context: Context): string {
  const url = template.replace(TOKEN, (_, field: keyof Context) => encodeURIComponent(context[field] ?? ''));
  return url.includes('?') && !url.includes('_count=') ? `${url}&_count=${PAGE_SIZE}` : url;
}
