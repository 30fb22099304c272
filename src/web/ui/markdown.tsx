// Markdown as elements. Nothing is ever parsed as HTML, and no link or image is followed.

import { Lexer, type MarkedToken, type Token, type Tokens } from 'marked';
import type { ComponentChildren, VNode } from 'preact';
import { Table } from './controls.js';

const CHARACTERS: Record<string, string> = { '&amp;': '&', '&lt;': '<', '&gt;': '>' };

const all = (tokens: readonly Token[]): ComponentChildren => tokens.map((token) => one(token as MarkedToken));

function table({ header, rows }: Tokens.Table): VNode {
  const columns = header.map(({ text }, index) => ({
    title: text || 'Row',
    cell: (row: Tokens.TableCell[]) => all(row[index]!.tokens),
  }));
  return <Table label={columns.map(({ title }) => title).join(', ')} rows={rows} columns={columns} />;
}

function one(token: MarkedToken): ComponentChildren {
  switch (token.type) {
    case 'text':
      return token.tokens ? all(token.tokens) : token.text.replace(/&(?:amp|lt|gt);/g, (name) => CHARACTERS[name]!);
    case 'escape':
      return token.text;
    case 'paragraph':
      return <p>{all(token.tokens)}</p>;
    case 'heading':
      return <h3>{all(token.tokens)}</h3>;
    case 'strong':
      return <strong>{all(token.tokens)}</strong>;
    case 'em':
      return <em>{all(token.tokens)}</em>;
    case 'link':
    case 'blockquote':
      return all(token.tokens);
    case 'codespan':
      return <code>{token.text}</code>;
    case 'code':
      return <pre>{token.text}</pre>;
    case 'br':
      return <br />;
    case 'list': {
      const items = token.items.map((item) => <li>{all(item.tokens)}</li>);
      return token.ordered ? <ol>{items}</ol> : <ul>{items}</ul>;
    }
    case 'table':
      return table(token);
    default:
      return token.raw;
  }
}

export function Markdown({ text }: { text: string }): VNode {
  return <div class="prose">{all(Lexer.lex(text))}</div>;
}
