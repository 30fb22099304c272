// The sample EHR's own pages, at which a person chooses who they are and whose chart to open.

import { markup } from '../../views/markup.js';

export interface Option {
  readonly href: string;
  readonly title: string;
  readonly about?: string;
}

export const PICKER_STYLE = `
body { margin: 0; background: #f4f6f8; color: #17212b; font: 15px/1.45 system-ui, sans-serif; }
main { max-width: 34rem; margin: 0 auto; padding: 2rem 1rem; }
h1 { margin: 0 0 0.25rem; font-size: 1.3rem; }
p, span { margin: 0; color: #4a5866; }
ul { margin: 1rem 0 0; padding: 0; list-style: none; }
a { display: grid; margin-bottom: 0.5rem; padding: 0.65rem 0.9rem; border: 1px solid #cfd7df; border-radius: 6px;
  background: #fff; color: #0b5394; text-decoration: none; overflow-wrap: anywhere; }
a:hover, a:focus-visible { border-color: #0b5394; }
`;

export function pickerPage(heading: string, options: readonly Option[]): string {
  const items = options.map(
    ({ href, title, about = '' }) =>
      markup`<li><a href="${href}"><strong>${title}</strong> <span>${about}</span></a></li>`,
  );
  return markup`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${heading}</title>
<link rel="stylesheet" href="style.css">
</head>
<body><main><h1>${heading}</h1><p>Forechart's sample EHR</p><ul>${items}</ul></main></body>
</html>
`.source;
}
