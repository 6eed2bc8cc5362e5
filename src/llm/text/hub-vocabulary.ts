import type { Architecture } from '../config.js';
import { ifPresent, type Folder } from '../files/byte-source.js';
import { readOptionalJson, readText, type Json } from '../files/sniff.js';
import { isolate, type Vocabulary } from './vocabulary.js';

/** A special token is its text, or an object that holds it. */
const textOf = (token: unknown) => ((token as Json | null)?.content ?? token ?? undefined) as string | undefined;

/** There is one template, or a list of named ones. */
function defaultTemplate(templates: unknown): string | undefined {
  const isList = Array.isArray(templates);
  const template = isList ? (templates as Json[]).find(({ name }) => name === 'default')?.template : templates;
  return typeof template === 'string' ? template : undefined;
}

/** The JavaScript library's Digits step knows only 0 to 9, where the one that models were trained with knows ½ and ٣. */
function withAllDigits(step: Json | null): object | null {
  if (step?.type === 'Digits') return isolate(step.individual_digits ? '\\p{N}' : '\\p{N}+');
  if (step?.type !== 'Sequence') return step;
  return { ...step, pretokenizers: (step.pretokenizers as Json[]).map(withAllDigits) };
}

export async function readHubVocabulary(folder: Folder, { bosToken }: Architecture): Promise<Vocabulary> {
  const definition = await readOptionalJson(folder, 'tokenizer.json');
  if (!definition) return { lack: `there is no tokenizer.json in ${folder.label}` };
  const settings = (await readOptionalJson(folder, 'tokenizer_config.json')) ?? {};
  return {
    definition: () => ({ ...definition, pre_tokenizer: withAllDigits(definition.pre_tokenizer as Json | null) }),
    addsBos: typeof settings.add_bos_token === 'boolean' ? settings.add_bos_token : undefined,
    bosToken,
    bosText: textOf(settings.bos_token),
    eosText: textOf(settings.eos_token),
    chatTemplate: (await ifPresent(readText(folder, 'chat_template.jinja'))) ?? defaultTemplate(settings.chat_template),
  };
}
