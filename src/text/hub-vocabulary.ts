// Reads a folder's tokenizer files as AutoTokenizer of transformers 5 does.
import { ifPresent, type Folder } from '../sources/byte-source.js';
import { readOptionalJson, readText, type Json } from '../sources/sniff.js';
import { suits, tokenizerClass, type Scheme, type TokenizerClass } from './hub-classes.js';
import { allAddedTokens, namedTokens } from './hub-tokens.js';
import { PAIR_STYLES, pairFrameOf, PLAIN_PAIR } from './pair-frame.js';
import { checkDefinition } from './tokenizer.js';
import type { Definition, Vocabulary } from './vocabulary.js';

/** Before `added_tokens_decoder`, special and added tokens had a file each. The ids in the second become `added_ids`. */
async function readSettings(folder: Folder): Promise<Json> {
  const settings = (await readOptionalJson(folder, 'tokenizer_config.json')) ?? {};
  if (settings.added_tokens_decoder) return settings;
  const special = await readOptionalJson(folder, 'special_tokens_map.json');
  return { ...settings, ...special, added_ids: await readOptionalJson(folder, 'added_tokens.json') };
}

/** How vocabularies were saved before tokenizer.json. The tokenizer's class supplies the steps. */
async function readOldVocabulary(folder: Folder, scheme: Scheme | undefined): Promise<Definition | undefined> {
  const readLines = async (name: string) => (await ifPresent(readText(folder, name)))?.replace(/\n$/, '').split('\n');
  if (scheme === 'WordPiece') {
    const tokens = await readLines('vocab.txt');
    return tokens && { model: { vocab: Object.fromEntries(tokens.map((token, id) => [token.trimEnd(), id])) } };
  }
  const vocab = scheme === 'byte-level BPE' ? await readOptionalJson(folder, 'vocab.json') : undefined;
  const merges = vocab && (await readLines('merges.txt'))?.filter((line) => !line.startsWith('#version'));
  return merges && { model: { vocab, merges }, decoder: { type: 'ByteLevel' } };
}

/** Template files take the place of the setting, which is one template or a list of named ones. */
async function readTemplates(folder: Folder, { chat_template: setting }: Json): Promise<Map<string, string>> {
  const inFile = await ifPresent(readText(folder, 'chat_template.jinja'));
  let templates: [unknown, unknown][];
  if (inFile !== undefined) {
    // A folder cannot always be listed, and this is the one other template that is chosen unasked.
    const forTools = await ifPresent(readText(folder, 'additional_chat_templates/tool_use.jinja'));
    templates = Object.entries({ default: inFile, tool_use: forTools });
  } else if (Array.isArray(setting))
    templates = (setting as (Json | null)[]).map((entry) => [entry?.name, entry?.template]);
  else templates = Object.entries(typeof setting === 'object' ? (setting ?? {}) : { default: setting });
  return new Map(templates.filter(([, template]) => typeof template === 'string') as [string, string][]);
}

const namedTexts = (settings: Json): Record<string, string> =>
  Object.fromEntries([...namedTokens(settings)].map(([name, { content }]) => [name, content]));

/** `hasJson` says that `saved` is from tokenizer.json, beside which add_bos_token and add_eos_token do not count. */
function assemble(saved: Definition, hasJson: boolean, declared: TokenizerClass | undefined, stated: Json): Vocabulary {
  const kind = declared && saved.model && suits(declared, saved) ? declared : undefined;
  const settings: Json = { ...kind?.namedTokens, ...stated };
  const named = namedTexts(settings);
  const { added_tokens, post_processor } = saved;
  const definition = kind ? { ...kind.steps(saved, { ...settings, ...named }), added_tokens, post_processor } : saved;
  checkDefinition(definition);
  const added = (definition.added_tokens = allAddedTokens(definition, settings));

  const asked = ['bos_token', 'eos_token'].map((name) => (settings[`add_${name}`] ? name : ''));
  const frame = (kind?.frame ?? (hasJson ? undefined : asked))?.map((name) =>
    added.filter(({ content }) => content === named[name]).map(({ id }) => id),
  );
  const pairs = kind?.pairs && frame ? PAIR_STYLES[kind.pairs](frame[0][0], frame[1][0]) : pairFrameOf(post_processor);
  // A model is given the types only if its tokenizer names them as an input.
  const inputs = settings.model_input_names;
  const hasTypes = Array.isArray(inputs) ? inputs.includes('token_type_ids') : kind?.givesTypes;
  return {
    definition: () => definition,
    pairFrame: (pairs ?? PLAIN_PAIR).map(({ part, type }) => ({ part, type: hasTypes ? type : 0 })),
    truncatesStart: /^left$/i.test(String(settings.truncation_side ?? saved.truncation?.direction)),
    frame: frame && { prefix: frame[0], suffix: frame[1] },
    splitsSpecial: Boolean(settings.split_special_tokens),
    namedTokens: named,
  };
}

/** `config` is config.json, whose model_type has a say in the tokenizer's class. */
export async function readHubVocabulary(folder: Folder, config: Json): Promise<Vocabulary> {
  const inJson = (await readOptionalJson(folder, 'tokenizer.json')) as Definition | undefined;
  const settings = await readSettings(folder);
  const declared = tokenizerClass(config, settings);
  const saved = inJson ?? (await readOldVocabulary(folder, declared?.scheme));
  if (!saved) {
    const advice = "; transformers' save_pretrained makes one from tokenizer.model and the like";
    return { lack: `there is no tokenizer.json in ${folder.label}${settings.tokenizer_class ? advice : ''}` };
  }
  const chatTemplates = await readTemplates(folder, settings);
  try {
    return { ...assemble(saved, inJson !== undefined, declared, settings), chatTemplates };
  } catch (error) {
    return { lack: `its tokenizer cannot be used: ${(error as Error).message}` };
  }
}
