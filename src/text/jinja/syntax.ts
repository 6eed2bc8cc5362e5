import * as jinja from '@huggingface/jinja';

type Child = 'left' | 'right' | 'object' | 'property' | 'callee' | 'operand' | 'test' | 'loopvar' | 'iterable' | 'lhs';

/** A node of the library's syntax tree. Each type has a few of these fields. */
export interface Node extends Record<Child, Node> {
  type: string;
  value: string;
  operator: { value: string };
  computed: boolean;
  negate: boolean;
  args: Node[];
  body: Node[];
}

interface Token {
  type: string;
  value: string;
}

/** Its own declarations do not resolve under NodeNext. */
const { tokenize, parse } = jinja as unknown as {
  tokenize: (source: string, options: object) => Token[];
  parse: (tokens: Token[]) => Node;
};

const MAX_SOURCE_LENGTH = 2 ** 18;
const BLOCKS = ['for', 'if', 'macro', 'call', 'filter', 'set'];
const TESTS_WITH_ARGUMENT = ['sameas', 'eq', 'equalto', 'ne', 'in', 'divisibleby'];

const isWord = (token: Token | undefined, ...words: string[]) =>
  token?.type === 'Identifier' && words.includes(token.value);
const marks = (...types: string[]) => types.map((type) => ({ type, value: '' }));

/** The parser takes no argument after a test, so `x is sameas true` becomes the filter `x | is('sameas', true)`. */
function testsAsFilters(tokens: Token[]): Token[] {
  const rewritten: Token[] = [];
  for (let i = 0; i < tokens.length; i++) {
    const isNegated = isWord(tokens[i + 1], 'not');
    const at = i + (isNegated ? 2 : 1);
    if (!isWord(tokens[i], 'is') || !isWord(tokens[at], ...TESTS_WITH_ARGUMENT)) {
      rewritten.push(tokens[i]);
      continue;
    }
    const [test, argument, after] = tokens.slice(at, at + 3);
    const hasParentheses = argument?.type === 'OpenParen';
    const isOneToken = [argument, after].every((token) => token && !/^(Open|Dot)/.test(token.type));
    if (!hasParentheses && !isOneToken) {
      throw new SyntaxError(`the argument of the test ${test.value} is supported only in parentheses`);
    }
    rewritten.push(...marks('Pipe'), { type: 'Identifier', value: isNegated ? 'is not' : 'is' }, ...marks('OpenParen'));
    rewritten.push({ type: 'StringLiteral', value: test.value }, ...marks('Comma'));
    if (!hasParentheses) rewritten.push(argument, ...marks('CloseParen'));
    i = at + 1;
  }
  return rewritten;
}

/** The innermost block that nothing ends, or that the end of another cuts short. */
function unclosedBlock(tokens: Token[]): string | undefined {
  const open: string[] = [];
  for (const [i, { value }] of tokens.entries()) {
    if (tokens[i - 1]?.type !== 'OpenStatement') continue;
    if (BLOCKS.includes(value)) open.push(value);
    if (value === 'set' && isAssignment(tokens, i)) open.pop();
    if (!value.startsWith('end') || !open.includes(value.slice(3))) continue;
    if (open.at(-1) !== value.slice(3)) break;
    open.pop();
  }
  return open.at(-1);
}

function isAssignment(tokens: Token[], at: number): boolean {
  while (at < tokens.length && !['Equals', 'CloseStatement'].includes(tokens[at].type)) at++;
  return tokens[at]?.type === 'Equals';
}

/** The library's syntax errors do not say where, so this notes how far its parser has read. */
function parseNamingErrors(tokens: Token[]): Node {
  let reached = 0;
  const watched = new Proxy(tokens, {
    get(target, key) {
      if (typeof key === 'string' && Number(key) > reached) reached = Number(key);
      return Reflect.get(target, key) as unknown;
    },
  });
  try {
    return parse(watched);
  } catch (cause) {
    const block = unclosedBlock(tokens);
    if (block) throw new SyntaxError(`a {% ${block} %} has no {% end${block} %}`, { cause });
    const fault = cause instanceof TypeError ? 'it ends inside a tag' : (cause as Error).message;
    const near = tokens.slice(Math.max(reached - 6, 0), reached + 2).map(({ value }) => value.trim().slice(0, 20));
    throw new SyntaxError(`${fault} near: ${near.join(' ')}`, { cause });
  }
}

/** With transformers' settings. */
export function parseTemplate(source: string): Node {
  if (source.length > MAX_SOURCE_LENGTH) throw new RangeError(`it has more than ${MAX_SOURCE_LENGTH} characters`);
  // Jinja reads every kind of line ending as LF. The library would cut out generation tags, and so join the white space
  // on their two sides.
  const text = source
    .replace(/\r\n?/g, '\n')
    .replace(/(\{%-?\s*)(end)?generation(?=\s*-?%\})/g, (_, tag: string, end) => tag + (end ? 'endif' : 'if true'));
  return parseNamingErrors(testsAsFilters(tokenize(text, { lstrip_blocks: true, trim_blocks: true })));
}
