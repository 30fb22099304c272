import { z } from 'zod';
import type { Config } from '../../platform/config.js';
import { readJsonFile } from '../../platform/validate.js';
import { type OpenFile, openImported } from '../../terminology/imported.js';
import { readMapFile } from '../../terminology/map-file.js';
import { type CodeMapping, loadTerminology, type Terminology, useImported } from '../../terminology/terminology.js';

const target = z.object({
  code: z.string().optional(),
  equivalence: z.string().optional(),
  relationship: z.string().optional(),
  dependsOn: z.array(z.unknown()).optional(),
});

const conceptMapSchema = z.object({
  resourceType: z.literal('ConceptMap'),
  group: z.array(
    z.object({
      source: z.string(),
      target: z.string(),
      element: z.array(z.object({ code: z.string(), target: z.array(target).default([]) })),
    }),
  ),
});

/** R4's and R5's words for a target that is true of every patient who has the source code. */
const IMPLIED = new Set(['equivalent', 'equal', 'wider', 'subsumes', 'source-is-narrower-than-target']);

/** The rows of a ConceptMap that hold without conditions. The codes of its other rows stay unmapped. */
function readConceptMap(path: string): CodeMapping[] {
  return readJsonFile(conceptMapSchema, path, 'invalid-config').group.flatMap((group) =>
    group.element.flatMap((element) =>
      element.target.flatMap(({ code, equivalence, relationship, dependsOn }) =>
        code !== undefined && !dependsOn?.length && IMPLIED.has(equivalence ?? relationship ?? 'equivalent')
          ? [{ system: group.source, code: element.code, target: { system: group.target, code } }]
          : [],
      ),
    ),
  );
}

/** What a site lays over the shipped terminology, as plain data. */
export interface SiteData {
  readonly codeSystems: Record<string, string>;
  readonly maps: readonly CodeMapping[];
  readonly imported?: OpenFile;
}

export function readSiteData({ codeSystems, maps, conceptMaps, mapFiles, imported }: Config['terminology']): SiteData {
  return {
    codeSystems,
    maps: [...maps, ...conceptMaps.flatMap(readConceptMap), ...mapFiles.flatMap(readMapFile)],
    imported: imported === undefined ? undefined : openImported(imported).opened,
  };
}

export function siteTerminologyOf({ imported, ...site }: SiteData): Terminology {
  return loadTerminology({ ...site, imported: useImported(imported) });
}

/** The shipped terminology, with what the site imported, and its code systems, maps and ConceptMap files. */
export function loadSiteTerminology(config: Config['terminology']): Terminology {
  return siteTerminologyOf(readSiteData(config));
}
