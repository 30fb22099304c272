import { ForechartError } from '../../platform/errors.js';

const BLOCK_BYTES = 2 ** 17;
const MAX_LINE_BYTES = 2 ** 26;
const NEWLINE = 10;
const BYTE_ORDER_MARK = '\xEF\xBB\xBF';

export interface Line {
  /** Counted from 1, with the empty lines. */
  readonly number: number;
  /** As the server sent them, with the line's end. */
  readonly bytes: Buffer;
  /** Only its ASCII characters are right, which is enough for types, ids and references. */
  readonly json: string;
  /** The file stopped without a line's end. */
  readonly isUnended: boolean;
}

/** The lines of NDJSON that are not empty, a block at a time. `name` is what an error calls the file. */
export async function* linesOf(chunks: AsyncIterable<Buffer>, name: string): AsyncGenerator<Line[]> {
  let number = 0;
  function split(block: Buffer, isUnended: boolean): Line[] {
    // Latin-1 keeps a character's place equal to its byte's, and is the quickest to decode.
    const text = block.toString('latin1');
    const lines: Line[] = [];
    for (
      let start = text.startsWith(BYTE_ORDER_MARK) ? BYTE_ORDER_MARK.length : 0, end;
      start < text.length;
      start = end
    ) {
      end = text.indexOf('\n', start) + 1;
      number++;
      const json = text.slice(start, end);
      if (json.trim() === '') continue;
      lines.push({ number, bytes: block.subarray(start, end), json, isUnended: isUnended && end === text.length });
    }
    return lines;
  }

  let held: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of chunks) {
    const end = bytes + chunk.length < BLOCK_BYTES ? 0 : chunk.lastIndexOf(NEWLINE) + 1;
    if (end > 0) {
      yield split(Buffer.concat([...held, chunk.subarray(0, end)]), false);
      [held, bytes] = [[], 0];
    }
    held.push(chunk.subarray(end));
    bytes += chunk.length - end;
    if (bytes > MAX_LINE_BYTES) throw new ForechartError('too-large', `${name} has a line of more than 64 MiB.`);
  }
  yield split(Buffer.concat([...held, Buffer.of(NEWLINE)]), true);
}
