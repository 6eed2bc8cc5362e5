// Reads a folder's tokenizer files as AutoTokenizer of transformers 5 does.
import { ifPresent, type Folder } from '../files/byte-source.js';
import { readOptionalJson, readText, type Json } from '../files/sniff.js';
import { rebuild, suits, tokenizerClass } from './hub-classes.js';
import { allAddedTokens, namedTokens } from './hub-tokens.js';
import { checkDefinition } from './tokenizer.js';
import type { Definition, Vocabulary } from './vocabulary.js';

/** Before `added_tokens_decoder`, special and added tokens had a file each. */
async function readSettings(folder: Folder): Promise<Json> {
  const settings = (await readOptionalJson(folder, 'tokenizer_config.json')) ?? {};
  if (settings.added_tokens_decoder) return settings;
  return { ...settings, ...(await readOptionalJson(folder, 'special_tokens_map.json')) };
}

/** How byte-level BPE was saved before tokenizer.json. */
async function readVocabAndMerges(folder: Folder): Promise<Definition | undefined> {
  const vocab = await readOptionalJson(folder, 'vocab.json');
  const lines = vocab && (await ifPresent(readText(folder, 'merges.txt')));
  if (!lines) return undefined;
  const merges = lines.split('\n').filter((line) => line !== '' && !line.startsWith('#version'));
  return { model: { type: 'BPE', vocab, merges }, decoder: { type: 'ByteLevel' } };
}

/** added_tokens.json, in the form of `added_tokens_decoder`. It adds to tokenizer.json, and changes nothing in it. */
async function readOldAddedTokens(
  folder: Folder,
  { added_tokens: known = [] }: Definition,
  settings: Json,
): Promise<Json> {
  const ids = (await readOptionalJson(folder, 'added_tokens.json')) ?? {};
  const special = JSON.stringify([
    settings.additional_special_tokens,
    settings.extra_special_tokens,
    [...namedTokens(settings)],
  ]);
  const added = Object.keys(ids).filter((text) => !known.some(({ content }) => content === text));
  return Object.fromEntries(
    added.map((content) => [ids[content] as number, { content, special: special.includes(JSON.stringify(content)) }]),
  );
}

/** Template files take the place of the setting, which is one template or a list of named ones. */
async function readTemplates(folder: Folder, { chat_template: setting }: Json): Promise<Map<string, string>> {
  const inFile = await ifPresent(readText(folder, 'chat_template.jinja'));
  let templates: [unknown, unknown][];
  if (inFile !== undefined) {
    // A folder cannot always be listed, and this is the one other template that is chosen unasked.
    const forTools = await ifPresent(readText(folder, 'additional_chat_templates/tool_use.jinja'));
    templates = Object.entries({ default: inFile, tool_use: forTools });
  } else if (Array.isArray(setting)) templates = (setting as Json[]).map(({ name, template }) => [name, template]);
  else templates = Object.entries(typeof setting === 'object' ? (setting ?? {}) : { default: setting });
  return new Map(templates.filter(([, template]) => typeof template === 'string') as [string, string][]);
}

/** Without tokenizer.json there is no post-processor, and the settings say what goes around a text. */
function frameBySettings(definition: Definition, settings: Json): Vocabulary['frame'] {
  const idsOf = (kind: string) => {
    const text = settings[`add_${kind}_token`] === true && namedTokens(settings).get(`${kind}_token`)?.content;
    return definition.added_tokens!.filter(({ content }) => content === text).map(({ id }) => id);
  };
  return { prefix: idsOf('bos'), suffix: idsOf('eos') };
}

/** `config` is config.json, whose model_type has a say in the tokenizer's class. */
export async function readHubVocabulary(folder: Folder, config: Json): Promise<Vocabulary> {
  const saved = (await readOptionalJson(folder, 'tokenizer.json')) as Definition | undefined;
  let settings = await readSettings(folder);
  const kind = tokenizerClass(config, settings);
  let definition = saved ?? (kind?.isByteLevel ? await readVocabAndMerges(folder) : undefined);
  if (!definition) {
    const advice = "; transformers' save_pretrained makes one from tokenizer.model and the like";
    return { lack: `there is no tokenizer.json in ${folder.label}${settings.tokenizer_class ? advice : ''}` };
  }
  try {
    if (definition.model && kind && suits(kind, definition)) {
      settings = { ...kind.namedTokens, ...settings };
      definition = rebuild(kind, definition, settings);
    }
    checkDefinition(definition);
  } catch (error) {
    return { lack: `its tokenizer.json cannot be used: ${(error as Error).message}` };
  }
  settings.added_tokens_decoder ??= await readOldAddedTokens(folder, definition, settings);
  const complete = { ...definition, added_tokens: allAddedTokens(definition, settings) };
  return {
    definition: () => complete,
    frame: saved ? undefined : frameBySettings(complete, settings),
    parsesSpecial: { text: !settings.split_special_tokens, chat: !settings.sanitize_control_tokens },
    chatTemplates: await readTemplates(folder, settings),
    namedTokens: Object.fromEntries([...namedTokens(settings)].map(([name, { content }]) => [name, content])),
  };
}
