import { Command } from 'commander';
import { ForechartError } from '../platform/errors.js';
import type { BundleOptions } from './bundles.js';
import { dataDirOption, parseCount, withModelOptions } from './options.js';

interface Options extends BundleOptions {
  readonly top: number;
  readonly json?: true;
  readonly config?: string;
}

export function nearestCommand(): Command {
  return withModelOptions(new Command('nearest'))
    .description("list a code's nearest concepts by an onset model's skip-gram embeddings")
    .argument('<code>', 'a token, code or name: ICD10CM/E11, E11.9, metformin, LOINC/2085-9#2, Age/60')
    .option('--top <n>', 'how many', parseCount, 10)
    .option('--json', 'print JSON')
    .addOption(dataDirOption())
    .action(listNearest);
}

const MAX_ALTERNATIVES = 12;

async function listNearest(query: string, { top, json, ...options }: Options): Promise<void> {
  const { formatScore, formatTable } = await import('../evaluation/table.js');
  const { FIRST_TOKEN_ID } = await import('../features/onset/tokens.js');
  const { nearest } = await import('../learners/skip-gram.js');
  const { describeToken } = await import('../views/tokens.js');
  const { chooseOnsetBundle } = await import('./bundles.js');
  const { loadSite } = await import('./site.js');

  const { config, terminology } = loadSite(options.config);
  const { description, embeddings } = chooseOnsetBundle(
    { ...options, task: options.task ?? (options.model ? undefined : 'onset-1y') },
    config,
  );
  const { tokens, bins } = description;
  if (!embeddings) throw new ForechartError('invalid-input', 'This model was trained without skip-gram embeddings');

  // Diagnoses are known by their category.
  const wanted = query
    .trim()
    .toLowerCase()
    .replace(/^((?:icd10cm\/)?[a-z]\d\w)\.?\w{1,4}$/, '$1');
  const matches = tokens.filter((token) => {
    const subject = token.split(/[#=]/)[0]!;
    const names = [token, subject].flatMap((text) => [text, text.slice(text.indexOf('/') + 1)]);
    return [...names, terminology.title(subject)].some((name) => name?.toLowerCase() === wanted);
  });
  if (matches.length !== 1) {
    const some = matches.slice(0, MAX_ALTERNATIVES).join(', ');
    const fault =
      matches.length > 0
        ? `is several tokens. Name one of: ${some}`
        : `is not among the model's ${tokens.length} tokens`;
    throw new ForechartError('invalid-input', `${query} ${fault}`);
  }

  const describe = (token: string): { token: string; meaning: string } => ({
    token,
    meaning: describeToken(token, bins, terminology),
  });
  const size = embeddings.length / (FIRST_TOKEN_ID + tokens.length);
  const neighbours = nearest(embeddings, size, FIRST_TOKEN_ID + tokens.indexOf(matches[0]!), top + 1)
    .filter(({ id }) => id >= FIRST_TOKEN_ID)
    .slice(0, top)
    .map(({ id, similarity }) => ({ ...describe(tokens[id - FIRST_TOKEN_ID]!), similarity }));
  const { token, meaning } = describe(matches[0]!);
  if (json) return console.log(JSON.stringify({ token, meaning, neighbours }, null, 2));
  const rows = neighbours.map((neighbour) => [neighbour.token, neighbour.meaning, formatScore(neighbour.similarity)]);
  console.log(formatTable([`Nearest to ${token}`, meaning, 'cosine'], rows));
}
