// Bundles the app and the demo's front page into dist/web. Their libraries go in the bundles, so a server needs none.

import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { build } from 'esbuild';

for (const page of ['app', 'demo']) {
  const { metafile } = await build({
    metafile: true,
    entryPoints: [`${page}/index.html`, `${page}/main.tsx`, `${page}/style.css`, 'ui/icon.svg'].map(
      (file) => `src/web/${file}`,
    ),
    entryNames: '[name]',
    outdir: `dist/web/${page}`,
    loader: { '.html': 'copy', '.svg': 'copy' },
    bundle: true,
    minify: true,
    format: 'esm',
    target: ['chrome111', 'firefox115', 'safari16.4'],
  });
  const libraries = new Set(
    Object.keys(metafile.inputs).flatMap((path) => /.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []),
  );
  const licences = [...libraries].map((dir) => {
    const file = readdirSync(dir).find((name) => /^licen[cs]e/i.test(name));
    return `${dir.split('node_modules/').at(-1)}\n\n${readFileSync(`${dir}/${file}`, 'utf8')}`;
  });
  writeFileSync(`dist/web/${page}/licences.txt`, licences.join('\n\n'));
}
