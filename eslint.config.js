import js from '@eslint/js';
import globals from 'globals';
import tseslint from 'typescript-eslint';

/** A folder of src/ imports only from those before it. */
const LAYERS = [
  'platform',
  'terminology',
  'timeline',
  'sources',
  'tasks',
  'features',
  'tensor',
  'learners',
  'bundle',
  'scoring',
  'evaluation',
  'training',
  'findings',
  'store',
  'views',
  'services',
  'population',
  'server',
  'demo',
  'cli',
];
const MEDICAL = ['terminology', 'timeline', 'sources', 'tasks', 'features'];
const KNOWS_FHIR = ['sources', 'views', 'server', 'demo'];

const DEPTHS = [0, 1, 2, 3];

const layerRules = LAYERS.flatMap((layer, index) =>
  DEPTHS.map((depth) => {
    const barred = [...LAYERS.slice(index + 1), ...(['tensor', 'learners'].includes(layer) ? MEDICAL : [])];
    const patterns = barred.map((folder) => ({
      regex: `^(\\.\\./){${depth + 1}}${folder}/`,
      message: `${layer}/ may not import from ${folder}/: see docs/architecture.md.`,
    }));
    if (!KNOWS_FHIR.includes(layer))
      patterns.push({ regex: '^fhir/', message: `${layer}/ does not know FHIR's shapes.` });
    const files = [`src/${layer}/${'*/'.repeat(depth)}*.ts`];
    return { files, rules: { 'no-restricted-imports': ['error', { patterns }] } };
  }),
);

export default tseslint.config(
  { ignores: ['dist', '.cache'] },
  { languageOptions: { globals: globals.node } },
  js.configs.recommended,
  tseslint.configs.recommended,
  {
    files: ['src/**'],
    extends: [tseslint.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: { '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }] },
  },
  { files: ['test/**'], rules: { '@typescript-eslint/no-explicit-any': 'off' } },
  layerRules,
  {
    files: ['src/web/**'],
    rules: {
      // It runs in a browser. Chart text reaches the page only as text.
      'no-restricted-imports': [
        'error',
        {
          patterns: [
            { regex: `^(\\.\\./)+(${LAYERS.join('|')})/`, allowTypeImports: true, message: 'web/ imports only types.' },
          ],
        },
      ],
      'no-restricted-syntax': ['error', '[name=/^(dangerouslySetInnerHTML|innerHTML|outerHTML|insertAdjacentHTML)$/]'],
    },
  },
);
