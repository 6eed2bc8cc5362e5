// Reads a folder as sentence-transformers 6 reads it for a SentenceTransformer or a CrossEncoder.
import { describe } from '../../common/arguments.js';
import type { Folder } from '../../sources/byte-source.js';
import { type Json, readOptionalJson } from '../../sources/sniff.js';
import type { Design } from '../config.js';
import { Fields, UnsupportedError } from '../load/fields.js';
import { ModuleConfig, poolingsOf, STAGE_MODULES, transformerConfig } from './module-configs.js';
import type { Pooling } from './pooling.js';
import { plainSettings, type Settings } from './settings.js';
import type { Activation, Stage } from './stages.js';

type ModelType = 'SentenceTransformer' | 'CrossEncoder';

interface Module {
  kind: string;
  path: string;
}

/** The first that a folder has is the config of its Transformer module. */
const TRANSFORMER_FILES = ['bert', 'roberta', 'xlm-roberta'].map((name) => `sentence_${name}_config.json`);
const CLASSIFIER: Stage = { kind: 'head', group: 'classifier' };

function modulesIn(list: Json, label: string): Module[] {
  if (!Array.isArray(list)) throw new Error(`modules.json in ${label} must hold a list`);
  return (list as Json[]).map((entry, index) => {
    const fields = new Fields(entry ?? {}, `modules.json of ${label}`);
    const [type, path] = [fields.name('type'), fields.name('path')];
    // The list comes with the model, so it may name nothing outside the model's folder.
    if (!/^(\w[\w.-]*)?$/.test(path)) throw fields.wrong('path', 'the name of a folder beside it', path);
    const kind = type.startsWith('sentence_transformers.') ? type.split('.').at(-1)! : type;
    const isInPlace =
      index === 0
        ? kind === 'Transformer' && path === ''
        : Object.hasOwn(STAGE_MODULES, kind) || (kind === 'Pooling' && index === 1);
    if (isInPlace && kind !== type) return { kind, path };
    throw new UnsupportedError(
      `the sentence-transformers module ${describe(kind)} in ${describe(path)} is not supported in place ${index}`,
    );
  });
}

export class ModelFolder {
  private constructor(
    private readonly folder: Folder,
    private readonly design: Design,
    private readonly config: ModuleConfig,
    private readonly tokenizer: ModuleConfig,
    /** Both are empty for a folder of transformers alone. */
    private readonly model: ModuleConfig,
    private readonly modules: Module[],
  ) {}

  static async open(folder: Folder, design: Design): Promise<ModelFolder> {
    const [list, config, tokenizer] = await Promise.all([
      readOptionalJson(folder, 'modules.json'),
      read(folder, 'config.json'),
      read(folder, 'tokenizer_config.json'),
    ]);
    const model = list ? await read(folder, 'config_sentence_transformers.json') : new ModuleConfig({}, folder.label);
    return new ModelFolder(folder, design, config, tokenizer, model, list ? modulesIn(list, folder.label) : []);
  }

  /** `chosen` takes the place of the folder's pooling. */
  async forEmbedder(chosen: Pooling | undefined): Promise<Settings> {
    if (this.model.get('model_type') === 'CrossEncoder' || this.classEndsIn('ForSequenceClassification')) {
      throw new UnsupportedError(`${this.folder.label} gives scores and no embeddings: use loadReranker`);
    }
    this.model.oneOf('model_type', 'SentenceTransformer');
    const isCausal = this.classEndsIn('ForCausalLM') && this.config.get('is_causal') !== false;
    if (this.modules.length === 0) return this.bare(chosen ?? (isCausal ? 'last' : 'mean'));
    const settings = await this.fromModules('SentenceTransformer', chosen);
    if (this.model.get('truncate_dim'))
      settings.stages.push({ kind: 'shorten', width: this.model.size('truncate_dim') });
    return settings;
  }

  /** `chosen` takes the place of the folder's last activation. */
  async forReranker(chosen: Activation | undefined): Promise<Settings> {
    const settings =
      this.model.get('model_type') === 'CrossEncoder'
        ? await this.fromModules('CrossEncoder', undefined)
        : { ...this.bare('pooler'), stages: [CLASSIFIER] };
    if (settings.stages.includes(CLASSIFIER)) this.checkClassifier();
    else if (settings.stages.findLast((stage) => stage.kind === 'dense')?.width !== 1) {
      throw new UnsupportedError(`the modules of ${this.folder.label} do not end in one score`);
    }
    const activation =
      chosen ??
      this.model.activation('activation_fn') ??
      this.config.part('sentence_transformers').activation('activation_fn') ??
      this.config.activation('sbert_ce_default_activation_function') ??
      'Sigmoid';
    settings.stages.push({ kind: 'activate', activation });
    return settings;
  }

  private classEndsIn(ending: string): boolean {
    return String([this.config.get('architectures')].flat()[0]).endsWith(ending);
  }

  private checkClassifier(): void {
    const { label } = this.folder;
    if (this.config.get('architectures') && !this.classEndsIn('ForSequenceClassification')) {
      const name = describe([this.config.get('architectures')].flat()[0]);
      throw new UnsupportedError(`${label} is a ${name}, and only a model ForSequenceClassification can rerank`);
    }
    const labels = this.config.size('num_labels', Object.keys(this.config.get('id2label') ?? {}).length || 1);
    if (labels !== 1) throw new UnsupportedError(`${label} has ${labels} labels in id2label, and a reranker has one`);
  }

  private bare(pooling: Pooling, stated = this.tokenizer.optionalLength('model_max_length')): Settings {
    const plain = plainSettings(this.design, pooling);
    return { ...plain, maxTokens: Math.min(plain.maxTokens, stated ?? Infinity) };
  }

  private async fromModules(type: ModelType, chosen: Pooling | undefined): Promise<Settings> {
    const { output, maxTokens, ...text } = transformerConfig(await this.readTransformer());
    const [, ...following] = this.modules;
    const pooling = following[0]?.kind === 'Pooling' ? following.shift() : undefined;
    if (
      output === 'last_hidden_state' ? !pooling && !chosen : pooling || (output === 'logits' && type !== 'CrossEncoder')
    ) {
      throw new UnsupportedError(`the modules of ${this.folder.label} make no vector of the model's ${output}`);
    }
    const stages = await Promise.all(
      following.map(async ({ kind, path }, index) => {
        const config = await read(this.folder, `${path || kind}/config.json`);
        const isScore = type === 'CrossEncoder' && index === following.length - 1;
        config.oneOf('module_input_name', 'sentence_embedding');
        config.oneOf('module_output_name', isScore ? 'scores' : 'sentence_embedding');
        return STAGE_MODULES[kind](config, path);
      }),
    );
    return {
      ...this.bare(chosen ?? 'pooler', maxTokens),
      ...(pooling && (await this.readPooling(pooling, chosen))),
      ...this.prompts(),
      ...text,
      stages: [...(output === 'logits' ? [CLASSIFIER] : []), ...stages.flat()],
    };
  }

  private async readTransformer(): Promise<ModuleConfig> {
    for (const name of TRANSFORMER_FILES) {
      const json = await readOptionalJson(this.folder, name);
      if (json) return new ModuleConfig(json, `${name} of ${this.folder.label}`);
    }
    return new ModuleConfig({}, this.folder.label);
  }

  private async readPooling({ path }: Module, chosen: Pooling | undefined) {
    const { label } = this.folder;
    const name = `${path || '1_Pooling'}/config.json`;
    const json = await readOptionalJson(this.folder, name);
    if (!json && !chosen)
      throw new Error(`${label} lacks ${name}, which says how to pool; add it, or give the pooling option`);
    const config = new ModuleConfig(json ?? {}, `${name} of ${label}`);
    return { poolings: chosen ? [chosen] : poolingsOf(config), poolsPrefix: config.get('include_prompt') !== false };
  }

  private prompts(): Pick<Settings, 'prompts' | 'defaultPrefix'> {
    const stated = this.model.part('prompts');
    const names = Object.keys(this.model.get('prompts') ?? {});
    const prompts = Object.fromEntries(
      names.map((name) => [name, stated.get(name) === undefined ? '' : stated.name(name)]),
    );
    // Every model has these two prompts, if only as empty ones.
    const name = this.model.oneOf<string | undefined>('default_prompt_name', undefined, 'query', 'document', ...names);
    return { prompts, defaultPrefix: (name && prompts[name]) ?? '' };
  }
}

const read = async (folder: Folder, name: string): Promise<ModuleConfig> =>
  new ModuleConfig((await readOptionalJson(folder, name)) ?? {}, `${name} of ${folder.label}`);
